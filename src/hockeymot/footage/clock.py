"""Ascending times from timestamps that may be missing, repeated or out of order."""

from hockeymot import limits

SHORTEST_STEP_S = 1 / limits.HIGHEST_FPS
# A jump beyond these is a restarted clock, as where two captures were joined.
LONGEST_STEP_S = 10.0
_LONGEST_STEP_BACK_S = 0.5


class Clock:
    """Follows the timestamps wherever they make sense, and the frame rate where they do not.

    Attributes:
        count: frames so far.
        time_s: the last frame's time, from the first's.
    """

    def __init__(self, period_s: float, *, may_restart: bool) -> None:
        """`may_restart`: whether a long jump ahead is a new clock, and not a real pause."""
        self.count = 0
        self.time_s = -period_s
        self._period_s = period_s
        self._may_restart = may_restart
        self._origin_s = 0.0
        self._last_stamp_s: float | None = None

    def tick(self, stamp_s: float | None) -> float:
        """The time of the next frame, which bears this timestamp."""
        expected_s = self.time_s + self._period_s
        if stamp_s is not None:
            step_s = stamp_s - self._origin_s - self.time_s
            leapt = self._may_restart and step_s > LONGEST_STEP_S
            if self._last_stamp_s is None or step_s < -_LONGEST_STEP_BACK_S or leapt:
                self._origin_s = stamp_s - expected_s
            elif step_s >= SHORTEST_STEP_S:
                expected_s = stamp_s - self._origin_s
            elif stamp_s - self._last_stamp_s >= SHORTEST_STEP_S:
                # Ahead of the stamps since a repair: never draw further ahead.
                expected_s = min(expected_s, self.time_s + stamp_s - self._last_stamp_s)
            self._last_stamp_s = stamp_s
        self.count += 1
        self.time_s = round(expected_s, 9)  # so that a frame at exactly `start_s` is kept
        return self.time_s
