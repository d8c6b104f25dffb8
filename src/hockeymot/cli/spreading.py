"""One piece of work for each input: in this process, in several, or on a Ray cluster."""

import io
import logging
import multiprocessing
import os
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager, redirect_stderr
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tqdm import tqdm

from hockeymot.cli.console import set_up_console
from hockeymot.errors import InputError
from hockeymot.settings import Count

log = logging.getLogger(__name__)

Result = TypeVar("Result")
_ANSWER_WITHIN_S, _WATCH_EVERY_S = 10, 0.2


@dataclass(frozen=True)
class Spread:
    """configs/pixels.yaml explains each."""

    jobs: Count | None
    cluster: str | None

    @property
    def in_this_process(self) -> bool:
        return not self.cluster and self.jobs in (None, 1)


class Fault(NamedTuple):
    message: str


class Workers(NamedTuple):
    """A joblib back end, how many inputs it takes at once, and what it raises when one dies."""

    backend: Any
    at_once: int
    death: type[Exception]


@contextmanager
def open_workers(spread: Spread) -> Iterator[Workers | None]:
    if spread.in_this_process:
        yield None
    elif spread.cluster:
        with _cluster(spread.cluster, spread.jobs) as workers:
            yield workers
    else:
        from concurrent.futures.process import BrokenProcessPool

        yield Workers("loky", spread.jobs or 1, BrokenProcessPool)


@contextmanager
def _cluster(address: str, jobs: int | None) -> Iterator[Workers]:
    host, _, port = address.rpartition(":")
    if address != "auto" and not (host and port.isdecimal() and int(port) < 2**16):
        raise InputError(f"cluster={address}: give a running Ray cluster's HOST:PORT, or auto")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
        from ray.util.joblib.ray_backend import RayBackend
    except ImportError as error:
        raise InputError('cluster= needs Ray: pip install ".[cluster]"') from error

    class Backend(RayBackend):
        # Off in the class that it inherits from, whose pool of local processes it replaces.
        supports_return_generator = True

    try:
        if address != "auto":  # Ray itself would try for many minutes
            socket.create_connection((host.strip("[]"), int(port)), _ANSWER_WITHIN_S).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"cluster={address}: {' '.join(str(error).split())}") from error
    try:
        if (cores := int(ray.cluster_resources().get("CPU", 0))) < 2:
            raise InputError(f"cluster={address} has {cores} CPU(s), and joblib needs two")
        # A worker that reserves no core, as by default, may land on a node that has none free.
        backend = Backend(ray_remote_args={"num_cpus": 1})
        yield Workers(backend, min(jobs or cores, cores), ray.exceptions.RayError)
    finally:
        ray.shutdown()


def run_each(
    work: Callable[[Path], Result], paths: Sequence[Path], workers: Workers | None
) -> Iterator[tuple[Path, Result | Fault]]:
    """Each input's result as it ends. No fault of one input stops the others."""
    if workers is None:
        yield from ((path, _guarded(work, path)) for path in paths)
        return
    from joblib import Parallel, delayed

    task, groups = delayed(partial(_in_worker, work, Path.cwd())), [list(paths)]
    while groups:
        if not (group := groups.pop()):
            continue
        left, width = dict.fromkeys(group), min(workers.at_once, len(group))
        ahead = 1 if width == 1 else 2 * width
        parallel = Parallel(
            max(width, 2),  # with one, joblib would work in this process
            workers.backend,
            return_as="generator_unordered",
            pre_dispatch=ahead,
            batch_size=1,
            initializer=_prepare_worker,
        )
        try:
            for path, result, said in parallel(map(task, group)):
                del left[path]
                sys.stderr.write(said)
                yield path, result
        except workers.death as error:
            # That ends the whole pool. Halving the inputs that were under way finds the cause.
            if len(group) == 1:
                log.error("%s: %s", group[0], error)
                yield group[0], Fault(f"{group[0]}: its process died, perhaps for lack of memory")
                continue
            log.info("A worker died, so its pool's inputs are tried again, fewer at a time.")
            suspects = list(left)[:ahead]
            half = len(suspects) // 2
            groups += [list(left)[ahead:], suspects[half:], suspects[:half]]


def _guarded(work: Callable[[Path], Result], path: Path) -> Result | Fault:
    try:
        return work(path)
    except (InputError, OSError) as error:
        return Fault(str(error))
    except Exception as error:  # ours, or in a user's own tracker, so show where
        log.error("%s: %s", path, traceback.format_exc().rstrip())
        return Fault(f"{path}: unexpected {error!r}")


def _in_worker(
    work: Callable[[Path], Result], home: Path, path: Path
) -> tuple[Path, Result | Fault, str]:
    """The input's log comes back in one piece, and progress bars are left out of it."""
    with redirect_stderr(said := io.StringIO()):
        set_up_console()
    with redirect_stderr(io.StringIO()), chdir(home):
        return path, _guarded(work, path), said.getvalue()


def _prepare_worker() -> None:
    os.environ["OPENCV_FOR_THREADS_NUM"] = "1"  # the networks use one thread each already
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a stopped worker leaks
    if parent := multiprocessing.parent_process():  # Ray's workers have none, and Ray ends them
        threading.Thread(target=_end_with, args=[parent.pid], daemon=True).start()


def _end_with(parent_pid: int) -> None:
    """A killed run's workers would else go on writing files that it no longer holds."""
    while os.getppid() == parent_pid:
        time.sleep(_WATCH_EVERY_S)
    os._exit(1)
