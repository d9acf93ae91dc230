"""The filter options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from tingchao.app.installation import Installation
from tingchao.core.filter import Filter
from tingchao.core.tasks import BUILT_IN, Task, tasks_in_force


def _text(description: str) -> object:
    return Annotated[str | None, typer.Option(help=description)]


def _labels_of(task: Task) -> object:
    any_of = f"; any means {', '.join(task.flagged)}" if task.flagged else ""
    return _text(f"With one of these labels, comma-separated: {', '.join(task.label_names)}{any_of}.")


_OPTIONS = {
    "since": _text(
        "From this time on, such as 2026-03-14 or '2026-03-14 02:00'. Beijing time unless stated."
    ),
    "until": _text("Before this time."),
    "topic": _text("On this topic or hashtag."),
    "conversation": _text("In the conversation under this post id."),
    "platform": _text("From this platform."),
    "search": _text("Holding all these words."),
    **{name: _labels_of(task) for name, task in BUILT_IN.items()},
    "label": Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE", help="With this label of any task, built in or taught. Repeatable."
        ),
    ],
    "target": _text("Judged toward this stance target."),
    "taught": Annotated[bool | None, typer.Option("--taught", help="With a stance that was taught.")],
}


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the filter options, and pass them as its keyword-only parameter `where: Filter`."""

    @functools.wraps(command)
    def filtered(**options: Any) -> None:
        conditions = {name: value for name in _OPTIONS if (value := options.pop(name)) is not None}
        where = Filter.model_validate(conditions)
        if where.label:  # a mistyped label would otherwise just find nothing
            with Installation() as installation:
                where.check_labels(tasks_in_force(installation.store.state))
        command(where=where, **options)

    parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "where"] + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _OPTIONS.items()
    ]
    filtered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    filtered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return filtered
