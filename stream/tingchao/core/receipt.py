"""What an import is told, how it reads each table, and what became of each row."""

from typing import Final, Literal

from pydantic import BaseModel, computed_field

from tingchao.core.post import Post

PROBLEMS_LISTED: Final = 1000
TABLES_LISTED: Final = 100

# The parts of a post that a column can hold. The first two are required.
FIELDS: Final = (
    "text",
    "created_at",
    "id",
    "author",
    "clock",
    "title",
    "platform",
    "topic",
    "topics",
    "conversation",
    "parent_id",
    "repost_of",
    "likes",
    "reposts",
    "comments",
    "crawled_at",
    "link",
)


class ImportChoices(BaseModel):
    """What the user says of the files, as typed."""

    columns: dict[str, str] = {}  # field to a column's name, position or dotted path; "" for no column
    platform: str | None = None
    crawled_at: str | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    topic: str | None = None
    conversation: str | None = None
    encoding: str | None = None


class TableReading(BaseModel):
    """Which column of a table became which field."""

    file: str
    sheet: str | None = None
    columns: list[str]  # all that it has. With no header, they are "1", "2" and so on
    mapping: dict[str, str]  # field to column
    missing: list[str]  # of text, created_at, id and author; and platform, if Weibo is only assumed
    platform: str | None  # None where each row gives its own


class Problem(BaseModel):
    """Why a row, or a whole file, was set aside. Never holds the row: it may name people."""

    file: str  # followed by the sheet in brackets, if there is one
    sheet: str | None = None
    line: int | None = None  # None where the whole file is meant
    reason: str


class Receipt(BaseModel):
    accepted: int = 0
    duplicates: int = 0
    rejected: int = 0
    skipped: int = 0  # rows that are not posts: profiles, repeated headers
    problems: list[Problem] = []  # the first `PROBLEMS_LISTED`
    tables: list[TableReading] = []  # the first `TABLES_LISTED` that differ

    @computed_field  # type: ignore[prop-decorator]
    @property
    def read(self) -> int:
        return self.accepted + self.duplicates + self.rejected + self.skipped

    def reject(self, problem: Problem) -> None:
        self.rejected += 1
        if len(self.problems) < PROBLEMS_LISTED:
            self.problems.append(problem)

    def describe(self, reading: TableReading) -> None:
        """Of the many files that a crawler writes alike, the first stands for all."""
        is_new = all(
            (known.mapping, known.platform) != (reading.mapping, reading.platform) for known in self.tables
        )
        if is_new and len(self.tables) < TABLES_LISTED:
            self.tables.append(reading)


class TablePreview(TableReading):
    rows: list[list[str]] = []  # in the order of `columns`, as the file has them: they may name people
    posts: list[Post] = []  # what those rows give
    problems: list[Problem] = []  # why others give none


class Preview(BaseModel):
    """How the first rows of each table in a file would be read."""

    tables: list[TablePreview] = []
    problems: list[Problem] = []  # with the file itself
