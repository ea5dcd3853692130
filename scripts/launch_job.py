"""Run `launch_job.py SCRIPT ...` through the fork server if there is one, or in a new interpreter.

The server is `skewbench.execution.fork_server`.
"""

import _socket  # Importing `socket` takes as long as starting Python.
import marshal
import os
import resource
import sys

EXIT_INFRASTRUCTURE_ERROR = 75

argv = [f"{os.environ['SCRIPTS']}/{sys.argv[1]}", *sys.argv[2:]]
server = _socket.socket(_socket.AF_UNIX)


def connect_to_fork_server() -> bool:
    """Return whether a fork server of the same user accepted the connection."""
    # The server loaded its math libraries with one thread.
    if "SKEWBENCH_FORKS" not in os.environ or os.environ["OMP_NUM_THREADS"] != "1":
        return False
    try:
        server.connect("\0" + os.environ["SKEWBENCH_FORKS"])
        peer_uid = server.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)[4:8]
        return int.from_bytes(peer_uid, sys.byteorder) == os.getuid() and server.recv(1) == b"?"
    except OSError:
        return False


if not connect_to_fork_server():
    os.execv(sys.executable, [sys.executable, "-P", *argv])

resource_ids = [value for name, value in vars(resource).items() if name.startswith("RLIMIT_")]
request = marshal.dumps(
    {
        "argv": argv,
        "task": sys.stdin.read(),
        "working_directory": os.getcwd(),  # noqa: PTH109
        "environment": dict(os.environ),
        "limits": {resource_id: resource.getrlimit(resource_id) for resource_id in resource_ids},
        "cpu_affinity": os.sched_getaffinity(0),
        "niceness": os.getpriority(os.PRIO_PROCESS, 0),
    }
)
output_fds = b"".join(descriptor.to_bytes(4, sys.byteorder) for descriptor in (1, 2))
try:
    server.sendmsg(
        [len(request).to_bytes(8)], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, output_fds)]
    )
    server.sendall(request)
    status = int(server.recv(16))
except (OSError, ValueError):  # The server is gone.
    status = EXIT_INFRASTRUCTURE_ERROR
sys.exit(status if status >= 0 else 128 - status)  # The shell's status for a signal.
