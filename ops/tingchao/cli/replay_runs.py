"""`runs`: list, compare and delete replays."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tingchao.cli.alerts import short_time
from tingchao.cli.terminal import AsJson, print_json, print_table

if TYPE_CHECKING:
    from tingchao.core.store import Store

runs = typer.Typer(help="List, compare and delete replays.")


@runs.callback(invoke_without_command=True)
def _list_by_default(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_replays(as_json)


@runs.command("list")
def list_replays(as_json: AsJson = False) -> None:
    """List replays, newest first."""
    from tingchao.cli.wiring import Installation
    from tingchao.core.runs import list_runs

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
    from tingchao.cli.wiring import Installation
    from tingchao.core.runs import delete_run

    with Installation() as installation:
        posts = delete_run(installation.store, name)
    print(f"Deleted the run {name} and its {posts:,} posts.")


@runs.command()
def compare(
    one: Annotated[str, typer.Argument(help="A replay, or `live`.")], other: str, as_json: AsJson = False
) -> None:
    """Compare two runs: their labels, and the incidents that only one of them has."""
    from tingchao.cli.wiring import Installation
    from tingchao.core.incident import list_incidents
    from tingchao.core.runs import require_run

    with Installation() as installation:
        store = installation.store
        store.refresh()
        for name in (one, other):
            require_run(store.state, name)
        ones, others = [
            [i for i in list_incidents(store.state, name) if i.would_page] for name in (one, other)
        ]
        sides: list[dict[str, Any]] = [
            {
                "name": name,
                **_labels(store, name),
                "incidents": len(own),
                "only_here": [
                    incident.summary() for incident in own if not any(map(incident.overlaps, theirs))
                ],
            }
            for name, own, theirs in ((one, ones, others), (other, others, ones))
        ]
        shared = _agreement(store, one, other)
    if as_json:
        print_json({"runs": sides, **shared})
        return
    figures = [figure for figure in sides[0] if figure not in ("name", "only_here")]
    print_table(("", one, other), ((figure, *(f"{side[figure]:,}" for side in sides)) for figure in figures))
    print(
        f"\nIn both: {shared['shared_posts']:,} posts, {shared['relabelled']:,} with another bullying label."
    )
    if rows := [(s["name"], i["rule"], i["group"], i["opened_at"]) for s in sides for i in s["only_here"]]:
        print_table(("only in", "rule", "group", "opened"), rows)


def _labels(store: "Store", run: str) -> dict[str, int]:
    from tingchao.core.analysis import ABUSIVE
    from tingchao.core.filter import Filter
    from tingchao.core.store import Tally

    tally = next(iter(store.tally(Filter(run=run))), Tally())
    return {
        "posts": tally.posts,
        "scored": tally.scored,
        **{f"bullying_{label}": tally.bullying[label] for label in ABUSIVE},
        **{f"ethics_{label}": tally.ethics[label] for label in ("moral", "immoral", "illegal")},
    }


def _agreement(store: "Store", one: str, other: str) -> Counter[str]:
    from heapq import merge
    from itertools import pairwise

    from tingchao.core.filter import Filter

    # Both come by time and key, so the two copies of a post end up side by side.
    marks = merge(
        *(store.marks(Filter(run=run)) for run in (one, other)), key=lambda mark: (mark.at, mark.key)
    )
    counts = Counter(shared_posts=0, relabelled=0)
    for first, second in pairwise(marks):
        if first.key == second.key:
            counts["shared_posts"] += 1
            counts["relabelled"] += first.bullying != second.bullying
    return counts
