"""Runs a function over shards. Results keep the shards' order, so the thread count never changes them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self, TypeVar

from dragoman.errors import InputError

T = TypeVar("T")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """A pool of threads. A task must not wait for other tasks of its own pool."""

    def __init__(self, threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"The number of threads must be 1 or more, not {threads}.")
        self.threads = threads or available_cores()
        self._pool = ThreadPoolExecutor(self.threads, thread_name_prefix="dragoman")
        self._second_driver = ThreadPoolExecutor(1, thread_name_prefix="dragoman-driver")

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        return self._pool.submit(function, *arguments)

    def beside(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        """Start a job that hands tasks to this pool itself. Two such jobs fill each other's idle moments."""
        if self.threads > 1:
            return self._second_driver.submit(function, *arguments)
        done: Future[T] = Future()
        done.set_result(function(*arguments))
        return done

    def map(self, function: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
        return list(self.stream(function, *arguments))

    def stream(self, function: Callable[..., T], *arguments: Iterable[Any]) -> Iterator[T]:
        """Like `map`, but only a few tasks run ahead of the reader, which bounds memory."""
        pending: deque[Future[T]] = deque()
        for task in zip(*arguments, strict=True):
            pending.append(self.submit(function, *task))
            if len(pending) > 4 * self.threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        # After Ctrl-C or an error, nobody wants the results that are still on their way.
        for executor in (self._second_driver, self._pool):
            executor.shutdown(wait=failure is None, cancel_futures=True)
