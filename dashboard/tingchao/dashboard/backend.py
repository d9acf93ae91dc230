"""What pages, API and report are given to work with."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Concatenate, Final, ParamSpec, Protocol

from tingchao.core.backtest import Backtester
from tingchao.core.clock import Clock, now
from tingchao.core.receipt import ImportChoices, Preview, Receipt
from tingchao.core.store import Store
from tingchao.core.teaching import Teacher
from tingchao.dashboard.sharing import Answer, SharedAnswers

Arguments = ParamSpec("Arguments")

# An answer is reused for this many times as long as it took: briefly for live figures, longer for the rest.
LIVELY: Final = 5
LEISURELY: Final = 40


class Intake(Protocol):
    """The two ways in which posts arrive over HTTP. Both block until the posts are durable."""

    def import_file(self, path: Path, choices: ImportChoices) -> Receipt: ...

    def preview_file(self, path: Path, choices: ImportChoices) -> Preview:
        """How `import_file` would read the first rows. Stores nothing."""

    def accept_posts(self, rows: Sequence[Any]) -> Receipt: ...


@dataclass(frozen=True)
class Backend:
    store: Store
    backtester: Backtester
    intake: Intake
    teacher: Teacher = field(kw_only=True)
    demo: bool = False  # the posts are invented, and every page says so
    exact: bool = False  # ask the store every time: a script expects to read what it has just written
    clock: Clock = now
    answers: SharedAnswers = field(default_factory=SharedAnswers)


def shared(
    patience: float,
) -> Callable[
    [Callable[Concatenate[Backend, Arguments], Answer]], Callable[Concatenate[Backend, Arguments], Answer]
]:
    """Share a query's answers between viewers. Its arguments are hashable, and no one changes its answer."""

    def decorate(
        query: Callable[Concatenate[Backend, Arguments], Answer],
    ) -> Callable[Concatenate[Backend, Arguments], Answer]:
        @functools.wraps(query)
        def ask(backend: Backend, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
            if backend.exact:
                return query(backend, *args, **kwargs)
            question = (query, args, *kwargs.items())
            return backend.answers.get(question, lambda: query(backend, *args, **kwargs), patience)

        return ask

    return decorate
