"""The `tingchao` command. Command modules import what is slow inside their functions."""

import logging
import os
import sys
from typing import Annotated

import typer

from tingchao.cli import (
    alerts,
    claims,
    classify,
    cluster,
    crawl,
    dashboard,
    demo,
    export,
    importing,
    replay,
    run,
    status,
    training,
)
from tingchao.cli.terminal import remark
from tingchao.core.errors import TingchaoError, explain

# Plain help: drawing it with rich would double the time that it takes.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 120},
)
for module in (
    demo,
    run,
    importing,
    export,
    classify,
    status,
    replay,
    alerts,
    claims,
    dashboard,
    crawl,
    cluster,
    training,
):
    app.add_typer(module.commands)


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
    # Libraries stay at WARNING: below it, HTTP clients log URLs, and a webhook's URL is a secret.
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("tingchao").setLevel(logging.DEBUG if verbose else logging.INFO)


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
