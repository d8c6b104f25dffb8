"""Fetching MHPTD's label files from the dataset's repository."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

from hockeymot.errors import InputError
from hockeymot.files import whole_file
from hockeymot.progress import progress_bar

# The first half of each file's SHA-256.
MHPTD_CHECKSUMS = {
    "CAR_VS_BOS_2019_001": "2d998cd172bdfb6afd33c9ef26fd5cbb",
    "CAR_VS_BOS_2019_002": "d67b708187b00211ebaa46003b846455",
    "CAR_VS_NYR_001": "de908adcc34d839c6f8dc1f80c5d2674",
    "CAR_VS_NYR_002": "f39aba1ba1eb72f0cdf842796d51f40f",
    "CGY_vs_DAL_001": "d7779d7d7c5752d73bb253d36105a9ea",
    "CGY_vs_DAL_002": "32a14ee4e1d4e7559d2890f76bcb6959",
    "CGY_vs_DAL_003": "fa010f15d0c024dc3d64a852e10a1ddf",
    "CHI_VS_TOR_2016_001": "c51c0597a5c260065d9c2062978cec0a",
    "CHI_VS_TOR_2016_002": "1c4741a94fc92f83ee621a4146c50424",
    "CHI_VS_TOR_2016_003": "17eebb4b90380cecc7ca420557099e25",
    "CHI_VS_TOR_2016_004": "a611f2d11dd304d345c0ba10b437d172",
    "PIT_VS_SJ_2019_001": "cae11a9a2672e7f1220d6cd4f02c458c",
    "PIT_VS_SJ_2019_002": "5b3ee1635f02fb08b12ad6cdafc486c5",
    "PIT_VS_WAS_2016_001": "910d8cdd7838b14dd5dc8d011eec4918",
    "STL_VS_SAJ_2019_001": "78265721e5589804733b37145f33395e",
    "STL_VS_SAJ_2019_003": "345338b625108bd26b41060dd3e47079",
    "allstar_2019_001": "5811c933ca4e88ff4d0882fa19c6a6d3",
    "allstar_2019_002": "93a006041fff5f89fb3d45061fb06df2",
    "allstar_2019_003": "2a280579be0c98cffdb40a071212146a",
    "allstar_2019_005": "b123500aabeaae998433e098ea279efa",
    "allstar_2019_006": "b99c238608792f48d2a896408f9baafd",
}
_LARGEST_FILE_BYTES = 20_000_000


def download_mhptd(url: str, out: Path, checksums: Mapping[str, str] = MHPTD_CHECKSUMS) -> None:
    """Write `out/<clip>/gt.txt` for each clip. Files that are already there and right are kept."""
    for clip, checksum in progress_bar(checksums.items(), "Downloading", "clip"):
        path = out / clip / "gt.txt"
        if path.exists():
            if _checksum(path.read_bytes()) != checksum:
                raise InputError(f"{path} differs from the published file; move it away first")
            continue
        content = _fetch(url.rstrip("/"), clip)
        if _checksum(content) != checksum:
            raise InputError(f"{url}: the labels of {clip} are not the published ones")
        with whole_file(path) as scratch:
            scratch.write_bytes(content)


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _fetch(url: str, clip: str) -> bytes:
    for folder in ("train", "test"):  # the dataset's own split, which is not the benchmark's
        address = f"{url}/MOT_Challenge_Sytle_Label/{folder}/{clip}/gt.txt"
        try:
            with urlopen(address, timeout=60) as response:
                return response.read(_LARGEST_FILE_BYTES)
        except (OSError, ValueError) as error:
            if not (isinstance(error, HTTPError) and error.code == 404):
                raise InputError(f"could not download {address}: {error}") from error
    raise InputError(f"{url} has no labels for {clip}")
