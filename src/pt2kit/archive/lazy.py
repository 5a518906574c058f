"""Lazy values that threads can share."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Lazy(Generic[T]):
    """Computes on the first call. All callers get the same object."""

    def __init__(self, compute: Callable[[], T]) -> None:
        self._compute = compute
        self._lock = threading.Lock()
        self._result: list[T] = []

    def __call__(self) -> T:
        with self._lock:
            if not self._result:
                self._result.append(self._compute())
        return self._result[0]
