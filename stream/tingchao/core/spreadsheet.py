"""How text survives a spreadsheet: `export` spells cells this way, and `import` reads them back."""

import csv
import io
import re
from collections.abc import Iterable

from tingchao.core.filter import spell_label
from tingchao.core.tasks import BUILT_IN

_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
# Excel keeps 15 digits of a number, drops its leading zeros, and reads 12E3 as one.
_NUMBER = re.compile(r"\d{12,}|0\d+|\d+[eE]\d+")


def column_name(task: str, label: str | None = None) -> str:
    """Of a task or of one of its labels. The prefix keeps a task named `text` from hiding a field."""
    if task in BUILT_IN:
        return f"{task}_{label}" if label else task
    return f"labels.{spell_label(task, label) if label else task}"


def guard_text(text: str) -> str:
    """Text for a CSV cell, behind an apostrophe where a spreadsheet would run it."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def guard_id(post_id: str) -> str:
    """An id for a CSV cell. A trailing tab, which readers strip, keeps Excel from rounding it."""
    return f"{post_id}\t" if _NUMBER.fullmatch(post_id) else guard_text(post_id)


def join_topics(topics: Iterable[str]) -> str:
    cell = io.StringIO()
    csv.writer(cell, delimiter=";").writerow(topics)
    return cell.getvalue().removesuffix("\r\n")


def split_topics(cell: str) -> list[str]:
    return [topic for row in csv.reader(io.StringIO(cell, newline=""), delimiter=";") for topic in row]
