"""`hockeymot download`."""

from dataclasses import dataclass
from pathlib import Path

from hockeymot.cli.config import Call
from hockeymot.data.download import download_mhptd


@dataclass(frozen=True)
class _Download:
    out: Path
    url: str


def run(call: Call) -> None:
    download = call.top(_Download)
    download_mhptd(download.url, download.out)
    print(
        f"MHPTD's labels are in {download.out}. They are the work of Yingnan Zhao, Zihui Li and "
        "Kua Chen, under the GPL-3.0."
    )
