"""How soon the default rules catch pile-ons and how often decoys page, beside ElastAlert 2."""

import json
import subprocess
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.alerts_flags import arguments, make_mark, model_flags, pages_of
from benchmarks.alerts_scenes import (
    DECOYS,
    MINUTE,
    PILE_ON_MINUTES,
    PLACES,
    STRENGTHS,
    Scene,
    Stage,
    text_pools,
)
from tingchao.alerts.evaluator import Evaluator
from tingchao.alerts.settings import AlertSettings
from tingchao.alerts.timeline import moment
from tingchao.cli.terminal import print_table
from tingchao.core.analysis import Analysis, Prediction
from tingchao.core.post import Post
from tingchao.core.record import Record
from tingchao.core.store import Mark
from tingchao.core.tasks import BULLYING
from tingchao.store.sqlite import SqliteStore

Page = tuple[float, str]  # when, and about which scene


@dataclass
class Score:
    delays: list[tuple[Scene, float | None]]  # minutes for each pile-on, or None where it was missed
    false_pages: Counter[str]

    @classmethod
    def of(cls, scenes: Sequence[Scene], pages: Sequence[Page]) -> "Score":
        by_name = {scene.name: scene for scene in scenes}
        first: dict[str, float] = {}
        false_pages: Counter[str] = Counter()
        for at, name in sorted(pages):
            scene = by_name[name]
            minutes = (at - scene.onset) / MINUTE
            if scene.kind in STRENGTHS and 0 <= minutes <= PILE_ON_MINUTES + 5:
                first.setdefault(name, minutes)
            else:
                false_pages[scene.kind if scene.kind in DECOYS else "before or after a pile-on"] += 1
        return cls(
            [(scene, first.get(scene.name)) for scene in scenes if scene.kind in STRENGTHS], false_pages
        )

    def caught(self, strength: str | None = None, place: str | None = None) -> tuple[int, int, float]:
        """How many, of how many, and the median minutes, in which a miss counts as never."""
        delays = [
            d for scene, d in self.delays if strength in (None, scene.kind) and place in (None, scene.place)
        ]
        minutes = median(float("inf") if delay is None else delay for delay in delays)
        return sum(delay is not None for delay in delays), len(delays), minutes

    def column(self) -> Iterator[tuple[str, str]]:
        cases = [*((s, None) for s in STRENGTHS), *(("standard", place) for place in PLACES), (None, None)]
        for strength, place in cases:
            yield (
                f"{strength or 'all'}, {place or 'anywhere'}",
                "{} of {} in {:.1f} min".format(*self.caught(strength, place)),
            )
        for cause in (*DECOYS, "before or after a pile-on"):
            yield f"false pages: {cause}", str(self.false_pages[cause])
        yield "false pages", str(self.false_pages.total())


def on_time_marks(scenes: Sequence[Scene], flags: Mapping[str, str]) -> list[Mark]:
    marks = []
    for scene in scenes:
        topic, conversation = (None, scene.name) if scene.place == "new conversation" else (scene.name, None)
        marks += [
            make_mark(f"weibo:{scene.name}-{n}", at, flags.get(text), topic, conversation, voice)
            for n, (at, text, voice) in enumerate(scene.remarks)
            if not (scene.arrives_at and scene.onset <= at < scene.arrives_at)
        ]
    return sorted(marks, key=lambda mark: mark.at)


def backlog_pages(scene: Scene, flags: Mapping[str, str], arrives_at: float) -> list[Page]:
    """Through the live evaluator, which alone knows when a post turned up."""
    records = []
    for n, (at, text, voice) in enumerate(scene.remarks):
        analysis = Analysis("", {"bullying": Prediction(flags.get(text, "none"), {})})
        post = Post(id=str(n), created_at=moment(at), text=text, topics=(scene.name,), voice=voice)
        records.append(Record(post, analysis))
    pages: list[Page] = []
    now = scene.onset
    with TemporaryDirectory() as folder, closing(SqliteStore(Path(folder, "store.db"))) as store:
        evaluator = Evaluator(
            store, AlertSettings(), lambda *_: pages.append((now, scene.name)), lambda: moment(now)
        )
        for now in (scene.onset, *(arrives_at + minutes * MINUTE for minutes in range(0, 30, 5))):
            store.upsert([record for record in records if record.post.created_at <= moment(now)])
            evaluator.evaluate()
    return pages


def elastalert_scores(python: Path, scenes: Sequence[Scene], marks: Sequence[Mark]) -> dict[str, Score]:
    """Its queries look back minutes, so it never sees a backlog either."""
    events = [
        (m.at, m.conversation or m.topics[0], m.labels[BULLYING.name] in BULLYING.flagged)
        for m in marks
        if m.labels
    ]
    command = [python, Path(__file__).with_name("alerts_elastalert.py")]
    output = subprocess.run(command, input=json.dumps(events), stdout=subprocess.PIPE, text=True, check=True)
    return {settings: Score.of(scenes, pages) for settings, pages in json.loads(output.stdout).items()}


def best_rivals(ours: Score, rivals: Mapping[str, Score]) -> Iterator[tuple[str, Score]]:
    """The settings with the fewest false pages at our recall, chosen on this very stream.

    For each rule type, at our recall of all pile-ons; then of either type, at that of standard ones alone.
    """

    def badness(strength: str | None, settings: str) -> tuple[float, ...]:
        rival = rivals[settings]
        shortfall = max(0, ours.caught(strength)[0] - rival.caught(strength)[0])
        return shortfall, rival.false_pages.total(), rival.caught("standard")[2]

    for rule_type, strength in (("spike", None), ("percentage", None), ("", "standard")):
        best = min((name for name in rivals if name.startswith(rule_type)), key=partial(badness, strength))
        yield f"{best} ({strength or 'all'})", rivals[best]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--repeats", type=int, default=7, help="each holds 18 pile-ons and 12 decoys")
    parser.add_argument("--elastalert", type=Path, help="the python of an environment with elastalert2")
    options = parser.parse_args()
    pools = text_pools(options.data, options.split)
    scenes = list(Stage(pools, options.split).scenes(options.repeats))
    version, flags = model_flags({one.text for scene in scenes for one in scene.remarks}, options.cache)
    marks = on_time_marks(scenes, flags)

    pages = [(page.opened_at.timestamp(), page.group.name) for page in pages_of(marks) if page.opened_at]
    for scene in scenes:
        pages += backlog_pages(scene, flags, scene.arrives_at) if scene.arrives_at else []
    scores = {"tingchao": Score.of(scenes, pages)}
    if options.elastalert:
        scores |= best_rivals(scores["tingchao"], elastalert_scores(options.elastalert, scenes, marks))

    labels = {name: [flags[text] for text in texts if text in flags] for name, texts in pools.items()}
    rates = (f"{name} {1 - found.count('none') / len(found):.0%}" for name, found in labels.items())
    print(f"{len(marks):,} posts, {options.split} texts, model {version}. Flagged: {', '.join(rates)}.")
    columns = [dict(score.column()) for score in scores.values()]
    print_table(("", *scores), ((row, *(column[row] for column in columns)) for row in columns[0]))


if __name__ == "__main__":
    main()
