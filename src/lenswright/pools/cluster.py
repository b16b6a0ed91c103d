"""A pool on the workers of a Dask scheduler.

Tasks travel as pickles of our own. Dask would walk through every list and dataclass in them, and
may hand arrays over read-only, for which Numba would compile each kernel again.
"""

import asyncio
import pickle
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import count
from pkgutil import resolve_name
from typing import Any

from distributed import Client, KilledWorker, Security
from distributed.comm import connect

from lenswright import __version__
from lenswright.errors import ClusterError
from lenswright.pools import Item, Pool, Result, Shared

_CONNECT_SECONDS = 4
_PATIENCE_SECONDS = 60  # without any worker: long enough for one to restart
_POLL_SECONDS = 1.0
_VERSION = "lenswright:__version__"


@contextmanager
def connected(address: str) -> Iterator["Cluster"]:
    # Scattered data would die with its worker, so ours go through the scheduler on purpose.
    warnings.filterwarnings("ignore", "Sending large graph")
    try:
        with ThreadPoolExecutor(1) as thread:  # in a notebook, ours has an event loop already
            thread.submit(asyncio.run, _knock(address)).result()
        client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # what another kind of server answers can raise anything
        raise ClusterError(
            f"No Dask scheduler answers at '{address}'. Give the address that `dask scheduler` "
            "prints, such as tcp://HOST:8786."
        ) from error
    try:
        yield Cluster(client, address)
    finally:
        client.close()  # the scheduler then drops what is left of our tasks


async def _knock(address: str) -> None:
    """A client would wait for ever on a port that is open but silent."""
    async with asyncio.timeout(_CONNECT_SECONDS):
        (await connect(address, **Security().get_connection_args("client"))).abort()


class Cluster(Pool):
    """Dask runs a lost worker's tasks again elsewhere. The width follows the workers."""

    def __init__(self, client: Any, address: str) -> None:
        super().__init__(client.get_executor(pure=False, allow_other_workers=True), 1)
        self._client, self._address = client, address
        self._shared: tuple[object, Any] | None = None
        self._turns = count()
        if not self._count_threads():
            raise ClusterError(
                f"The scheduler at {address} has no workers. Start some: dask worker {address}"
            )
        with self._explained():
            versions = client.run(resolve_name, _VERSION, on_error="return")
        for worker, found in versions.items():
            if not isinstance(found, OSError):  # that one has just died
                _check_version(f"The worker at {worker}", found, __version__)
        try:
            client.run_on_scheduler(resolve_name, _VERSION)
        except ImportError as error:
            _check_version(f"The scheduler at {address}", error, __version__)

    def gather(
        self, task: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> list[Result]:
        """A task costs Dask milliseconds, so each thread gets one, with every n-th item."""
        results: list[Any] = list(items)
        step, each = min(self.width, len(results)), partial(_each, task)
        futures = [self._submit(each, shared, results[k::step])[0] for k in range(step)]
        for k, future in enumerate(futures):
            results[k::step] = self._result(future)
        return results

    def on_each_worker(self, task: Callable[[Shared], Result], shared: Shared) -> Sequence[Result]:
        futures = [self._send(worker, shared, _pickled((task,))) for worker in set(self._threads)]
        return [self._result(future) for future in futures]

    def _submit(
        self, task: Callable[[Shared, Item], Any], shared: Shared, item: Item
    ) -> tuple[Future[Any], int]:
        if time.monotonic() - self._counted > _POLL_SECONDS:
            self._count_threads()
        # Left alone, Dask would put every task on the one worker that holds what they share.
        worker, call = self._threads[next(self._turns) % self.width], _pickled((task, item))
        return self._send(worker, shared, call), len(call)

    def _send(self, worker: str, shared: object, call: bytes) -> Future[Any]:
        """To this worker, unless it is lost or another is idle."""
        submit: Callable[..., Future[Any]] = self.executor.submit
        with self._explained():
            return submit(_call, __version__, self._share(shared), call, workers=[worker])

    def _share(self, shared: object) -> Any:
        """As a task's result, which the scheduler can make again when its worker is lost."""
        if not self._shared or self._shared[0] is not shared:
            self._shared = shared, self._client.submit(bytes, _pickled(shared), pure=False)
        return self._shared[1]

    def _result(self, future: Future[Any]) -> Any:
        staffed = time.monotonic()
        while not (future.done() or wait([future], _POLL_SECONDS).done):
            if self._count_threads():
                staffed = time.monotonic()
            elif time.monotonic() - staffed > _PATIENCE_SECONDS:
                raise ClusterError(f"The scheduler at {self._address} has lost all its workers.")
        with self._explained():
            return pickle.loads(future.result())

    def _count_threads(self) -> int:
        with self._explained():
            workers: dict[str, int] = self._client.nthreads()
        self._counted = time.monotonic()
        if workers:
            threads = sorted((k, worker) for worker, n in workers.items() for k in range(n))
            self._threads, self.width = [worker for _, worker in threads], len(threads)
        return sum(workers.values())

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker:
            raise ClusterError(
                "One task has ended several workers in turn. Give each worker more memory, with "
                "`dask worker --memory-limit`."
            ) from None
        except Exception as error:
            if isinstance(error, OSError | CancelledError) or self._client.status != "running":
                raise ClusterError(f"Lost the scheduler at {self._address}.") from error
            raise


def _check_version(who: str, found: object, needed: str) -> None:
    if found != needed:
        has = f"runs Lenswright {found}" if isinstance(found, str) else "lacks Lenswright"
        raise ClusterError(f"{who} {has}. Install {needed} there, as here, and start it again.")


def _pickled(value: object) -> bytes:
    return pickle.dumps(value, protocol=4)  # 5 would keep an array read-only


_opened = lru_cache(maxsize=2)(pickle.loads)


def _call(version: str, shared: bytes, call: bytes) -> bytes:
    _check_version("A worker that has just joined", __version__, version)
    task, *arguments = pickle.loads(call)
    return _pickled(task(_opened(shared), *arguments))


def _each(
    task: Callable[[Shared, Item], Result], shared: Shared, items: list[Item]
) -> list[Result]:
    return [task(shared, item) for item in items]
