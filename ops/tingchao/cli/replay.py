"""`replay`: past posts through the stream as a named run."""

from pathlib import Path
from typing import Annotated

import typer

from tingchao.app.importing import import_options
from tingchao.app.installation import Installation
from tingchao.app.replaying import (
    posts_from_files,
    posts_from_store,
    replay_posts,
)
from tingchao.app.rules import rules_in_use
from tingchao.cli.alerts_rules import RulesFile
from tingchao.cli.filters import with_filters
from tingchao.cli.importing import ColumnMap, CrawledAt, report_problem
from tingchao.cli.terminal import AsJson, print_json, print_table, progress_bar, short_time
from tingchao.core.filter import Filter

commands = typer.Typer()


@commands.command()
@with_filters
def replay(
    run: Annotated[str, typer.Option(metavar="NAME", help="Keeps the results apart. Repeat it to resume.")],
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Files or folders. Stored posts, if none.")
    ] = None,
    speed: Annotated[
        float | None, typer.Option(min=0.001, help="So many times the original pace. [default: full speed]")
    ] = None,
    file: RulesFile = None,
    crawled_at: CrawledAt = None,
    column_map: ColumnMap = None,
    as_json: AsJson = False,
    *,
    where: Filter,
) -> None:
    """Send files or stored history through the stream, apart from live data and paging no one."""
    options = import_options(crawled_at, column_map=column_map)
    with Installation() as installation, progress_bar() as bar:
        task = bar.add_task("Replaying", total=1)

        def progress(done: float) -> None:
            bar.update(task, completed=done)

        rules = rules_in_use(installation, file)
        if paths:
            posts = posts_from_files(installation, paths, options, where, report_problem, progress)
            posts = sorted(posts, key=lambda post: post.created_at) if speed else posts
        else:
            posts = posts_from_store(installation, where, progress)
        total, incidents = replay_posts(installation, posts, run, rules, speed)
    if as_json:
        print_json({"posts": total, "incidents": [incident.summary() for incident in incidents]})
        return
    print(f"The run {run} holds {total:,} posts. Incidents that would have paged: {len(incidents)}.")
    if incidents:
        print_table(
            ("id", "rule", "group", "opened", "resolved", "peak"),
            (
                (
                    i.id,
                    i.rule,
                    i.group.name,
                    short_time(i.opened_at),
                    short_time(i.resolved_at),
                    i.peak.describe(),
                )
                for i in incidents
            ),
        )
