"""Parses the command line, and turns every failure into one line and an exit code."""

import argparse
import contextlib
import errno
import io
import os
import shlex
import stat
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from .. import __version__
from .._core.util.parallel import HAS_OPENMP
from .._core.vector.lanes import instruction_set
from .._util import PHRASEBOOK, Phrasebook
from . import _benchmark, _compare, _evaluate, _export, _predict, _prune, _show, _train, _update
from ._common import say
from ._learning import RENAMED

_COMMANDS = {
    "train": _train,
    "predict": _predict,
    "update": _update,
    "evaluate": _evaluate,
    "compare": _compare,
    "benchmark": _benchmark,
    "prune": _prune,
    "show": _show,
    "export": _export,
}

# What messages say here, by topic, in place of words that are for Python. See `_util.phrase`.
_PHRASES = {
    "regressors": "--task regression",
    "one column": "--separator",
    "unexplained row": "A row",  # a file is explained in slices, so an index would mislead
    "pruning rows": "Give the training file, with any --weights, --class-weight or --test it had.",
    "training rows": "Give the training file, with its rows in the same order.",
}


_FLAGS = {name: flag.removeprefix("--").removeprefix("no-") for flag, name in RENAMED.items()}


def _as_flag(name: str, value: object) -> str:
    flag = _FLAGS.get(name, name.replace("_", "-"))
    if value is False:
        return f"--no-{flag}"
    if value is None or value is True:
        return f"--{flag}"
    if isinstance(value, list):
        items = ['"' + t.replace('"', '""') + '"' if "," in t else t for t in map(str, value)]
        return f"--{flag}={shlex.quote(','.join(items))}"  # "=", as one may start with a dash
    return f"--{flag} {value}" if str(value).isalnum() else f"--{flag} {value!r}"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        say(f"error: {message} (see {self.prog} --help)")
        sys.exit(2)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="sapwood",
        description="Train and use decision trees and forests.",
        epilog="\n  ".join(["examples:", _train.EXAMPLES[0], _predict.EXAMPLES[0]]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    build = f"{instruction_set()} kernels, {'OpenMP' if HAS_OPENMP else 'own'} threads"
    parser.add_argument("--version", action="version", version=f"sapwood {__version__} ({build})")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        command = commands.add_parser(
            name,
            help=module.__doc__,
            description=module.__doc__,
            epilog="\n  ".join(["examples:", *module.EXAMPLES]),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def _is_closed_pipe(error: OSError) -> bool:
    if sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None:
        # That is all that Windows says of a write to a pipe with no reader.
        with contextlib.suppress(OSError):  # it may have no descriptor
            return stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)
    return isinstance(error, BrokenPipeError)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    token = PHRASEBOOK.set(Phrasebook(_as_flag, _PHRASES))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        if _is_closed_pipe(error):
            # Python flushes once more at exit, which must not fail again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        where = "" if error.filename is None else f": {os.fspath(error.filename)!r}"
        say(f"error: {error.strerror or error}{where}")
        return 1
    except (ValueError, MemoryError, ImportError) as error:
        say(f"error: {str(error) or 'out of memory'}")
        return 1
    finally:
        PHRASEBOOK.reset(token)
    return 0
