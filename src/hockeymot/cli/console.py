"""What a process says on standard error, set up alike for a command and for its workers."""

import logging
import warnings


def log_to_stderr() -> None:
    log = logging.getLogger("hockeymot")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    # PyG calls torch.jit.script when imported; users can do nothing about that.
    warnings.filterwarnings("ignore", r"`torch\.jit\.script` is deprecated")
