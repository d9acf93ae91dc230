"""`check`, the `evidence` commands, and the wiring of the claims lane."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tingchao.cli import evidence
from tingchao.cli.terminal import print_json, progress_bar, remark

if TYPE_CHECKING:
    from tingchao.cli.wiring import Installation
    from tingchao.core.claims import Checker, Evidence, Finding
    from tingchao.core.post import Post
    from tingchao.models.factcheck.checker import Judge
    from tingchao.stream.claims import ClaimLane

commands = typer.Typer()
commands.add_typer(evidence.commands, name="evidence")


@commands.command()
def check(
    file: Annotated[
        Path, typer.Argument(help="Rows with `claim` and perhaps `evidence`; - for standard input.")
    ],
) -> None:
    """Judge claims against the library, or against the evidence given with each. Stores nothing."""
    import os
    from concurrent.futures import ThreadPoolExecutor

    from tingchao.cli.claim_files import Question, read_questions
    from tingchao.cli.wiring import Installation
    from tingchao.core.claims import Library
    from tingchao.models.factcheck.checker import FactChecker, Judge

    questions = read_questions(file)
    with Installation() as installation:
        settings = installation.settings
        needs_library = not all(question.evidence for question in questions)
        documents = Library(installation.store.state).documents() if needs_library else []
    if needs_library and not documents:
        remark("The evidence library is empty. Fill it with `tingchao evidence add`.")
    judge = Judge(settings.claims)
    library = FactChecker(judge, documents)

    def answer(question: Question) -> "Finding":
        checker = FactChecker(judge, question.evidence, relevant=True) if question.evidence else library
        return checker.check(question.claim)

    with ThreadPoolExecutor(settings.model.threads or os.cpu_count()) as pool, progress_bar() as bar:
        for finding in bar.track(pool.map(answer, questions), len(questions), description="Checking"):
            print_json(finding.model_dump() | {"model": judge.version})


def referrer(installation: "Installation") -> "Callable[[Sequence[Post], str], None]":
    return claim_lane(installation).refer


def claim_step(installation: "Installation") -> "Callable[[Sequence[Post], str], None]":
    return claim_lane(installation).process


@cache  # so that both ends of the lane share one index
def claim_lane(installation: "Installation") -> "ClaimLane":
    """Imports and loads nothing of the checker until the library holds evidence."""
    from tingchao.stream.claims import ClaimLane

    @cache
    def judge() -> "Judge":
        from tingchao.models.factcheck.checker import Judge

        return Judge(installation.settings.claims)

    def checker_of(documents: "Sequence[Evidence]") -> "Checker":
        from tingchao.models.factcheck.checker import FactChecker

        return FactChecker(judge(), documents)

    return ClaimLane(installation.store, lambda: installation.log, checker_of)
