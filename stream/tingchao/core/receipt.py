"""What became of each row of an import."""

from typing import Final

from pydantic import BaseModel, computed_field

PROBLEMS_LISTED: Final = 1000


class Problem(BaseModel):
    """Why a row, or a whole file, was set aside. Never holds the row: it may name people."""

    file: str
    line: int | None = None  # None where the whole file is meant
    reason: str


class Receipt(BaseModel):
    accepted: int = 0
    duplicates: int = 0
    rejected: int = 0
    skipped: int = 0  # rows that are not posts: profiles, repeated headers
    problems: list[Problem] = []  # the first `PROBLEMS_LISTED`

    @computed_field  # type: ignore[prop-decorator]
    @property
    def read(self) -> int:
        return self.accepted + self.duplicates + self.rejected + self.skipped

    def reject(self, problem: Problem) -> None:
        self.rejected += 1
        if len(self.problems) < PROBLEMS_LISTED:
            self.problems.append(problem)
