"""Lazy values that threads can share."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class lazy(Generic[T]):
    """Like `cached_property`, but computed once: all threads get the same object."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> T:
        known: dict[str, T] = vars(instance)
        with vars(instance).setdefault("_lock", threading.RLock()):
            if (name := self._compute.__name__) not in known:
                known[name] = self._compute(instance)
        return known[name]
