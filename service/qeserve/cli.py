"""The `qeserve` command."""

import os
import signal
import sys
from importlib.metadata import entry_points, version
from typing import Annotated

import typer

from qeserve.errors import QeserveError, explain_error, missing_extra
from qeserve.terminal import say

# The extra that each command needs.
_EXTRAS = {"export": "export", "evaluate": "evaluate", "calibrate": "evaluate", "train": "train"}


def main() -> None:
    # Matrix products are onnxruntime's. NumPy's own threads would only spin as they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    # Commands register as entry points, so the service imports nothing from export or training.
    commands = {point.name: point for point in entry_points(group="qeserve.commands")}
    chosen = sys.argv[1] if len(sys.argv) > 1 else ""
    if chosen == "serve":
        # These would end a server that is still starting, so they wait for its supervisor.
        signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGHUP, signal.SIGTERM))
    for name in [chosen] if chosen in commands else commands:
        app.command(name)(commands[name].load())
    try:
        app()
    except ModuleNotFoundError as error:
        if chosen not in _EXTRAS:
            raise
        _fail(missing_extra(error, _EXTRAS[chosen]))
    except (QeserveError, OSError) as error:
        _fail(explain_error(error))


def _show_version(asked: bool) -> None:
    if asked:
        print(version("qeserve"))
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Score machine translations without a reference."""


def _fail(message: str) -> None:
    say(f"qeserve: {message}")
    sys.exit(1)
