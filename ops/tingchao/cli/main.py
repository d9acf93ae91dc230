"""The `tingchao` command. Only the module of the command that was asked for is imported."""

import os
import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Annotated, Any, Final

import typer
from typer.core import TyperGroup
from typer.main import get_group

from tingchao.app.logs import configure_logging
from tingchao.cli.terminal import remark
from tingchao.core.errors import TingchaoError, explain

# Each command's module in this package, whose `commands` declares it, and its line in `--help`.
COMMANDS: Final = {
    "demo": ("demo", "Watch a live stream of invented posts."),
    "run": ("run", "Run crawlers, analysis, alerts and the dashboard."),
    "import": ("importing", "Read posts from files, score them and store them."),
    "export": ("export", "Write stored posts and their results."),
    "delete": ("export", "Remove posts for good."),
    "classify": ("classify", "Label texts, and store nothing."),
    "topics": ("topics", "List, add and remove watched topics."),
    "rescore": ("topics", "Bring stored posts up to the current model, topics and taught labels."),
    "teach": ("teach", "Teach a label of your own, or stance toward a target."),
    "status": ("status", "Show stored posts, lag, source health and open incidents."),
    "replay": ("replay", "Send past posts through the stream, apart from live data."),
    "runs": ("runs", "List, compare and delete replays."),
    "backtest": ("alerts", "Try rules on stored scores."),
    "alerts": ("alerts", "Run the alert rules, and handle their incidents."),
    "check": ("claims", "Judge claims against evidence."),
    "evidence": ("evidence", "Keep the library that claims are checked against."),
    "dashboard": ("run", "Serve the dashboard and the API, and nothing else."),
    "report": ("report", "Write an HTML report on a topic and period."),
    "reviews": ("report", "The labels that analysts gave in the dashboard."),
    "users": ("users", "Who may use the dashboard and the API."),
    "crawl": ("crawl", "Poll the live sources, and queue their posts."),
    "setup": ("cluster", "Create the Kafka topics, indices and Kibana dashboard."),
    "doctor": ("cluster", "Check the settings, disk, model, store and log."),
    "worker": ("run", "Analyse and store the posts that wait in the log."),
    "dead-letters": ("dead_letters", "List, retry or clear the records that were set aside."),
    "train": ("training", "Train a model on your labels."),
    "evaluate": ("training", "Score a model against your labels."),
}


def _plain_typer(**options: Any) -> typer.Typer:
    # Drawing help with rich would double the time that it takes.
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None, **options)


class _LazyCommands(Mapping[str, Any]):
    def __getitem__(self, name: str) -> Any:
        module, _ = COMMANDS[name]
        parent = _plain_typer()
        parent.add_typer(import_module(f"tingchao.cli.{module}").commands)
        return get_group(parent).commands[name]

    def __iter__(self) -> Iterator[str]:
        return iter(COMMANDS)

    def __len__(self) -> int:
        return len(COMMANDS)


class _LazyGroup(TyperGroup):
    def __init__(self, **options: Any) -> None:
        options["commands"] = _LazyCommands()
        super().__init__(**options)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])


app = _plain_typer(cls=_LazyGroup, no_args_is_help=True, context_settings={"max_content_width": 120})


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("tingchao"))
        raise typer.Exit


@app.callback()
def _start(
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Log more detail.")] = False,
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Watch Weibo-style conversations as they happen."""
    configure_logging(verbose)


def main() -> None:
    try:
        app()
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (TingchaoError, OSError) as error:
        remark(f"Error: {error}")
        sys.exit(1)
    except ValueError as error:
        from pydantic import ValidationError

        if not isinstance(error, ValidationError):
            raise
        remark(f"Error: {explain(error)}")
        sys.exit(2)
