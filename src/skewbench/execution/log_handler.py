"""Track a run through Snakemake's log events, and filter its console output.

A logger plugin can be selected only on the command line, so this handler is added to the logger
directly. `onstart`, `onsuccess` and `onerror` are not usable: Snakemake ignores those of a module,
the user's handlers replace them, and none is called when there is nothing to do.
"""

import logging
import sys
from typing import TYPE_CHECKING

from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

if TYPE_CHECKING:
    from skewbench.execution.session import WorkflowSession
    from skewbench.execution.snakemake_engine import SnakemakeEngine

# These messages have no event type. If Snakemake rewords one, it is just no longer filtered.
_ROUTINE_MESSAGES = (
    "Select jobs to execute",
    "Activating conda environment",
    "Removing output files",
    "Updating checkpoint dependencies",
    "DAG of jobs will be updated",
)
_FILE_MESSAGES = ("Missing metadata for", "Touching output", "Warning: the following output")


class WorkflowLogHandler(logging.Handler):
    """Forward log events to all sessions. A workflow has one session per skewbench module."""

    def __init__(self, engine: "SnakemakeEngine") -> None:
        super().__init__()
        self.sessions: list[WorkflowSession] = []
        self._engine, self._has_error = engine, False

    @classmethod
    def attach(cls, engine: "SnakemakeEngine") -> "WorkflowLogHandler":
        handler = next(
            (candidate for candidate in logger.handlers if isinstance(candidate, cls)), None
        )
        if handler is None:
            logger.addHandler(handler := cls(engine))
            if not engine.is_verbose:
                logger.addFilter(handler.filter_record)
        return handler

    def handle(self, record: logging.LogRecord) -> bool:
        """Emit without locking: `close` holds the lock while it joins a thread that logs."""
        self.emit(record)
        return True

    def emit(self, record: logging.LogRecord) -> None:
        fields = vars(record)
        match fields.get("event"):
            case LogEvent.WORKFLOW_STARTED:
                for session in self.sessions:
                    session.handle_start()
            case LogEvent.RUN_INFO | LogEvent.JOB_INFO as event:
                for session in self.sessions:
                    session.handle_scheduling(is_running=event == LogEvent.JOB_INFO)
            case LogEvent.PROGRESS if fields["done"] == fields["total"]:
                self._has_error = False  # All jobs finished, so any failed job was retried.
            case _ if record.levelno >= logging.ERROR:
                self._has_error = True

    def close(self) -> None:
        """End all sessions. Snakemake calls this after its last message, however it exits."""
        super().close()
        logger.removeFilter(self.filter_record)
        sessions, self.sessions = self.sessions, []
        is_complete = not self._has_error and sys.exception() is None
        messages = [session.handle_end(is_complete=is_complete) for session in sessions]
        if any(messages):
            sys.exit("\n".join(filter(None, messages)))

    def filter_record(self, record: logging.LogRecord) -> bool:
        """Shorten or drop the records of skewbench jobs. Those of user jobs are unchanged.

        A summary job has hundreds of inputs, and prints its own error message.
        """
        fields, message = vars(record), str(record.msg)
        match fields.get("event"):
            case LogEvent.JOB_INFO if self._engine.is_skewbench_rule(fields["rule_name"]):
                reasons = (reason.partition(":")[0] for reason in fields["reason"].split("; "))
                fields["reason"] = "; ".join(reasons)
            case LogEvent.JOB_ERROR if self._engine.is_skewbench_rule(fields["rule_name"]):
                fields.update(input=[], output=[], shellcmd=None)
                # Otherwise Snakemake prints "message: None".
                record.msg = record.msg if fields["rule_msg"] else ""
            case LogEvent.JOB_STARTED | LogEvent.JOB_FINISHED:
                return self._engine.is_module
            case LogEvent.ERROR:
                is_skewbench_command = (
                    "CalledProcessError" in message and "scripts/launch_job.py" in message
                )
                return not is_skewbench_command and "check_data/rejected" not in message
        if message.startswith(_FILE_MESSAGES):
            directories = (
                directory for session in self.sessions for directory in session.output_directories
            )
            return not any(directory in message for directory in directories)
        if "Rules with missing metadata: " in message:
            return not all(map(self._engine.is_skewbench_rule, message.rpartition(": ")[2].split()))
        return self._engine.is_module or not message.startswith(_ROUTINE_MESSAGES)
