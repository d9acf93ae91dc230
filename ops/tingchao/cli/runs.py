"""`runs`: list, compare and delete replays."""

from typing import Annotated

import typer

from tingchao.app.comparing import compare_runs
from tingchao.app.installation import Installation
from tingchao.app.removal import delete_replay
from tingchao.cli.terminal import AsJson, plain, print_json, print_table, short_time
from tingchao.core.runs import list_runs

runs = typer.Typer(help="List, compare and delete replays.")
commands = typer.Typer()
commands.add_typer(runs, name="runs")


@runs.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_replays(as_json)


@runs.command("list")
def list_replays(as_json: AsJson = False) -> None:
    """List replays, newest first."""
    with Installation() as installation:
        found = list_runs(installation.store.state)
    if as_json:
        print_json({"runs": [run.model_dump(mode="json") for run in found]})
    else:
        print_table(
            ("name", "started", "finished", "posts", "incidents"),
            (
                (
                    run.name,
                    short_time(run.started_at),
                    short_time(run.finished_at) or "not yet",
                    run.posts,
                    run.incidents,
                )
                for run in found
            ),
        )


@runs.command()
def delete(name: str) -> None:
    """Delete a replay with its posts, incidents, verdicts and reviews. Live data is not touched."""
    with Installation() as installation:
        posts = delete_replay(installation, name)
    print(f"Deleted the run {name} and its {posts:,} posts.")


@runs.command()
def compare(
    one: Annotated[str, typer.Argument(help="A replay, or `live`.")], other: str, as_json: AsJson = False
) -> None:
    """Compare two runs: their labels, and the incidents that only one of them has."""
    with Installation() as installation:
        sides, shared = compare_runs(installation.store, one, other)
    if as_json:
        print_json({"runs": sides, **shared})
        return
    counted = (figure for figure in sides[0] if figure not in ("name", "only_here"))
    figures = [figure for figure in counted if figure == "incidents" or any(side[figure] for side in sides)]
    print_table(("", one, other), ((figure, *(f"{side[figure]:,}" for side in sides)) for figure in figures))
    differing = {"bullying": 0} | shared["relabelled_by_task"]
    others = ", ".join(f"{posts:,} with another {task} label" for task, posts in differing.items())
    print(plain(f"\nIn both: {shared['shared_posts']:,} posts, {others}."))
    if rows := [(s["name"], i["rule"], i["group"], i["opened_at"]) for s in sides for i in s["only_here"]]:
        print_table(("only in", "rule", "group", "opened"), rows)
