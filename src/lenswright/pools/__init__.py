"""Where independent tasks run: on this machine's threads, or on a Dask cluster's workers."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from lenswright.compiled import available_threads
from lenswright.errors import ClusterError

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_BYTES_UNDER_WAY = 256e6


class Pool:
    """Runs `task(shared, item)` for each item, and gives the results in the items' order.

    For a cluster, a task must be a module's function, all must pickle, and `shared` must not
    change: it is sent once, for as long as the same object is given.
    """

    def __init__(self, executor: Executor, width: int) -> None:
        self.executor = executor
        self.width = width  # how many tasks run at once

    def stream(
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        """With only a few items under way at once, so that memory stays level."""
        waiting, held = deque[tuple[Future[Any], int]](), 0
        for item in items:
            waiting.append(self._submit(task, shared, item))
            held += waiting[-1][1]
            while len(waiting) > 2 * self.width or held > _MOST_BYTES_UNDER_WAY:
                future, size = waiting.popleft()
                held -= size
                yield self._result(future)
        while waiting:
            yield self._result(waiting.popleft()[0])

    def gather(
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> list[Result]:
        """For small items that take milliseconds each."""
        each = map if self.width == 1 else self.executor.map
        return list(each(partial(task, shared), items))

    def on_each_worker(self, task: Callable[[Shared], Result], shared: Shared) -> Sequence[Result]:
        """Once in every other process that runs tasks."""
        return ()

    def _submit(
        self, task: Callable[[Shared, Item], Any], shared: Shared, item: Item
    ) -> tuple[Future[Any], int]:
        """The future, and the bytes that were sent for it."""
        return self.executor.submit(task, shared, item), 0

    def _result(self, future: Future[Any]) -> Any:
        return future.result()


@contextmanager
def open_pool(threads: int | None = None, scheduler: str | None = None) -> Iterator[Pool]:
    """The workers of the Dask scheduler at this address, or else threads: by default one a core."""
    if scheduler is not None:
        try:
            from lenswright.pools.cluster import connected
        except ModuleNotFoundError as error:
            raise ClusterError(
                f"A scheduler needs Dask, and {error.name} is not installed. Install the extra: "
                'pip install "lenswright[cluster]"'
            ) from None
        with connected(scheduler) as pool:
            yield pool
        return
    threads = threads or available_threads()
    executor = ThreadPoolExecutor(threads)
    try:
        yield Pool(executor, threads)
    finally:
        executor.shutdown(cancel_futures=True)
