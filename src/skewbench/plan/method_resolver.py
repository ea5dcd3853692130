"""Resolve methods and metrics in a worker, so that Snakemake's process never imports user code.

If an import crashes, exits or hangs, the method is planned without validation and fails in its
jobs instead.
"""

import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from skewbench.config.methods import list_step_names, list_step_targets, resolve_method
from skewbench.config.schema import Config
from skewbench.metrics.base import MetricSpec
from skewbench.pipeline.specs import MethodSpec
from skewbench.plan.stages import is_trusted_target
from skewbench.third_party.targets import get_user_file
from skewbench.utils.errors import InputError
from skewbench.utils.processes import open_process_group

_POLL_INTERVAL_SECONDS = 0.05
_STARTUP_TIMEOUT_SECONDS = 5


class MethodResolver(ExitStack):
    """A context manager whose worker process starts on first use and restarts after a crash."""

    def __init__(self) -> None:
        super().__init__()
        self.unimportable_steps: set[str] = set()
        self._worker: tuple[multiprocessing.process.BaseProcess, Connection] | None = None

    def resolve(
        self,
        entry: Config,
        metric: MetricSpec,
        overrides: Config,
        time_limit: float | None,
        *,
        has_sample_weights: bool = False,
    ) -> MethodSpec:
        """Call `resolve_method`, allowing imports `time_limit` seconds (None for no timeout)."""
        targets = list_step_targets(entry)
        if "conda" in entry or all(map(is_trusted_target, targets)):
            return resolve_method(entry, metric, overrides, has_sample_weights=has_sample_weights)
        request = partial(_try_resolve_method, entry, metric, overrides, has_sample_weights)
        result = self._call_in_worker(request, time_limit)
        if isinstance(result, InputError):
            raise result
        if result is None:
            self.unimportable_steps.update(
                name
                for name in list_step_names(entry)
                if not all(map(is_trusted_target, list_step_targets({"steps": [name]})))
            )
            return resolve_method(entry, metric, overrides, can_import=False)
        return result

    def call_metric_code(self, target: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """Return `function(*arguments)`, which imports the metric function `target`."""
        response = self._call_in_worker(partial(_call_and_wrap, function, *arguments), None)
        if isinstance(response, InputError):
            raise response
        if response is None:
            raise InputError(f"the metric {target} crashed its process.")
        return response[0]

    def _call_in_worker(self, request: Callable[[], Any], time_limit: float | None) -> Any:
        """Return the worker's response, or None if the import failed, crashed or timed out."""
        process, connection = self._worker = self._worker or self._start_worker()
        deadline = time.monotonic() + _STARTUP_TIMEOUT_SECONDS + (time_limit or float("inf"))
        with suppress(EOFError, OSError):
            connection.send(request)
            # A child of a dead worker can keep the connection open.
            while process.is_alive() and time.monotonic() < deadline:
                if connection.poll(_POLL_INTERVAL_SECONDS):
                    return connection.recv()
        self.close()
        self._worker = None
        return None

    def _start_worker(self) -> tuple[multiprocessing.process.BaseProcess, Connection]:
        connection, worker_connection = multiprocessing.Pipe()
        self.enter_context(connection)
        group_leader = self.enter_context(open_process_group())
        assert group_leader.stdin
        with worker_connection:
            process: multiprocessing.process.BaseProcess
            if sys.platform == "linux":
                arguments = (worker_connection, group_leader.pid, [group_leader.stdin.fileno()])
                process = multiprocessing.get_context("fork").Process(
                    None, _serve_requests, args=arguments
                )
            else:
                arguments = (worker_connection, group_leader.pid, [])
                process = multiprocessing.get_context("spawn").Process(
                    None, _serve_requests, args=arguments
                )
            process.start()
        self.callback(process.join)
        self.callback(process.kill)
        return process, connection


def _serve_requests(
    connection: Connection, process_group: int, inherited_descriptors: list[int]
) -> None:
    os.setpgid(0, process_group)
    for descriptor in inherited_descriptors:
        os.close(descriptor)
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    while True:
        connection.send(connection.recv()())


def _try_resolve_method(
    entry: Config, metric: MetricSpec, overrides: Config, has_sample_weights: bool
) -> MethodSpec | InputError | None:
    try:
        return resolve_method(entry, metric, overrides, has_sample_weights=has_sample_weights)
    except InputError as error:
        return error if _is_config_error(error, entry) else None


def _call_and_wrap(function: Callable[..., Any], *arguments: Any) -> tuple[Any] | InputError:
    """Return the result in a tuple, so that None differs from the response to a crash."""
    try:
        return (function(*arguments),)
    except InputError as error:
        return error


def _is_config_error(error: InputError, entry: Config) -> bool:
    """Return False if importing the method's code raised, except for a misspelled package name."""
    if isinstance(error.__cause__, ModuleNotFoundError):
        targets = (name for name in list_step_names(entry) if not get_user_file(name))
        module_prefix = f"{error.__cause__.name}."
        return any(target.replace(":", ".").startswith(module_prefix) for target in targets)
    return error.__cause__ is None
