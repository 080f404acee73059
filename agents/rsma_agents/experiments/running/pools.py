"""The processes that take parcels: this machine's, or a Dask cluster's. Both hand out ordinary futures."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from joblib.externals import loky

from rsma_agents.experiments.running.parcels import Parcel, deliver
from rsma_gym.core.checks import MissingExtraError
from rsma_gym.numerics import compiling

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_IDLE_SECONDS = 300  # after which a worker that is kept for the next experiment ends
_CONNECT_SECONDS = 10


class WorkerDiedError(ChildProcessError):
    """A worker process ended in the middle of a job, which need not be the job that ended it."""


class LocalPool:
    """Workers on this machine. They end when this process does, however that happens."""

    def __init__(self, size: int) -> None:
        self.size = size
        # Loky replaces a worker whose memory has grown, as by importing torch. That loses no work.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given", UserWarning)
        self._lifeline, self._held_end = multiprocessing.Pipe(duplex=False)
        news, self._news_end = multiprocessing.Pipe(duplex=False)
        threading.Thread(target=_pass_on_compiling, args=(news,), daemon=True).start()
        self._start()

    def _start(self) -> None:
        place = (Path.cwd(), tuple(sys.path), self._lifeline, self._news_end)
        self._executor = loky.ProcessPoolExecutor(
            self.size, timeout=_IDLE_SECONDS, initializer=_settle, initargs=place, env=_ONE_THREAD
        )

    def submit(self, parcel: Parcel) -> Future[Any]:
        """Hand a parcel to the workers, having replaced them if one has died."""
        try:
            return self._executor.submit(deliver, parcel)
        except loky.BrokenProcessPool:
            self._start()
            return self._executor.submit(deliver, parcel)

    def result(self, future: Future[Any]) -> Any:
        """Wait for a future's result."""
        try:
            return future.result()
        except loky.BrokenProcessPool as error:
            raise WorkerDiedError from error

    def close(self) -> None:
        """End the workers at once."""
        self._executor.shutdown(kill_workers=True)
        self._lifeline.close()
        self._held_end.close()
        self._news_end.close()


def _pass_on_compiling(news: Connection) -> None:
    """Tell this process's listeners whenever a worker starts to compile, until the pool is closed."""
    with news, suppress(EOFError, OSError):
        while True:
            news.recv_bytes()
            compiling.tell_listeners()


def _settle(folder: Path, path: tuple[str, ...], lifeline: Connection, news: Connection) -> None:
    os.chdir(folder)
    sys.path[:] = path
    sys.stdout = sys.stderr  # standard output is for the caller's results
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends the workers
    compiling.listeners.append(lambda: news.send_bytes(b""))
    threading.Thread(target=_end_with_parent, args=(lifeline,), daemon=True).start()


def _end_with_parent(lifeline: Connection) -> None:
    """End this worker when its parent ends. Nothing is ever sent, so the read returns only when the pipe closes."""
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    os._exit(1)


class ClusterPool:
    """The workers of a Dask cluster.

    Dask itself runs a job again when its worker is lost, and gives up on one that keeps killing workers.
    """

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ModuleNotFoundError as error:
            raise MissingExtraError(
                "--scheduler needs Dask; in the rsma-gym folder, run: pip install '.[cluster]'"
            ) from error
        self._address, self._killed = address, distributed.KilledWorker
        self._lost = (CancelledError, distributed.comm.CommClosedError)
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except OSError as error:
            raise OSError(f"no Dask scheduler answers at {address}; start one with: dask scheduler") from error
        self._executor = self._client.get_executor(pure=False)
        if not self._client.nthreads():
            command = f"dask worker {address} --nworkers=-1 --nthreads 1"
            print(f"Waiting for workers; start one for each core with: {command}", file=sys.stderr)

    @property
    def size(self) -> int:
        """The jobs that the cluster can run at once, which changes as workers come and go."""
        with self._connected():
            return max(sum(self._client.nthreads().values()), 1)

    def submit(self, parcel: Parcel) -> Future[Any]:
        """Hand a parcel to the scheduler."""
        with self._connected():
            return self._executor.submit(deliver, parcel)

    def result(self, future: Future[Any]) -> Any:
        """Wait for a future's result."""
        try:
            with self._connected():
                return future.result()
        except self._killed as error:
            raise WorkerDiedError from error

    def close(self) -> None:
        """Disconnect, and leave the cluster running. Dask's log is muted, since it prints a lost scheduler's error."""
        log = logging.getLogger("distributed.client")
        was_disabled, log.disabled = log.disabled, True
        try:
            self._client.close()
        finally:
            log.disabled = was_disabled

    @contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, self._lost):
                raise
            raise ConnectionError(
                f"the Dask scheduler at {self._address} was lost; finished runs are kept, so start it and try again"
            ) from error
