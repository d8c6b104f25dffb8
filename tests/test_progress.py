import io
import sys

import pytest

from hockeymot.progress import progress_bar


@pytest.mark.parametrize(
    ("terminal", "drawings"), [(True, range(250, 301)), (False, range(25, 31))]
)
def test_a_log_gets_far_fewer_drawings_than_a_terminal(terminal, drawings, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    now_s = 0.0
    monkeypatch.setattr("tqdm.std.time", lambda: now_s)
    for frame in progress_bar(range(6000), "game", "frame"):  # a minute's work
        now_s = frame / 100
    assert screen.getvalue().count("game") in drawings
