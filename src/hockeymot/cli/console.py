"""Standard error and Ctrl-C, set up alike for a command and for its workers."""

import _thread
import logging
import shlex
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from traceback import walk_stack
from types import FrameType
from typing import Any


def set_up_console() -> None:
    log = logging.getLogger("hockeymot")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    # PyG calls torch.jit.script when imported; users can do nothing about that.
    warnings.filterwarnings("ignore", r"`torch\.jit\.script` is deprecated")
    _never_lose_ctrl_c()


@contextmanager
def resumable(out: Path) -> Iterator[None]:
    """Say, if the work is stopped, how it goes on. An enclosing block has the last word."""
    try:
        yield
    except KeyboardInterrupt as stop:
        stop.args = (f"; the same command with {shlex.quote(f'out={out}')} goes on",)
        raise


def _never_lose_ctrl_c() -> None:
    """Libraries turn it into an ImportError while they load, and drop it in their callbacks."""
    if threading.current_thread() is not threading.main_thread():
        return
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return
    report = sys.unraisablehook

    def interrupt(_: int, frame: FrameType | None) -> None:
        if not any("importlib._bootstrap" in f.f_code.co_filename for f, _ in walk_stack(frame)):
            raise KeyboardInterrupt
        _interrupt_soon()

    def dropped(fault: Any) -> None:
        if fault.exc_type is KeyboardInterrupt:
            _interrupt_soon()
        else:
            report(fault)

    signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = dropped


def _interrupt_soon() -> None:
    timer = threading.Timer(0.05, _thread.interrupt_main)
    timer.daemon = True
    timer.start()
