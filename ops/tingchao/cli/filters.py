"""The filter options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from tingchao.core.filter import Filter

_OPTIONS = {
    "since": "From this time on, such as 2026-03-14 or '2026-03-14 02:00'. Beijing time unless stated.",
    "until": "Before this time.",
    "topic": "On this topic or hashtag.",
    "conversation": "In the conversation under this post id.",
    "platform": "From this platform.",
    "search": "Holding all these words.",
    "bullying": "With these bullying labels, comma-separated: gender, other, any, none.",
    "ethics": "With these ethics labels: moral, immoral, illegal, none.",
    "category": "In these news categories.",
    "target": "Judged toward this stance target.",
    "stance": "With these stance labels: favor, against, none.",
}


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the filter options, and pass them as its keyword-only parameter `where: Filter`."""

    @functools.wraps(command)
    def filtered(**options: Any) -> None:
        conditions = {name: value for name in _OPTIONS if (value := options.pop(name)) is not None}
        command(where=Filter.model_validate(conditions), **options)

    parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "where"] + [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[str | None, typer.Option(help=description)],
        )
        for name, description in _OPTIONS.items()
    ]
    filtered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    filtered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return filtered
