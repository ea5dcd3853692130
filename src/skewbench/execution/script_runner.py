"""Run a job's script in the current process, typically a fork with its imports preloaded."""

import gc
import io
import os
import runpy
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module


def preload_imports(scripts: Iterable[str], modules: Iterable[str]) -> None:
    """Import what the jobs will need. Errors are ignored, because the jobs report them."""
    with freeze_new_objects(), suppress(Exception):
        for script in scripts:
            _import_script_dependencies(script)
        for module in modules:
            if module.endswith("_kernels"):
                import_module("skewbench.native.loader").load_kernels(module)
            else:
                import_module(module)


@contextmanager
def freeze_new_objects() -> Iterator[None]:
    """Exclude the objects created in the block, such as modules, from garbage collection."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def run_script(argv: list[str], task_json: str) -> int:
    """Emulate `python ARGV <<< TASK`, restore stdout and stderr, and return the exit status."""
    saved_fds = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    sys.argv, sys.stdin = argv, io.StringIO(task_json)
    try:
        runpy.run_path(argv[0], run_name="__main__")
    except SystemExit as system_exit:
        return system_exit.code if isinstance(system_exit.code, int) else 1
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
            sys.stderr.flush()
            for descriptor, saved_fd in saved_fds.items():
                os.dup2(saved_fd, descriptor)
                os.close(saved_fd)
    return 0


@cache
def _import_script_dependencies(script: str) -> None:
    runpy.run_path(script, run_name="imports_only")


if __name__ == "__main__":
    # A normal exit would wait for any thread or process pool that a method left running.
    os._exit(run_script(sys.argv[1:], sys.stdin.read()))
