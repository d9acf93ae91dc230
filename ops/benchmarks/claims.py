"""How often the fact checker is right."""

import argparse
import json
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from tingchao.app.claim_files import Question
from tingchao.cli.terminal import print_table
from tingchao.core.claims import Evidence, Finding
from tingchao.models.factcheck.checker import SHIPPED, FactChecker, Judge
from tingchao.models.factcheck.index import Index
from tingchao.models.factcheck.settings import ClaimSettings
from tingchao.models.factcheck.wording import simplify

Row = dict[str, Any]

HEADINGS = ("claims", "n", "accuracy", "without threshold", "answered", "answers right", "FEVER score")


def read(path: Path, limit: int | None = None) -> list[Row]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()[:limit]]


def library(folder: Path) -> list[Evidence]:
    return [Evidence.model_validate(row) for row in read(folder / "corpus.jsonl")]


def holds_gold(row: Row, ids: Iterable[str]) -> bool:
    return any(map(set(ids).issuperset, row["gold_sets"]))


def scored(name: str, rows: Sequence[Row], findings: Sequence[Finding]) -> list[object]:
    pairs = list(zip(rows, findings, strict=True))
    right = [finding.verdict == row["label"] for row, finding in pairs]
    likeliest = [
        max(f.scores, key=f.scores.__getitem__, default=f.verdict) == row["label"] for row, f in pairs
    ]
    answers = [f.verdict == row["label"] for row, f in pairs if f.verdict != "not_enough_info"]
    figures = [fmean(right), fmean(likeliest), len(answers) / len(rows), fmean(answers or [0])]
    if "gold_sets" in rows[0]:
        proven = [not row["gold_sets"] or holds_gold(row, (e.id for e in f.evidence)) for row, f in pairs]
        figures.append(fmean(map(min, right, proven)))
    return [name, len(rows), *(f"{figure:.3f}" for figure in figures)]


def recall_at_five(judge: Judge, rows: Sequence[Row], documents: list[Evidence]) -> str:
    index = Index(documents)
    hits, possible = [], []
    for row in (row for row in rows if row["gold_sets"]):
        candidates = index.candidates(claim := simplify(row["claim"]))
        ranked = list(judge.networks.selector.rank(claim, index, candidates)) if candidates else []
        hits.append(holds_gold(row, (sentence.source.id for sentence in ranked[:5])))
        possible.append(holds_gold(row, (document.id for document in documents)))
    return f"cfever evidence recall at 5: {fmean(hits):.3f}, of a possible {fmean(possible):.3f}"


def judges_of(bundles: Sequence[Path]) -> list[Judge]:
    """Ablations differ in the graph network alone, so one pass of the encoder serves them all."""
    judges = [Judge(ClaimSettings(), bundle) for bundle in bundles]
    encode = judges[0].networks.encoder.encode
    remembered = cache(lambda ids: encode(np.array(ids)))
    for judge in judges:
        judge.networks.encoder.encode = lambda ids: remembered(tuple(ids))  # type: ignore[method-assign]
    return judges


def main(data: Path, split: str, limit: int | None, weights: list[Path], only_cfever: bool) -> None:
    judges = judges_of(weights)
    judge = judges[0]
    rows, wikipedia = read(data / "cfever" / f"{split}.jsonl", limit), library(data / "cfever")
    table = []
    for variant in judges:
        checker = FactChecker(variant, wikipedia)
        table.append(
            scored(f"cfever, {variant.version}", rows, [checker.check(row["claim"]) for row in rows])
        )
    notes = [recall_at_five(judge, rows, wikipedia)]

    if not only_cfever:
        rebuttals = FactChecker(judge, library(data / "dxy_rumors"))
        rows = read(data / "dxy_rumors" / "test.jsonl", limit)
        table.append(scored("dxy_rumors", rows, [rebuttals.check(row["claim"]) for row in rows]))
        passed = fmean(rebuttals.statement_in(row["claim"]) is not None for row in rows)
        notes.append(f"dxy_rumors claims that pass the gate: {passed:.3f}")

        rows = read(data / "fever_symmetric" / "test.jsonl", limit)
        questions = map(Question.model_validate, rows)
        found = [FactChecker(judge, q.evidence, relevant=True).check(q.claim) for q in questions]
        table.append(scored("fever_symmetric", rows, found))

        posts = [row["text"] for row in read(data / "everyday" / "test.jsonl", limit)]
        gated = [statement.claim for post in posts if (statement := rebuttals.statement_in(post))]
        for way, claims in (("the stream", gated), ("`check`", posts)):
            judged = sum(rebuttals.check(claim).verdict != "not_enough_info" for claim in claims)
            notes.append(
                f"everyday posts through {way}: {len(claims)} checked, {judged} of {len(posts)} judged"
            )
    print_table(HEADINGS, table)
    print(*notes, sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds cfever, dxy_rumors, fever_symmetric and everyday")
    parser.add_argument("--split", default="test", choices=("dev", "test"), help="of cfever")
    parser.add_argument("--limit", type=int, help="rows of each set")
    parser.add_argument(
        "--weights", type=Path, nargs="+", default=[SHIPPED], help="a model, then its ablations"
    )
    parser.add_argument("--only-cfever", action="store_true")
    main(**vars(parser.parse_args()))
