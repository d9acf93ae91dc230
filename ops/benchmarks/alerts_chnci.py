"""Do the default rules tell CHNCI's bullying incidents from its calm ones?

All incidents are replayed together. Every second one, by name within its class, is for tuning.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

from benchmarks.alerts_flags import arguments, make_mark, model_flags, pages_of, read_rows
from tingchao.cli.terminal import print_table
from tingchao.core.incident import Incident
from tingchao.core.store import Mark


def incident_labels(data: Path, split: str) -> dict[str, bool]:
    rows = sorted(read_rows(data / "chnci/incidents.jsonl"), key=lambda row: (row["label"], row["topic"]))
    return {row["topic"]: row["label"] == "bullying" for row in rows[split == "test" :: 2]}


def timeline(data: Path, cache: Path) -> tuple[str, list[Mark]]:
    rows = read_rows(data / "chnci/timeline.jsonl")
    version, flags = model_flags((row["text"] for row in rows), cache)
    marks = (
        make_mark(
            row["id"],
            datetime.fromisoformat(row["created_at"]).timestamp(),
            flags.get(row["text"]),
            row["topic"],
            conversation=None,
            voice=None,
        )
        for row in rows
    )
    return version, sorted(marks, key=lambda mark: (mark.at, mark.key))


def outcomes(pages: Sequence[Incident], labels: Mapping[str, bool]) -> list[tuple[str, str]]:
    paged = {page.group.name for page in pages}
    caught = sum(topic in paged for topic, is_bullying in labels.items() if is_bullying)
    quiet = sum(topic not in paged for topic, is_bullying in labels.items() if not is_bullying)
    bullying = sum(labels.values())
    return [
        ("bullying, and an incident opened", f"{caught} of {bullying}"),
        ("calm, and none opened", f"{quiet} of {len(labels) - bullying}"),
        ("told apart", f"{(caught + quiet) / len(labels):.0%}"),
        ("pages", str(sum(page.group.name in labels for page in pages))),
    ]


def main() -> None:
    options = arguments(__doc__).parse_args()
    version, marks = timeline(options.data, options.cache)
    rows = outcomes(pages_of(marks), incident_labels(options.data, options.split))
    print_table((f"chnci, {options.split} half", f"model {version}"), rows)


if __name__ == "__main__":
    main()
