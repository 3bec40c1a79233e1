"""The `metabn` command. Results go to standard output, and all else to standard error."""

import argparse
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from functools import cache, partial
from importlib import import_module
from pathlib import Path

from metabn import __version__
from metabn.errors import Error
from metabn.reporting import printable

COMMANDS = sorted(
    path.stem.replace("_", "-")
    for path in Path(__file__).with_name("commands").iterdir()
    if path.suffix == ".py" and path.stem[0].isalpha()
)
_EPILOG = """\
examples:
  metabn query burglary Burglary --given JohnCalls=yes --given MaryCalls=yes
  metabn info alarm.bif

Each command has its own --help."""


def start() -> int:
    """`main` as a whole process. Fewer garbage collections make it start and end sooner."""
    gc.set_threshold(100_000)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # which removes any partial file
    code = main()
    gc.freeze()
    return code


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and give its exit code: 0, or 2 for bad input."""
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    named = bool(arguments) and arguments[0] in COMMANDS
    parser, commands = _parsers(arguments[:1] if named else COMMANDS)  # import only what is needed
    if not named:
        parser.parse_args(arguments)  # prints the version, the help or the error
        parser.print_help()
        return 0
    options = commands[arguments[0]].parse_intermixed_args(arguments[1:])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            say_once = cache(_say)  # each batch of a long table may raise the same one
            warnings.showwarning = lambda message, *_: say_once(f"warning: {message}")
            options.run(options)
        sys.stdout.flush()
    except Error as error:
        _say(f"error: {error}")
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # a reader such as `head` has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:  # of standard output, as files have their own words
        _say(f"error: Cannot write the result: {error.strerror or error}.")
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 2
    return 0


def _say(message: str) -> None:
    print(f"metabn: {printable(message)}", file=sys.stderr)


def _parsers(
    names: list[str],
) -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    layout = partial(argparse.RawDescriptionHelpFormatter, width=100)
    parser = argparse.ArgumentParser(
        "metabn",
        description="Ask Bayesian networks questions.",
        epilog=_EPILOG,
        formatter_class=layout,
    )
    parser.add_argument("--version", action="version", version=f"metabn {__version__}")
    subparsers = parser.add_subparsers(metavar="COMMAND")
    commands = {}
    for name in names:
        module = import_module(f"{__name__}.commands.{name.replace('-', '_')}")
        summary, _, examples = (module.__doc__ or "").partition("\n\n")
        commands[name] = subparsers.add_parser(
            name, help=summary, description=summary, epilog=examples, formatter_class=layout
        )
        module.declare(commands[name])
        commands[name].set_defaults(run=module.run)
    return parser, commands
