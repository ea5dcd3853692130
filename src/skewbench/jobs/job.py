"""Run a script as a job: `SCRIPT --NAME FILE... --output FILE --log FILE < TASK_JSON`."""

import argparse
import gc
import json
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Generic, NoReturn, TypeVar

from skewbench.artifact import CorruptFileError
from skewbench.bundle import list_source_files
from skewbench.jobs import failures
from skewbench.jobs.file_tracking import track_file_reads
from skewbench.jobs.progress import ProgressEvent
from skewbench.utils.errors import InputError, MethodFailure
from skewbench.utils.files import write_atomically

TaskT = TypeVar("TaskT")

EXIT_INFRASTRUCTURE_ERROR = 75
"""Exit status for errors outside the method, such as OSError or a corrupt input file."""
EXIT_KILLED = 128 + signal.SIGKILL
"""Exit status of a job that was killed or ran out of memory."""
ERROR_PREFIX = "Error: "
"""Prefix of the message of a job that exits with `EXIT_INFRASTRUCTURE_ERROR`."""
PLAN_TIME_ENV_VAR = "SKEWBENCH_PLANNED_AT"
"""Holds the latest `st_ctime_ns` of the source files that are hashed into the output names."""

_ARGUMENT_PARSER = argparse.ArgumentParser(argument_default=argparse.SUPPRESS, allow_abbrev=False)
for _name in (
    *("data", "splits", "test", "profile", "profiles", "earlier", "choices", "watch"),
    *("description", "scores", "variables", "census", "rmsep", "specification"),
    *("batch", "module", "script", "strict", "output", "log"),
):
    _ARGUMENT_PARSER.add_argument(f"--{_name}", nargs="*")

_list_source_files = cache(list_source_files)
# Exclude imported modules from garbage collection. Only once: a job's objects must be freed.
_freeze_imports = cache(gc.freeze)


class SourceChangedError(Exception):
    """A source file changed after it was hashed into the name of the job's output."""


@dataclass(frozen=True)
class Job(Generic[TaskT]):
    """The task and the command-line arguments of a running script."""

    task: TaskT
    arguments: dict[str, list[str]]
    output: Path = Path()
    """Temporary path to write to. It is renamed to the rule's output if the job succeeds."""
    start_time: float = field(default_factory=time.perf_counter)

    @classmethod
    def from_command_line(cls) -> "Job[Any]":
        arguments = vars(_ARGUMENT_PARSER.parse_args())
        return Job(json.loads(sys.stdin.read() or "{}"), arguments)

    def get_argument(self, name: str) -> str:
        (value,) = self.arguments[name]
        return value

    def get_argument_list(self, name: str) -> list[str]:
        return self.arguments.get(name, [])

    @property
    def elapsed_seconds(self) -> float:
        return time.perf_counter() - self.start_time

    def report_progress(self, fraction_done: float) -> None:
        for log in self.get_argument_list("log"):
            ProgressEvent(log, fraction_done, self.elapsed_seconds).emit()

    def check_sources_unchanged(self) -> None:
        """Raise `SourceChangedError` if a source file changed. Call just before publishing."""
        plan_time_ns = int(os.environ[PLAN_TIME_ENV_VAR])
        for file in (*self.get_argument_list("watch"), *_list_source_files()):
            if os.stat(file).st_ctime_ns > plan_time_ns:  # noqa: PTH116
                raise SourceChangedError(f"{file} was changed during the run. Run again.")


