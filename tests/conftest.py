import os

# As in workflow jobs. With one thread per core, parallel workers can be 50 times slower.
os.environ["OMP_NUM_THREADS"] = "1"

pytest_plugins = ["shared_fixtures"]


def pytest_make_parametrize_id(val, argname):
    # Archive bytes contain a timestamp, but test IDs must be identical across parallel workers.
    return argname if isinstance(val, bytes) else None
