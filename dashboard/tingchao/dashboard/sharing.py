"""Answers that viewers share, so that twenty of them cost the store little more than one."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Final, TypeVar, cast

Answer = TypeVar("Answer")

_SHORTEST_LIFE: Final = 0.5
_LONGEST_LIFE: Final = 60.0
_MOST_KEPT: Final = 256


@dataclass(slots=True)
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    answer: Any = None
    took: float = 0.0
    fresh_until: float = float("-inf")
    usable_until: float = float("-inf")


class SharedAnswers:
    def __init__(self, timer: Callable[[], float] = time.monotonic) -> None:
        self._timer = timer
        self._lock = threading.Lock()
        self._slots: OrderedDict[Hashable, _Slot] = OrderedDict()

    def get(self, question: Hashable, compute: Callable[[], Answer], patience: float = 0) -> Answer:
        """Reuse an answer for `patience` times as long as it took, so that a slow one is asked less often.

        One thread computes at a time. The others take the last answer meanwhile, or wait for the first.
        """
        slot = self._slot(question)
        if slot.lock.acquire(blocking=self._timer() >= slot.usable_until):
            try:
                if (began := self._timer()) >= slot.fresh_until:
                    slot.answer = compute()
                    ended = self._timer()
                    # The quicker of the last two, so that a cold start or a hiccup does not freeze a page.
                    cost, slot.took = min(slot.took, ended - began), ended - began
                    life = min(max(patience * cost, _SHORTEST_LIFE), _LONGEST_LIFE)
                    slot.fresh_until, slot.usable_until = ended + life, ended + life + _LONGEST_LIFE
            finally:
                slot.lock.release()
        return cast(Answer, slot.answer)

    def forget(self) -> None:
        with self._lock:
            self._slots.clear()

    def _slot(self, question: Hashable) -> _Slot:
        with self._lock:
            slot = self._slots.pop(question, None) or _Slot()
            self._slots[question] = slot
            if len(self._slots) > _MOST_KEPT:
                self._slots.popitem(last=False)
            return slot
