"""The reader of tables by itself: shapes, sheets, encodings and JSON documents."""

import io
from pathlib import PurePath

import pytest

from tingchao.ingest.tables import scan_table

COLUMNS = ("id", "created_at", "text")


def scanned(content, name="a.csv", **options):
    content = content if isinstance(content, bytes) else content.encode()
    return list(scan_table(io.BytesIO(content), PurePath(name), COLUMNS, **options))


@pytest.mark.parametrize("title", ["", "四月汇总\n\n"])
def test_a_table_with_no_header_has_its_columns_by_position(title):
    rows = scanned(f"{title}0,2026-04-02 08:48,人很多\n1,不详,改坐公交\n0,2026-04-02 08:48,人很多\n")
    assert [row.fields["3"] for row in rows] == ["人很多", "改坐公交", "人很多"]
    assert rows[0].header.by_position


@pytest.mark.parametrize("top", ["号,何时,留言", ",何时,留言", "周报\n导出于,2026-04-03\n号,何时,留言"])
def test_a_header_of_unknown_names_is_found_by_its_shape(top):
    (row,) = scanned(f"{top}\n0,2026-04-02 08:48,人很多\n")
    assert (row.fields["留言"], row.header.by_position) == ("人很多", False)
