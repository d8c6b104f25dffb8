"""TensorBoard's files, one for each epoch.

Its own writer appends from a thread, so a kill loses the latest points and a full disk prints a
traceback. These files appear whole, and an epoch that is run again replaces its own.
"""

import time
from collections.abc import Mapping
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from hockeymot.files import whole_file

_NAME = "events.out.tfevents.{}.hockeymot"


def write_points(folder: Path, epoch: int, values: Mapping[str, float]) -> None:
    points = [Summary.Value(tag=name, simple_value=value) for name, value in values.items()]
    with whole_file(_file(folder, epoch)) as scratch, scratch.open("wb") as file:
        for content in ({"file_version": "brain.Event:2"}, {"summary": Summary(value=points)}):
            event = Event(wall_time=time.time(), step=epoch, **content)
            RecordWriter(file).write(event.SerializeToString())


def forget_points_after(folder: Path, epoch: int) -> None:
    for path in folder.glob(_NAME.format("*")):
        if path > _file(folder, epoch):
            path.unlink()


def _file(folder: Path, epoch: int) -> Path:
    return folder / _NAME.format(f"{epoch:010}")
