"""Where a sweep's jobs run. Both kinds of pool hand out ordinary futures."""

import sys
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from joblib.externals import loky

from rsma_agents.experiments.workers import count_workers, settle

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


class LocalPool:
    """`crash` is what a future raises when a worker has died, whichever job killed it."""

    crash: type[Exception] = loky.BrokenProcessPool

    def __init__(self, n_jobs: int | None) -> None:
        self.size = count_workers(n_jobs)
        self._start()

    def _start(self) -> None:
        # The timeout lets workers end when their parent was killed.
        place = (Path.cwd(), tuple(sys.path))
        self._executor = loky.ProcessPoolExecutor(
            self.size, timeout=30, initializer=settle, initargs=place, env=_ONE_THREAD
        )

    def submit(self, *call: Any) -> Future[Any]:
        try:
            return self._executor.submit(*call)
        except self.crash:
            self._start()
            return self._executor.submit(*call)

    def close(self) -> None:
        self._executor.shutdown(kill_workers=True)


class ClusterPool:
    """Dask itself runs a job again when its worker is lost, and gives up on one that keeps killing workers."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ModuleNotFoundError as error:
            raise ImportError(
                "--scheduler needs Dask; in the rsma-gym folder, run: pip install '.[cluster]'"
            ) from error
        self.crash: type[Exception] = distributed.KilledWorker
        try:
            self._client = distributed.Client(address, timeout=10, set_as_default=False)
        except OSError as error:
            raise OSError(f"no Dask scheduler answers at {address}; start one with: dask scheduler") from error
        self._executor = self._client.get_executor(pure=False)
        if not self._client.nthreads():
            print(f"Waiting for workers; start some with: dask worker {address}", file=sys.stderr)

    @property
    def size(self) -> int:
        return max(sum(self._client.nthreads().values()), 1)

    def submit(self, *call: Any) -> Future[Any]:
        return self._executor.submit(*call)

    def close(self) -> None:
        self._client.close()


Pool = LocalPool | ClusterPool


def open_pool(scheduler: str | None, n_jobs: int | None) -> Pool:
    if scheduler is not None and n_jobs is not None:
        raise ValueError("--jobs counts local workers, and has no effect with --scheduler; leave one out")
    return LocalPool(n_jobs) if scheduler is None else ClusterPool(scheduler)
