import signal

import pytest


@pytest.fixture(autouse=True)
def interrupt_handler():
    """Restore KeyboardInterrupt, since a shell starts background commands with SIGINT ignored."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)
