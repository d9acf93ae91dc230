"""`topics` and `rescore`: what is watched, and stored posts that follow it."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from tingchao.app import rescoring
from tingchao.app.installation import Installation
from tingchao.cli.filters import with_filters
from tingchao.cli.terminal import AsJson, counting_bar, print_json, print_table
from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter
from tingchao.core.topics import Topic, watched_topics

topics = typer.Typer(no_args_is_help=True, help="List, add and remove watched topics.")
commands = typer.Typer()
commands.add_typer(topics, name="topics")


@topics.command("list")
def list_topics(as_json: AsJson = False) -> None:
    """Show the watched topics."""
    with Installation() as installation:
        watched = watched_topics(installation.store.state).all().values()
    if as_json:
        print_json({"topics": [topic.model_dump() for topic in watched]})
    else:
        print_table(
            ("name", "keywords", "exclude", "target"),
            ((one.name, ", ".join(one.keywords), ", ".join(one.exclude), one.target) for one in watched),
        )


@topics.command()
def add(
    name: str,
    keyword: Annotated[
        list[str] | None,
        typer.Option(help="Repeat it for more. Words with a space between must all occur. [default: NAME]"),
    ] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="Leave out the posts that hold this.")] = None,
    target: Annotated[str | None, typer.Option(help="Judge each post's stance toward this.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace a topic of this name unasked.")] = False,
) -> None:
    """Watch a topic. Returns once the stored posts that match are under it."""
    topic = Topic(name=name, keywords=tuple(keyword or ()), exclude=tuple(exclude or ()), target=target)
    with Installation() as installation:
        shelf = watched_topics(installation.store.state)
        if not shelf.add(topic.name, topic) and shelf.get(topic.name) != topic:
            if not (replace or _confirms(f"The topic {topic.name} exists. Replace it?")):
                raise TingchaoError(f"The topic {topic.name!r} exists, and stays. --replace replaces it.")
            shelf.put(topic.name, topic)
        _catch_up(installation)
        posts = installation.store.count(Filter(topic=topic.name))
    print(f"Watching {topic.name}: {posts:,} stored posts.")


@topics.command()
def remove(name: str) -> None:
    """Stop watching a topic. Posts that came with it, as a hashtag or from their source, keep it."""
    with Installation() as installation:
        if not watched_topics(installation.store.state).remove(name):
            raise TingchaoError(f"No watched topic is named {name!r}. `tingchao topics list` shows them.")
        _catch_up(installation)
    print(f"No longer watching {name}.")


@commands.command()
@with_filters
def rescore(as_json: AsJson = False, *, where: Filter) -> None:
    """Bring stored posts up to the current model, topics and taught labels. Incidents and replays stay."""
    with Installation() as installation, counting_bar("Rescoring") as report:
        counts = rescoring.rescore(installation, where, report)
    if as_json:
        print_json(asdict(counts))
    else:
        print(f"Went through {counts.posts:,} posts: {counts.changed:,} changed, {counts.failed:,} failed.")


def _confirms(question: str) -> bool:
    return sys.stdin.isatty() and typer.confirm(question, err=True)


def _catch_up(installation: Installation) -> None:
    with counting_bar("Updating stored posts") as report:
        rescoring.catch_up(installation, report)
