import signal
import threading

import pytest


@pytest.fixture
def ctrl_c_soon():
    """A function that presses Ctrl-C shortly. A background job starts with that ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    yield timer.start
    timer.cancel()
    signal.signal(signal.SIGINT, before)
