"""The command line. A command is a function in a module of its name, and imports the library only when it runs."""

import atexit
import gc
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from radiotread.cli import console
from radiotread.core.errors import RadiotreadError

COMMANDS = ("demo", "scan", "fit", "locate", "track", "update", "evaluate", "inspect", "serve")


def main() -> None:
    # Leaving by an exception lets a half-written output be removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Searching freshly imported modules for garbage, at the start and again at exit, is much of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)

    app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback()(_root)
    # Building a command's options takes time, so a command that is named is the only one built.
    for name in [word for word in sys.argv[1:2] if word in COMMANDS] or COMMANDS:
        app.command()(getattr(import_module(f"radiotread.cli.{name}"), name))
    try:
        app(prog_name="radiotread")
    except (RadiotreadError, OSError) as error:
        console.say(f"radiotread: {error}")
        sys.exit(1)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("radiotread", version("radiotread"))
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Indoor positioning from Wi-Fi and Bluetooth signal strength. Start with `radiotread demo`."""
