"""The entry point."""

import logging
import sys
import warnings
from importlib import import_module

from hockeymot.errors import InputError

# command: (module, arguments, what it does)
COMMANDS = {
    "track": ("track", "INPUT... out=DIR", "track videos, sequences and detection files"),
    "detect": ("detect", "INPUT... out=DIR", "write the players' boxes as detection files"),
    "register": ("register", "INPUT... out=DIR", "find where on the rink each frame looks"),
    "train": ("train", "", "train a tracker, the encoder, the detector or the rink network"),
    "eval": ("evaluate", "", "score a tracker, or result files, against labels"),
    "landmarks": ("landmarks", "INPUT out=DIR", "write a page for clicking rink landmarks"),
    "simulate": ("simulate", "out=DIR", "write simulated clips as MOTChallenge sequences"),
    "download": ("download", "out=DIR", "fetch the labels of the MHPTD dataset"),
}


def main(arguments: list[str] | None = None) -> int:
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    _log_to_stderr()
    try:
        _run(command, rest)
    except BrokenPipeError:  # as under `| head`
        return 141
    except (InputError, OSError) as error:
        print(f"hockeymot: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("hockeymot: stopped; what was finished is kept", file=sys.stderr)
        return 130
    return 0


def _run(command: str, arguments: list[str]) -> None:
    if command in ("-h", "--help", "help"):
        print("Track every player in broadcast ice hockey.\n")
        for name, (_, usage, purpose) in COMMANDS.items():
            print(f"  hockeymot {f'{name} {usage}':28}{purpose}")
        print("\nSettings are given as name=value; `hockeymot COMMAND --help` lists them.")
        return
    if command == "--version":
        from importlib.metadata import version

        print(version("hockeymot"))
        return
    if command not in COMMANDS:
        raise InputError(f"no command is called {command!r}; choose {', '.join(COMMANDS)}")

    from hockeymot.cli.config import compose_call, settings_help

    module, usage, purpose = COMMANDS[command]
    call = compose_call(command, [word for word in arguments if word not in ("-h", "--help")])
    if {"-h", "--help"} & set(arguments):
        print(f"hockeymot {command} {usage} [name=value ...]: {purpose}\n\n{settings_help(call)}")
    else:
        import_module(f"hockeymot.cli.{module}").run(call)


def _log_to_stderr() -> None:
    log = logging.getLogger("hockeymot")
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    # PyG calls torch.jit.script when imported; users can do nothing about that.
    warnings.filterwarnings("ignore", r"`torch\.jit\.script` is deprecated")
