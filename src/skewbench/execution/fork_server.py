"""Start local jobs faster, as forks of a server process that has already imported their modules.

Most jobs take less time than importing NumPy. scripts/launch_job.py sends the server a job's file
descriptors, environment and resource limits, and exits with the child's status. If the client is
killed, so is the child. The server never imports user code and keeps no state between jobs.
`fork_jobs: false` disables it.

Larger batches cannot replace it: parsing, splitting, scoring and reporting are separate jobs, and
each would repeat the imports.
"""

import json
import marshal
import os
import resource
import select
import signal
import socket
import struct
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from skewbench.execution.script_runner import preload_imports, run_script
from skewbench.utils.processes import set_parent_death_signal


def serve_fork_requests(listener: socket.socket) -> None:
    """Serve requests until stdin closes, which happens however Snakemake exits."""
    wakeup_reader, wakeup_writer = socket.socketpair()
    wakeup_writer.setblocking(False)
    signal.set_wakeup_fd(wakeup_writer.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    pids_by_client: dict[socket.socket, int] = {}
    while sys.stdin not in (
        readable := select.select([sys.stdin, listener, wakeup_reader, *pids_by_client], [], [])[0]
    ):
        if wakeup_reader in readable:
            wakeup_reader.recv(4096)
        for client, pid in list(pids_by_client.items()):
            if client in readable:  # A client sends only one request, so this is EOF: it died.
                os.kill(pid, signal.SIGKILL)
            exited_pid, status = os.waitpid(pid, 0 if client in readable else os.WNOHANG)
            if exited_pid:
                del pids_by_client[client]
                with client, suppress(OSError):
                    client.sendall(str(os.waitstatus_to_exitcode(status)).encode())
        if listener in readable:
            client = listener.accept()[0]
            try:
                pids_by_client[client] = _fork_job(
                    client, [listener, wakeup_reader, wakeup_writer, *pids_by_client]
                )
            except (OSError, EOFError, ValueError):
                client.close()


def _fork_job(client: socket.socket, server_sockets: list[socket.socket]) -> int:
    """Read a request from `client`, fork a child to run it, and return the child's PID."""
    _, peer_uid, _ = struct.unpack(
        "3i", client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    )
    if peer_uid != os.getuid():
        raise PermissionError
    client.sendall(b"?")
    size_bytes, output_fds, _, _ = socket.recv_fds(client, 8, 2)
    try:
        with client.makefile("rb") as client_stream:
            request = marshal.loads(client_stream.read(int.from_bytes(size_bytes)))
        script, *arguments = request["argv"]
        supervised_scripts = arguments[1:2] if arguments[:1] == ["--script"] else []
        scripts = [script, *(str(Path(script).with_name(name)) for name in supervised_scripts)]
        preload_imports(scripts, json.loads(request["task"] or "{}").get("preload", []))
        server_pid = os.getpid()
        if (pid := os.fork()) == 0:
            set_parent_death_signal(server_pid)
            for inherited_socket in (client, *server_sockets):
                inherited_socket.close()
            _run_request(request, output_fds)
        return pid
    finally:
        for descriptor in output_fds:
            os.close(descriptor)


def _run_request(request: dict[str, Any], output_fds: list[int]) -> NoReturn:
    """Adopt the client's streams, environment and limits, run its script, and exit."""
    status = 1
    try:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(output_fds[0], 1)
        os.dup2(output_fds[1], 2)
        os.chdir(request["working_directory"])
        os.environ.clear()
        os.environ.update(request["environment"])
        for resource_id, limit in request["limits"].items():
            resource.setrlimit(resource_id, limit)
        os.sched_setaffinity(0, request["cpu_affinity"])
        os.setpriority(os.PRIO_PROCESS, 0, request["niceness"])
        status = run_script(request["argv"], request["task"])
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


if __name__ == "__main__":
    preload_imports([], ["skewbench.jobs.fold_loader", *sys.argv[2:]])
    serve_fork_requests(socket.socket(fileno=int(sys.argv[1])))
