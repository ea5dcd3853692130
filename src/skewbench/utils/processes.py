"""Tie the lifetime of child processes to their parent, and convert exit statuses."""

import ctypes
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_PR_SET_PDEATHSIG = 1
# Kills its process group when stdin closes, which happens even if the parent gets SIGKILL.
_WATCHDOG_COMMAND = ["/bin/sh", "-c", "read -r _; kill -KILL 0"]


@contextmanager
def open_process_group() -> Iterator[subprocess.Popen[bytes]]:
    """Yield the leader of a new process group that is killed when the block or this process exits.

    A forked child that joins the group must close the leader's `stdin`.
    """
    with subprocess.Popen(
        _WATCHDOG_COMMAND,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    ) as leader:
        try:
            yield leader
        finally:
            with suppress(OSError):  # A member may have killed the group.
                os.killpg(leader.pid, signal.SIGKILL)


def set_parent_death_signal(parent_pid: int) -> None:
    """Have this process receive SIGKILL when `parent_pid` exits. Linux only."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    if os.getppid() != parent_pid:  # The parent exited before the prctl call.
        os.kill(os.getpid(), signal.SIGKILL)


def to_shell_exit_status(status: int) -> int:
    """Convert Python's status for a signal, -N, to the shell's, 128 + N."""
    return status if status >= 0 else 128 - status
