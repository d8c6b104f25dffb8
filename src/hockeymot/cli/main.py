"""The entry point."""

import sys
from importlib import import_module

from hockeymot.cli.commands import COMMANDS
from hockeymot.cli.console import set_up_console
from hockeymot.cli.words import read_words
from hockeymot.errors import InputError


def main(arguments: list[str] | None = None) -> int:
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    set_up_console()
    try:
        _run(command, rest)
    except BrokenPipeError:  # as under `| head`
        return 141
    except (InputError, OSError) as error:
        print(f"hockeymot: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt as stop:
        print(f"hockeymot: stopped; what was finished is kept{stop}", file=sys.stderr)
        return 130
    return 0


def _run(command: str, arguments: list[str]) -> None:
    if command in ("-h", "--help", "help"):
        print("Track every player in broadcast ice hockey.\n")
        for name, (_, usage, purpose) in COMMANDS.items():
            print(f"  hockeymot {f'{name} {usage}':28}{purpose}")
        print("\nSettings are given as name=value; `hockeymot COMMAND --help` lists them.")
        print("After `train -m` or `eval -m`, name=1,2,3 runs each value and compares them.")
        return
    if command == "--version":
        from importlib.metadata import version

        print(version("hockeymot"))
        return
    if command not in COMMANDS:
        raise InputError(f"no command is called {command!r}; choose {', '.join(COMMANDS)}")

    from hockeymot.cli.config import compose_call, settings_help

    module, usage, purpose = COMMANDS[command]
    words = read_words(command, [word for word in arguments if word not in ("-h", "--help")])
    if {"-h", "--help"} & set(arguments):
        print(f"hockeymot {command} {usage} [name=value ...]: {purpose}\n")
        print(settings_help(command, words))
        return
    if command in ("train", "eval") and (words.sweep or "experiment" in words.overrides):
        from hockeymot.cli.sweep_points import Design, read_design

        if (design := read_design(command, words)) or words.sweep:
            import_module("hockeymot.cli.sweep").run(command, words, design or Design())
            return
    # A rerun's settings are its record's, so it takes the bare words.
    call = words if command == "rerun" else compose_call(command, words)

    from hockeymot.cli.claims import holding_claims

    with holding_claims():
        import_module(f"hockeymot.cli.{module}").run(call)
