"""Running a sweep's jobs through one of Hydra's launchers."""

import json
import logging
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any, TypeVar
from unittest.mock import patch

import hydra
from hydra.errors import MissingConfigException

from hockeymot.cli.claims import holding_claims
from hockeymot.cli.config import CONFIGS, search_path
from hockeymot.cli.console import set_up_console
from hockeymot.cli.words import Words
from hockeymot.errors import InputError
from hockeymot.files import write_text

log = logging.getLogger(__name__)

Job = TypeVar("Job")


def attempt(work: Callable[[], object]) -> str:
    """The fault that stopped the work, or an empty text."""
    try:
        work()
    except (InputError, OSError) as error:
        log.error("hockeymot: %s", error)
        return str(error)
    except Exception as error:  # perhaps in a user's own network, so show where
        log.exception("hockeymot: %r", error)
        return repr(error)
    return ""


def launch(
    work: Callable[[Job], list[str]], jobs: Sequence[Job], words: Words, out: Path
) -> list[list[str] | str]:
    """What `work` gave for each job, or else its fault, which does not stop the others."""
    (out / ".launches").mkdir(parents=True, exist_ok=True)
    folder, home = Path(tempfile.mkdtemp(dir=out / ".launches")).resolve(), Path.cwd()

    def task(config: Any) -> None:
        set_up_console()
        log.info("\nJob %d of %d.", config.job + 1, len(jobs))
        given: list[list[str]] = []
        with chdir(home), holding_claims():
            fault = attempt(lambda: given.append(work(jobs[config.job])))
        # Hydra returns nothing to its caller, and a job may be on another machine.
        write_text(folder / f"{config.job}.json", json.dumps(fault or given[0]))

    argv = ["hockeymot", "--multirun", f"job=range({len(jobs)})", *words.launcher]
    argv.append(search_path(words.config_folders))
    environment = {"HOCKEYMOT_LAUNCH": str(folder), "HYDRA_FULL_ERROR": "1"}
    cause = "the job did not end"
    # `hydra.main` is the launchers' one public door, and it reads only these.
    with patch.object(sys, "argv", argv), patch.dict(os.environ, environment):
        try:
            hydra.main(str(CONFIGS), "launch", version_base="1.3")(task)()
        except MissingConfigException as error:
            cause = (
                f"{error.missing_cfg_file} is not installed; there are "
                f'{", ".join(error.options or ())}. For submitit: pip install ".[cluster]"'
            )
        except Exception as error:  # each launcher has its own kinds
            cause = f"the launcher failed: {str(error).strip() or repr(error)}"
    ends = [folder / f"{number}.json" for number in range(len(jobs))]
    if not any(end.exists() for end in ends):
        raise InputError(cause)
    return [json.loads(end.read_bytes()) if end.exists() else cause for end in ends]
