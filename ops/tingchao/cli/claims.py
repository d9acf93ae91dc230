"""`check`: verdicts on claims, with nothing stored."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import typer

from tingchao.app.claim_files import Question, read_questions
from tingchao.app.installation import Installation
from tingchao.cli.terminal import print_json, progress_bar, remark
from tingchao.core.claims import Finding, Library
from tingchao.models.factcheck.checker import FactChecker, Judge

commands = typer.Typer()


@commands.command()
def check(
    file: Annotated[
        Path, typer.Argument(help="Rows with `claim` and perhaps `evidence`; - for standard input.")
    ],
) -> None:
    """Judge claims against the library, or against the evidence given with each. Stores nothing."""
    questions = read_questions(file)
    with Installation() as installation:
        settings = installation.settings
        needs_library = not all(question.evidence for question in questions)
        documents = Library(installation.store.state).documents() if needs_library else []
    if needs_library and not documents:
        remark("The evidence library is empty. Fill it with `tingchao evidence add`.")
    judge = Judge(settings.claims)
    library = FactChecker(judge, documents)

    def answer(question: Question) -> Finding:
        checker = FactChecker(judge, question.evidence, relevant=True) if question.evidence else library
        return checker.check(question.claim)

    with ThreadPoolExecutor(settings.model.threads or os.cpu_count()) as pool, progress_bar() as bar:
        for finding in bar.track(pool.map(answer, questions), len(questions), description="Checking"):
            print_json(finding.model_dump() | {"model": judge.version})
