"""What the batch step and rescoring share: which posts need the model, and how it is asked."""

from collections.abc import Sequence
from dataclasses import replace

from tingchao.core.analysis import Analysis, Analyzer, Passage, Stance
from tingchao.core.errors import Outage
from tingchao.core.record import Record
from tingchao.core.rescoring import Basis

_HARMLESS = Passage("今天天气不错", ("天气",))


def retagged(record: Record, basis: Basis) -> Record:
    """Under the topics that it matches now, and without stances toward targets that it no longer has."""
    post, analysis = basis.watchlist.tag(record.post), record.analysis
    if not (analysis and analysis.stance):
        return record if post is record.post else replace(record, post=post)
    targets = basis.watchlist.targets_of(post)
    stances = tuple(stance for stance in analysis.stance if stance.target in targets)
    borrowed = tuple(judged for judged in record.borrowed if judged.stance in stances)
    # Losing a taught stance changes the revision, and leaves the other results as current as they were.
    revision = _revision(stances, basis) if is_of_basis(analysis, basis) else analysis.revision
    return Record(post, replace(analysis, stance=stances, revision=revision), record.scored_at, borrowed)


def is_of_basis(analysis: Analysis, basis: Basis) -> bool:
    """Whether the heads that took part in it are still the ones in use."""
    return analysis.revision == _revision(analysis.stance, basis)


def is_current(analysis: Analysis | None, passage: Passage, basis: Basis, model: str | None) -> bool:
    """Whether scoring again would add nothing. With no `model`, any model's labels will do."""
    return (
        analysis is not None
        and model in (None, analysis.model)
        and is_of_basis(analysis, basis)
        and {stance.target for stance in analysis.stance}.issuperset(passage.targets)
    )


def analyze_each(analyzer: Analyzer, passages: list[Passage]) -> Sequence[Analysis | str]:
    """Halves a failing batch until the passages to blame stand alone; they get a reason instead."""
    try:
        return analyzer.analyze(passages)
    except Outage:  # taught heads are read from the store
        raise
    except Exception as error:
        # If a harmless text fails too, no post is to blame: let that stop the process.
        analyzer.analyze([_HARMLESS])
        if len(passages) == 1:
            return [f"inference failed with {type(error).__name__}"]
    middle = len(passages) // 2
    return [*analyze_each(analyzer, passages[:middle]), *analyze_each(analyzer, passages[middle:])]


def _revision(stances: Sequence[Stance], basis: Basis) -> str:
    return basis.heads.of([stance.target for stance in stances])
