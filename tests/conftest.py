import os
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Keep the tests out of the user's cache. What takes long to compile is kept between runs."""
    private = tempfile.TemporaryDirectory()
    config.add_cleanup(private.cleanup)
    os.environ["HOCKEYMOT_CACHE"] = private.name
    os.environ["HOCKEYMOT_PROGRAM_CACHE"] = str(config.cache.mkdir("hockeymot") / "programs")
    # A shell starts background jobs with Ctrl-C ignored, and some tests press it.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds data/mhptd, data/footage, models/ and bench/."""
    folder = os.environ.get("HOCKEYMOT_REAL_DATA")
    if not folder:
        pytest.skip("set HOCKEYMOT_REAL_DATA to run the tests on real data")
    return Path(folder)
