"""`dead-letters`: the records that were set aside."""

from typing import Annotated

import typer

from tingchao.app.installation import Installation
from tingchao.cli.terminal import AsJson, print_json, print_table, remark

commands = typer.Typer()
dead_letters = typer.Typer(no_args_is_help=True, help="List, retry or clear the records that were set aside.")
commands.add_typer(dead_letters, name="dead-letters")


@dead_letters.command("list")
def list_letters(
    limit: Annotated[int, typer.Option(min=1, help="Show at most this many of the newest.")] = 100,
    as_json: AsJson = False,
) -> None:
    """Show which records were set aside, and why."""
    with Installation() as installation:
        letters = installation.dead_letters.all()
    shown = letters[-limit:]
    if as_json:
        print_json({"total": len(letters), "letters": [letter.model_dump(mode="json") for letter in shown]})
        return
    if shown:
        print_table(
            ("Time", "Lane/partition/offset", "Run", "Post", "Counted", "Reason"),
            (
                (
                    f"{it.at:%Y-%m-%d %H:%M:%S}",
                    it.place,
                    it.run,
                    it.post,
                    "yes" if it.stored else "no",
                    it.reason,
                )
                for it in shown
            ),
        )
    remark(f"{len(shown):,} of {len(letters):,} shown." if shown else "There are no dead letters.")


@dead_letters.command("retry")
def retry_letters(as_json: AsJson = False) -> None:
    """Put the posts back on their lanes, once the cause is mended."""
    with Installation() as installation:
        retried = installation.dead_letters.retry(installation.store)
    if as_json:
        print_json(retried._asdict())
    else:
        print(
            f"Resent {retried.resent:,}. Still unreadable: {retried.unreadable:,}. "
            f"Deleted or expired since: {retried.gone:,}."
        )


@dead_letters.command("clear")
def clear_letters(yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False) -> None:
    """Forget all dead letters. Their posts can no longer be retried."""
    with Installation() as installation:
        letters = installation.dead_letters
        if not yes:
            typer.confirm("Forget all dead letters?", abort=True, err=True)
        print(f"Cleared {letters.clear():,}.")
