"""Log a run's expected duration, and then its remaining time at regular intervals."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

from skewbench.execution.eta_estimator import EtaEstimator, format_approximate_duration
from skewbench.jobs.progress import ProgressEvent

EXPECTED_TIME_PREFIX = "Expected time: "
TIME_LEFT_PATTERN = re.compile(r"Time left: (.+) \((\d+)% done\)")
ETA_INTERVAL_ENV_VAR = "SKEWBENCH_TIME_LEFT_EVERY"
"""Environment variable that sets the seconds between two "Time left" messages."""
_DEFAULT_REPORT_INTERVAL_SECONDS = 30
_POLL_INTERVAL_SECONDS = 0.5


def format_expected_time(eta_estimator: EtaEstimator, *, is_cluster: bool) -> str:
    cores_text = "1 core" if eta_estimator.core_count == 1 else f"{eta_estimator.core_count} cores"
    duration = format_approximate_duration(eta_estimator.estimate_remaining_seconds(0))
    message = f"{EXPECTED_TIME_PREFIX}roughly {duration} on {cores_text}"
    return f"{message}, without the cluster's queueing and start-up" if is_cluster else message


@contextmanager
def report_eta_periodically(
    eta_estimator: EtaEstimator, progress_file: IO[bytes], log_message: Callable[[str], None]
) -> Iterator[None]:
    """Log the remaining time from a thread, using the events that local jobs append to a file."""
    stop_event = threading.Event()
    thread = threading.Thread(
        target=_poll_progress,
        args=(eta_estimator, progress_file, log_message, stop_event),
        daemon=True,
    )
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()


def _poll_progress(
    eta_estimator: EtaEstimator,
    progress_file: IO[bytes],
    log_message: Callable[[str], None],
    stop_event: threading.Event,
) -> None:
    start_time = last_report_time = time.monotonic()
    report_interval = float(os.environ.get(ETA_INTERVAL_ENV_VAR, _DEFAULT_REPORT_INTERVAL_SECONDS))
    partial_line, last_message = b"", ""
    while not stop_event.wait(_POLL_INTERVAL_SECONDS):
        now = time.monotonic()
        *lines, partial_line = (partial_line + progress_file.read()).split(b"\n")
        for line in lines:
            with suppress(ValueError):  # A full disk can truncate a line.
                eta_estimator.record_progress(ProgressEvent.parse(line.decode()), now)
        if now - last_report_time >= report_interval:
            remaining_seconds = eta_estimator.estimate_remaining_seconds(now)
            elapsed_seconds = now - start_time
            percent_done = int(100 * elapsed_seconds / (elapsed_seconds + remaining_seconds))
            duration = format_approximate_duration(remaining_seconds)
            message = f"Time left: about {duration} ({percent_done}% done)"
            if message != last_message:
                log_message(message)
            last_message, last_report_time = message, now
