"""Spread the parts of a long list over a Dask cluster. Each worker predicts as usual."""

import logging
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any
from uuid import uuid4

from nearkin import __version__
from nearkin.api.model import Model
from nearkin.api.opening import load
from nearkin.core.addresses import is_address
from nearkin.core.errors import InputError
from nearkin.core.notices import Notice, collect_notices, progress, send
from nearkin.core.reading import Reading
from nearkin.core.settings import Listing
from nearkin.core.threads import usable_threads
from nearkin.data.restriction import Restriction
from nearkin.neighbours.restricted import restricted_model
from nearkin.tables.folders import FilePart
from nearkin.tables.read import PartList
from nearkin.tasks.prediction import Batch, Prediction

SECONDS_TO_CONNECT = 5  # a live scheduler answers at once, and a wrong address should fail soon
SECONDS_WITHOUT_WORKERS = 60  # long enough for Dask to restart one that died
_loading = Lock()


@dataclass(frozen=True)
class Order:
    """What a worker is sent with each part. Data scattered to workers would die with one."""

    model: Path
    listing: Listing = field(compare=False)
    threads: int
    run: str  # new each time, so that no worker reuses a model that has been replaced since
    restriction: Restriction | None = field(default=None, compare=False)  # added by the worker


@dataclass(frozen=True)
class Cluster:
    client: Any
    is_local: bool
    threads: int  # for each part; Dask itself runs a part on each of a worker's threads
    cleanup: ExitStack

    def lend(self, model: Model, output: Path | None) -> Path:
        """Save a model for as long as the job lasts, where the workers are likeliest to see it."""
        beside = None if self.is_local or output is None else output.resolve().parent
        folder = self.cleanup.enter_context(TemporaryDirectory(prefix=".nearkin-", dir=beside))
        path = Path(folder, "model.nearkin")
        model.save(path)
        return path

    def predict_parts(
        self,
        model: Path,
        parts: Sequence[FilePart],
        listing: Listing,
        reading: Reading,
        restriction: Restriction | None = None,
    ) -> Iterator[Batch]:
        """The parts' batches in order. Only a few parts are ever ahead of the reader."""
        if is_address(parts[0].name):
            raise InputError("--scheduler spreads files, not a database's rows. Leave it out.")
        order = Order(model.resolve(), listing, self.threads, uuid4().hex)
        full = [replace(part, name=str(Path(part).expanduser().resolve())) for part in parts]
        # One part may need the others to settle a decimal mark. As a task's result, the list
        # travels to each worker once, and is made again if all that hold it die.
        listed = self.client.submit(partial(PartList, full, reading), pure=False)
        shared = self.client.submit(partial(copy, restriction), pure=False)  # it travels likewise
        waiting, running = deque(enumerate(parts)), deque[Any]()
        with progress("Predicting parts", len(parts)) as advance:
            while waiting or running:
                # Two for each thread, so that none waits for the reader.
                ahead = 2 * max(1, sum(self.client.nthreads().values()))
                while waiting and len(running) < ahead:
                    index, part = waiting.popleft()
                    future = self.client.submit(
                        _predict_part, order, shared, listed, index, pure=False
                    )
                    running.append((part, future))
                part, future = running.popleft()
                batches, notices = _outcome(self.client, future)
                for notice in notices:
                    send(notice)
                yield from (replace(batch, name=part.name) for batch in batches)
                advance(1)


@contextmanager
def connect(address: str, threads: int | None = None) -> Iterator[Cluster]:
    """The cluster whose scheduler is at that address, or for "local" a new one on loopback."""
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise InputError("--scheduler needs Dask. Install nearkin's `cluster` extra.") from None
    is_local, workers = address == "local", usable_threads(threads)
    with ExitStack() as stack:
        scheduler: Any = address
        if is_local:
            cluster = LocalCluster(
                host="127.0.0.1",
                n_workers=workers,
                threads_per_worker=1,
                memory_limit=0,
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # else port 8787 listens
                silence_logs=logging.CRITICAL,
            )
            scheduler, threads = stack.enter_context(cluster), 1
        try:
            client = Client(scheduler, timeout=SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address} ({error}). "
                "Start one with `dask scheduler`, or pass --scheduler local."
            ) from None
        stack.callback(client.close)
        if not is_local:
            _check_versions(client)
        yield Cluster(client, is_local, threads or 1, stack)


def _check_versions(client: Any) -> None:
    """The scheduler unpickles our tasks too, so it needs this release as much as the workers do."""
    machines = {"The scheduler": client.sync(client.scheduler.versions, packages=["nearkin"])}
    question = {"op": "versions", "packages": ["nearkin"]}
    for address in client.nthreads():
        # One at a time, since `get_versions` waits for ever if any worker has stalled.
        with suppress(OSError):
            ask = partial(client.scheduler.broadcast, msg=question, workers=[address])
            answers = client.sync(ask, callback_timeout=SECONDS_TO_CONNECT)
            machines |= {f"The worker at {worker}": own for worker, own in answers.items()}
    for machine, own in machines.items():
        if (version := own["packages"].get("nearkin")) != __version__:
            has = f"has nearkin {version}" if version else "lacks nearkin"
            raise InputError(f"{machine} {has}. Install nearkin {__version__} on every machine.")


def _outcome(client: Any, future: Any) -> tuple[list[Batch], list[Notice]]:
    from distributed import KilledWorker

    last_seen = time.monotonic()
    while True:
        try:
            return future.result(timeout=5)
        except TimeoutError:
            if client.nthreads():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > SECONDS_WITHOUT_WORKERS:
                raise OSError(
                    "The scheduler has no workers. Start some with `dask worker`"
                ) from None
        except KilledWorker:
            raise OSError("A part killed every worker that tried it. Try smaller parts") from None
        except CancelledError:
            raise OSError("The connection to the scheduler was lost") from None


def _predict_part(
    order: Order, restriction: Restriction | None, listed: PartList, index: int
) -> tuple[list[Batch], list[Notice]]:
    part = listed.parts[index]
    for path in (order.model, Path(part)):
        if not path.exists():
            raise InputError(
                f"A worker cannot see {path}. Keep the parts, and a model saved with "
                "`nearkin fit`, in a folder that has the same path on every machine."
            )
    with collect_notices(silent=True) as notices:
        with _loading:  # a worker's threads share one copy
            job = _job(replace(order, restriction=restriction))
        tables = (table for table in listed.batches(part) if len(table))
        return list(job.predict(tables, listed.reading)), notices


@lru_cache(maxsize=1)
def _job(order: Order) -> Prediction:
    model = load(order.model, threads=order.threads).core
    return Prediction(restricted_model(model, order.restriction), order.listing)
