"""Time as the product reads it: Beijing time unless stated, whatever the machine's zone."""

from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from typing import Annotated

from pydantic import AfterValidator

BEIJING = timezone(timedelta(hours=8))

Clock = Callable[[], datetime]


def now() -> datetime:
    return datetime.now(BEIJING)


def in_beijing(moment: datetime) -> datetime:
    """The same instant at +08:00. A time without an offset already is Beijing time."""
    return moment.replace(tzinfo=BEIJING) if moment.tzinfo is None else moment.astimezone(BEIJING)


def floor_time(moment: datetime, step: timedelta) -> datetime:
    """The start of the `step`-long bucket that holds `moment`. Days start at midnight in Beijing."""
    return in_beijing(moment - (moment - datetime(1970, 1, 1, tzinfo=BEIJING)) % step)


Moment = Annotated[datetime, AfterValidator(in_beijing)]
