"""Run commands sequentially in child processes, so that no method can crash or block the job.

A command that runs user code gets its own process and process group. Commands that run only
skewbench, scikit-learn or imbalanced-learn code share a process. If that process dies, the next
command starts a new one.
"""

import json
import mmap
import os
import subprocess
import sys
import warnings
from contextlib import nullcontext, suppress
from pathlib import Path

from skewbench.execution.script_runner import preload_imports, run_script
from skewbench.jobs import failures
from skewbench.jobs.job import (
    ERROR_PREFIX,
    EXIT_INFRASTRUCTURE_ERROR,
    EXIT_KILLED,
    describe_exit_status,
    store_crash,
)
from skewbench.jobs.tasks import BatchCommand, BatchTask
from skewbench.utils.processes import (
    open_process_group,
    set_parent_death_signal,
    to_shell_exit_status,
)

USE_FORKS_ENV_VAR = "SKEWBENCH_USE_FORKS"
"""Set to "1" if commands may run in forked processes."""
WILL_RETRY_ENV_VAR = "SKEWBENCH_WILL_RETRY"
"""Set to "1" if a failed job will be resubmitted with more memory."""

_INPUT_ARGUMENTS = ("data", "splits", "earlier", "choices")


def run_commands(task: BatchTask) -> bool:
    """Run the commands of a batch in order.

    Parameters
    ----------
    task : BatchTask
        The commands, the task of each stage, and the modules to preload.

    Returns
    -------
    is_complete : bool
        Whether every command stored a result. A recorded method failure counts as a result.
    """
    commands, index, is_complete = task["commands"], 0, True
    if os.environ[USE_FORKS_ENV_VAR] == "1":
        preload_imports({_build_argv(command)[0] for command in commands}, task["preload"])
    while index < len(commands):
        if _can_start(commands[index]):
            status, index, messages = _run_in_child(task, index)
            is_complete &= _handle_exit(commands[index], status, messages)
        else:
            is_complete = False
        index += 1
    return is_complete


def _handle_exit(command: BatchCommand, status: int, messages: str) -> bool:
    """Return whether `command` has a result, after recording a crash as its failure if allowed.

    A method can exit with any status, so `status` is checked against `messages` and the output.
    """
    (output,) = command["arguments"]["output"]
    (log,) = command["arguments"]["log"]
    print(messages, end="", file=sys.stderr)
    if status == EXIT_INFRASTRUCTURE_ERROR and ERROR_PREFIX in messages:
        return False
    if status == 0 and Path(output).is_file():
        return True
    if command["stores_failure"] and not (
        status == EXIT_KILLED and os.environ[WILL_RETRY_ENV_VAR] == "1"
    ):
        store_crash(output, log, status)
        return True
    print(f"{ERROR_PREFIX}{output}: {describe_exit_status(status)} (log: {log})", file=sys.stderr)
    return False


def _run_in_child(task: BatchTask, first_index: int) -> tuple[int, int, str]:
    """Return the exit status and index of the last command that ran, and the child's output."""
    # Use a pipe: if the child inherited this job's streams, its children could keep them open.
    read_fd, write_fd = os.pipe()
    try:
        for descriptor in (read_fd, write_fd):
            os.set_blocking(descriptor, False)
        with (
            open_process_group()
            if task["commands"][first_index]["is_isolated"]
            else nullcontext() as group_leader
        ):
            if os.environ[USE_FORKS_ENV_VAR] == "1":
                status, last_index = _run_in_fork(task, first_index, write_fd, group_leader)
            else:
                status, last_index = (
                    _run_in_new_process(task, first_index, write_fd, group_leader),
                    first_index,
                )
        with suppress(BlockingIOError):
            return status, last_index, os.read(read_fd, 2**16).decode(errors="replace")
        return status, last_index, ""
    finally:
        os.close(read_fd)
        os.close(write_fd)


def _run_in_fork(
    task: BatchTask, first_index: int, output_fd: int, group_leader: subprocess.Popen[bytes] | None
) -> tuple[int, int]:
    """Run all commands that may share a process. Return the last one's exit status and index."""
    commands, parent_pid = task["commands"], os.getpid()
    # Shared memory, so that the parent can read the index even if the child is killed.
    shared_index = memoryview(mmap.mmap(-1, 8)).cast("q")
    shared_index[0] = first_index
    if pid := os.fork():
        return to_shell_exit_status(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])), shared_index[
            0
        ]
    status = 1
    try:
        set_parent_death_signal(parent_pid)
        if group_leader and group_leader.stdin:
            os.setpgid(0, group_leader.pid)
            group_leader.stdin.close()
        os.dup2(output_fd, 1)
        os.dup2(output_fd, 2)
        for index in range(first_index, len(commands)):
            command = commands[index]
            if index > first_index and (command["is_isolated"] or not _can_start(command)):
                break
            shared_index[0] = index
            # Reset the warning registry, or a warning would appear only in the first log.
            with warnings.catch_warnings():
                status = run_script(
                    _build_argv(command), json.dumps(task["tasks"][command["stage_key"]])
                )
            if status or command["is_isolated"]:
                break
    finally:
        os._exit(status)


def _run_in_new_process(
    task: BatchTask, index: int, output_fd: int, group_leader: subprocess.Popen[bytes] | None
) -> int:
    command = task["commands"][index]
    process = subprocess.run(
        [sys.executable, "-P", "-m", "skewbench.execution.script_runner", *_build_argv(command)],
        input=json.dumps(task["tasks"][command["stage_key"]]).encode(),
        stdout=output_fd,
        stderr=output_fd,
        process_group=group_leader.pid if group_leader else None,
        check=False,
    )
    return to_shell_exit_status(process.returncode)


def _can_start(command: BatchCommand) -> bool:
    """Return whether all inputs exist. An upstream infrastructure error leaves one missing."""
    paths = (path for name in _INPUT_ARGUMENTS for path in command["arguments"].get(name, []))
    return all(Path(path).is_file() for path in paths)


def is_finished_since(command: BatchCommand, start_time_ns: int) -> bool:
    """Return whether an earlier attempt of the batch wrote the output after `start_time_ns`."""
    (output,) = command["arguments"]["output"]
    is_new = Path(output).is_file() and Path(output).stat().st_mtime_ns > start_time_ns
    return is_new and not failures.find_first_failure([output])


def _build_argv(command: BatchCommand) -> list[str]:
    argv = [f"{os.environ['SCRIPTS']}/{command['script']}"]
    for name, values in command["arguments"].items():
        argv += [f"--{name}", *values]
    return argv
