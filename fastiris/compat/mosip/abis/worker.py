"""The loop of the ABIS. Records are fetched as their requests arrive, and the requests are served in order."""

import json
import logging
import time
import traceback
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from itertools import islice, takewhile
from typing import NamedTuple

from fastiris.audit import timestamp
from fastiris.codes.registry import encoder_of
from fastiris.codes.template import Template
from fastiris.compat.mosip.abis.broker import PREFETCH, BrokerError, BrokerRefusal, Connection, Delivery
from fastiris.compat.mosip.abis.config import Config
from fastiris.compat.mosip.abis.data_share import DataShare
from fastiris.compat.mosip.abis.failures import Reason, RequestError
from fastiris.compat.mosip.abis.messages import FURTHER_KEYS, Request, answer_to, read_request
from fastiris.compat.mosip.abis.operations import Job, Operations, batch_length
from fastiris.compat.mosip.abis.people import templates_in
from fastiris.errors import FastIrisError, IncompatibleError, InputError
from fastiris.pipeline import ExtractionOptions
from fastiris.service.log import logger
from fastiris.threads import get_num_threads

LARGEST_BATCH = PREFETCH // 2
WAITING_THREADS = 4  # beyond one for each core, since a fetch mostly waits
GATHER_S = 0.5  # how long requests that are ready wait for the records of those behind them
POLL_S = 0.1
RETRY_S = 1


class _Waiting(NamedTuple):
    """A request that has not been answered, with the eyes to come from its URL if it needs them."""

    delivery: Delivery
    request: Request
    eyes: Future[list[Template] | RequestError] | None

    @property
    def is_ready(self) -> bool:
        return self.eyes is None or self.eyes.done()


def _log(**fields: str) -> None:
    logger.info(json.dumps({"time": timestamp(), **fields}))


def _log_answer(job: Job) -> None:
    """An unknown operation is the sender's text, and is not logged."""
    operation = job.request.operation if job.request.operation in FURTHER_KEYS else "other"
    fields = {"request": operation, "request_id": job.request.request_id[:64]}
    if isinstance(job.result, RequestError):
        _log(**fields, outcome=job.result.reason.name.lower(), detail=str(job.result))
    else:
        _log(**fields, outcome="ok")


def _fault(reason: Reason, error: Exception) -> RequestError:
    """For an error that nothing foresaw. Its own message could quote anything, so only its place is given."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return RequestError(reason, f"{type(error).__name__} in {place.name}, {place.filename}:{place.lineno}")


class Worker:
    """Serves the queue until `stop` is called, through any number of connections."""

    def __init__(self, config: Config, operations: Operations, options: ExtractionOptions) -> None:
        encoder_of(options.scheme)  # without one, every record would look faulty
        self._config = config
        self._operations = operations
        self._options = options
        self._data_share = DataShare(config)
        self._threads = ThreadPoolExecutor(get_num_threads() + WAITING_THREADS, "fastiris-fetch")
        self._waiting: deque[_Waiting] = deque()
        self._last_fault: str | None = None
        self._is_stopping = False

    def stop(self) -> None:
        """Make `run` return once the present batch is answered. A signal handler may call it."""
        self._is_stopping = True

    def run(self) -> None:
        """A refusal at the first connection is raised, since it shows a wrong configuration. Others are waited out."""
        logging.getLogger("stomp.py").setLevel(logging.CRITICAL)  # it would repeat each failed attempt
        has_connected = False
        with self._threads:
            while not self._is_stopping:
                try:
                    with closing(Connection(self._config)) as connection:
                        connection.open()
                        has_connected = True
                        self._serve(connection)
                except BrokerError as error:
                    if isinstance(error, BrokerRefusal) and not has_connected:
                        raise
                    self._pause_for(error)
                finally:
                    self._drop_waiting()

    def _pause_for(self, error: Exception) -> None:
        if str(error) != self._last_fault:
            _log(fault=f"{error}; trying again")
        self._last_fault = str(error)
        time.sleep(RETRY_S)

    def _drop_waiting(self) -> None:
        """The broker delivers them again."""
        for waiting in self._waiting:
            if waiting.eyes is not None:
                waiting.eyes.cancel()
        self._waiting.clear()

    def _serve(self, connection: Connection) -> None:
        self._last_fault = None
        _log(event="connected", queue=self._config.broker.request_queue)
        while not self._is_stopping:
            self._receive(connection, 0 if self._waiting else POLL_S)
            batch = self._next_batch()
            if not batch:
                continue
            self._receive(connection, 0)  # so that their records are fetched meanwhile
            jobs = [Job(waiting.request, waiting.eyes.result() if waiting.eyes else None) for waiting in batch]
            try:
                self._give_results(jobs, pending_count=len(self._waiting) - len(jobs))
            except (FastIrisError, OSError) as error:  # of the gallery or the disk, so the requests stay in the queue
                self._pause_for(error)
            else:
                self._answer(connection, jobs)

    def _receive(self, connection: Connection, timeout_s: float) -> None:
        for delivery in connection.receive(timeout_s):
            request = read_request(delivery.body)
            eyes = self._threads.submit(self._eyes_at, request.url) if request.needs_record else None
            self._waiting.append(_Waiting(delivery, request, eyes))

    def _eyes_at(self, url: str) -> list[Template] | RequestError:
        try:
            return templates_in(self._data_share.record_at(url), self._options)
        except RequestError as error:
            return RequestError(error.reason, str(error))  # without its traceback, which holds the record
        except Exception as error:
            return _fault(Reason.UNEXPECTED_ERROR, error)

    def _next_batch(self) -> list[_Waiting]:
        """The first requests, as far as they are ready and can be served together."""
        length = batch_length(waiting.request for waiting in islice(self._waiting, LARGEST_BATCH))
        first = list(islice(self._waiting, length))
        wait([waiting.eyes for waiting in first if waiting.eyes is not None], GATHER_S)
        return list(takewhile(lambda waiting: waiting.is_ready, first))

    def _give_results(self, jobs: list[Job], pending_count: int) -> None:
        """If a batch fails for any cause but the gallery's, each job is tried alone, so that a fault stays its own."""
        try:
            self._operations.serve(jobs, pending_count)
        except Exception as error:
            is_about_the_request = isinstance(error, InputError | IncompatibleError)
            if isinstance(error, FastIrisError | OSError) and not is_about_the_request:
                raise
            if len(jobs) == 1:
                jobs[0].result = _fault(Reason.INTERNAL_ERROR, error)
            else:
                for job in jobs:
                    self._give_results([job], pending_count)

    def _answer(self, connection: Connection, jobs: list[Job]) -> None:
        answers = []
        for job in jobs:
            assert job.result is not None
            answers.append((self._waiting.popleft().delivery, answer_to(job.request, job.result)))
        connection.answer(answers)
        self._last_fault = None
        for job in jobs:
            _log_answer(job)
