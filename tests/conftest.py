import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOCKEYMOT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds data/mhptd, data/footage, models/ and bench/."""
    folder = os.environ.get("HOCKEYMOT_REAL_DATA")
    if not folder:
        pytest.skip("set HOCKEYMOT_REAL_DATA to run the tests on real data")
    return Path(folder)
