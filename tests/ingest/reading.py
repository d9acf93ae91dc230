"""Shorthands for the tests of reading files."""

import json
from pathlib import Path

import xlsxwriter

from tingchao.core.post import merge_posts
from tingchao.core.receipt import Receipt
from tingchao.ingest.importer import ImportOptions, read_posts

# Invented files that imitate each crawler's writer, with what they should give.
EXPORTS = Path(__file__).parent / "exports"
EXPECTED = json.loads((EXPORTS / "expected.json").read_bytes())
NOTES = json.loads((EXPORTS / "notes.json").read_bytes())
# Invented files, each after a fault met in a real one.
FAULTS = Path(__file__).parent / "faults"


def read(*paths, **options):
    """The posts, copies included, and the receipt of the rows that gave none."""
    receipt = Receipt()
    return list(read_posts(paths, b"key", receipt, ImportOptions(**options))), receipt


def merged(posts):
    by_id = {}
    for post in posts:
        by_id[post.id] = merge_posts(by_id.get(post.id, post), post)
    return by_id


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def json_lines(*rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def native(id="1", text="你好", created_at="2026-03-14 02:05:09", **fields):
    return {"id": id, "created_at": created_at, "text": text, **fields}


def workbook(path, options=None, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy/m/d h:mm", **(options or {})}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for line, cells in enumerate(rows):
                sheet.write_row(line, 0, cells)
    return path


def faults(receipt):
    return [(problem.line, problem.reason) for problem in receipt.problems]
