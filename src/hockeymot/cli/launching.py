"""Running a sweep's jobs through one of Hydra's launchers."""

import logging
import os
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any, TypeVar
from unittest.mock import patch

import hydra
from hydra.errors import MissingConfigException

from hockeymot.cli.config import CONFIGS
from hockeymot.cli.console import log_to_stderr
from hockeymot.errors import InputError
from hockeymot.io.files import write_text

log = logging.getLogger(__name__)

Job = TypeVar("Job")


def launcher_overrides(overrides: Mapping[str, str]) -> dict[str, str]:
    return {
        name: text
        for name, text in overrides.items()
        if name == "hydra/launcher" or name.startswith("hydra.launcher.")
    }


def launch(
    work: Callable[[Job], None], jobs: Sequence[Job], launcher: Mapping[str, str], out: Path
) -> list[str]:
    """Each job's fault, or an empty text if it had none. A fault does not stop the others."""
    (out / ".launches").mkdir(parents=True, exist_ok=True)
    folder, home = Path(tempfile.mkdtemp(dir=out / ".launches")).resolve(), Path.cwd()

    def task(config: Any) -> None:
        log_to_stderr()
        fault = ""
        try:
            with chdir(home):
                work(jobs[config.job])
        except (InputError, OSError) as error:
            log.error("hockeymot: %s", fault := str(error))
        except Exception as error:  # perhaps in a user's own network, so show where
            log.exception(fault := repr(error))
        # Hydra returns nothing to its caller, and a job may be on another machine.
        write_text(folder / f"{config.job}.fault", fault)

    words = [f"{name}={text}" for name, text in launcher.items()]
    argv = ["hockeymot", "--multirun", f"job=range({len(jobs)})", *words]
    environment = {"HOCKEYMOT_LAUNCH": str(folder), "HYDRA_FULL_ERROR": "1"}
    cause = "the job did not end"
    # `hydra.main` is the launchers' one public door, and it reads only these.
    with patch.object(sys, "argv", argv), patch.dict(os.environ, environment):
        try:
            hydra.main(str(CONFIGS), "launch", version_base="1.3")(task)()
        except MissingConfigException as error:
            raise InputError(
                f"hydra/launcher={launcher['hydra/launcher']} is not installed; there are "
                f'{", ".join(error.options or ())}. For submitit: pip install ".[cluster]"'
            ) from error
        except Exception as error:  # each launcher has its own kinds
            cause = f"the launcher failed: {str(error).strip() or repr(error)}"
    ends = [folder / f"{number}.fault" for number in range(len(jobs))]
    if not any(end.exists() for end in ends):
        raise InputError(cause)
    return [end.read_text("utf-8") if end.exists() else cause for end in ends]