def run_job(main: Callable[[Job[Any]], None], *, store_failures: bool = False) -> None:
    """Run `main` with stdout and stderr redirected to the job's log.

    Parameters
    ----------
    main : callable
        Takes the `Job` and writes its result to `job.output`.
    store_failures : bool, default=False
        If true, a method's exception is recorded as the job's result, and the study continues.
    """
    _freeze_imports()
    job, stderr_fd = Job.from_command_line(), os.dup(2)
    log_fd = os.open(job.get_argument("log"), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
    os.dup2(log_fd, 1)
    os.dup2(log_fd, 2)
    os.close(log_fd)

    def exit_with_error(message: str) -> NoReturn:
        os.write(
            stderr_fd, f"{ERROR_PREFIX}{message[:4000]} (log: {job.get_argument('log')})\n".encode()
        )
        ProgressEvent(job.get_argument("log"), 1, 0).emit()
        sys.exit(EXIT_INFRASTRUCTURE_ERROR)

    job.report_progress(0)
    try:
        if store_failures:
            _run_main_storing_failure(main, job)
        else:
            for output in job.get_argument_list("output"):
                failures.mark_provisional(output, json.dumps([job.task, job.arguments]))
            _run_main(main, job)
    except CorruptFileError as error:
        error.path.unlink(missing_ok=True)
        exit_with_error(f"{error.path} was corrupt and has been deleted. Run again to rebuild it.")
    except MemoryError:
        traceback.print_exc()
        sys.exit(EXIT_KILLED)
    except Exception as error:
        with suppress(OSError):  # The disk may be full.
            traceback.print_exc()
        exit_with_error(_describe_error(error))
    finally:
        os.close(stderr_fd)


def _store_failure(
    output: str, log: str, failure: MethodFailure, *, is_permanent: bool = False
) -> None:
    failures.store_failure(output, failure, is_permanent=is_permanent)
    ProgressEvent(log, 1, 0).emit()


def store_crash(output: str, log: str, status: int) -> None:
    """Record the failure of a method whose process died before it could do so itself."""
    _store_failure(output, log, MethodFailure(where="", why=describe_exit_status(status), log=log))


def describe_exit_status(status: int) -> str:
    if status == EXIT_KILLED:
        return "Its process was killed. Did it run out of memory?"
    if status == 128 + signal.SIGALRM:
        return "It took longer than its `time_limit` on one split."
    if status - 128 in signal.valid_signals():
        return f"Its process crashed: {signal.strsignal(status - 128)}."
    return f"Its process ended with status {status}."


def _run_main(main: Callable[[Job[Any]], None], job: Job[Any]) -> None:
    if not job.get_argument_list("output"):  # The script publishes its own files.
        main(job)
    else:
        with write_atomically(job.get_argument("output")) as partial_path:
            main(replace(job, output=partial_path))
            job.check_sources_unchanged()
    job.report_progress(1)


def _run_main_storing_failure(main: Callable[[Job[Any]], None], job: Job[Any]) -> None:
    def run_with_tracking(job: Job[Any]) -> None:
        with track_file_reads(job.task["tracking"], job.get_argument_list("watch")):
            main(job)

    output, log = job.get_argument("output"), job.get_argument("log")
    failures.remove_output(output)
    upstream_record = failures.find_failure_record(
        [*job.get_argument_list("earlier"), *job.get_argument_list("choices")]
    )
    if upstream_record and upstream_record.failure:
        _store_failure(
            output, log, upstream_record.failure, is_permanent=upstream_record.is_permanent
        )
        return
    try:
        _run_main(run_with_tracking, job)
    except (CorruptFileError, SourceChangedError, OSError, MemoryError):
        raise
    except (Exception, SystemExit) as error:  # A method may call sys.exit.
        traceback.print_exc()
        job.check_sources_unchanged()
        failure = MethodFailure(
            where=getattr(error, "__notes__", [""])[-1], why=_describe_error(error), log=log
        )
        # skewbench, scikit-learn and imbalanced-learn reject the same data on every attempt.
        is_value_error = isinstance(error.__cause__ or error, ValueError)
        _store_failure(
            output, log, failure, is_permanent=is_value_error and not job.task["tracking"]
        )


def _describe_error(error: BaseException) -> str:
    has_user_message = isinstance(error, InputError | SourceChangedError)
    return str(error) if has_user_message else f"{type(error).__name__}: {error}"
