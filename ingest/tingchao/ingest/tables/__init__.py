"""Rows from CSV, JSON, JSON Lines and workbooks, as people and programs really save them."""

from tingchao.ingest.tables.reader import SUFFIXES, place_of, read_table, scan_table, suffix_of
from tingchao.ingest.tables.rows import BadFile, BadRow, Header, Row

__all__ = [
    "SUFFIXES",
    "BadFile",
    "BadRow",
    "Header",
    "Row",
    "place_of",
    "read_table",
    "scan_table",
    "suffix_of",
]
