"""`hockeymot simulate`."""

from dataclasses import dataclass, replace

from hockeymot.cli.config import Call
from hockeymot.cli.datasets import load_clips
from hockeymot.cli.outputs import claim_outputs
from hockeymot.clip import BoxTable
from hockeymot.data.sequences import write_sequence
from hockeymot.detections import Detections
from hockeymot.errors import InputError
from hockeymot.progress import progress_bar


@dataclass(frozen=True)
class _Frames:
    render: bool
    video: bool
    overwrite: bool


def run(call: Call) -> None:
    if call.settings["data"]["name"] != "sim":
        raise InputError("simulate takes only data=sim")
    wanted, clips = call.top(_Frames), load_clips(call, "test")
    out = claim_outputs(
        call, [clip.name + end for clip in clips for end in ["", ".mp4"][: 1 + wanted.video]]
    )
    for clip in progress_bar(clips, "Simulating", "clip"):
        assert clip.labels is not None
        exact = BoxTable(clip.labels.frames, Detections(clip.labels.boxes.xyxy))
        found = exact if clip.detections is None else clip.detections
        pictures = clip.pictures if wanted.render else None
        for stale in (out / clip.name).glob("img1/*.jpg") if wanted.overwrite else ():
            stale.unlink()
        write_sequence(out / clip.name, replace(clip, detections=found, pictures=pictures))
        if wanted.video and clip.pictures:
            from hockeymot.io.video import write_video

            frames = clip.pictures.read(range(1, clip.length + 1))
            write_video(out / f"{clip.name}.mp4", frames, clip.fps)
    print(f"{len(clips)} simulated clip(s) in {out}")
