"""The command line. A command is one module, which imports the library only when it runs, and one entry below."""

import signal
import sys
from typing import Annotated

import typer

from radiotread.cli import console
from radiotread.cli.demo import demo
from radiotread.cli.evaluate import evaluate
from radiotread.cli.fit import fit
from radiotread.cli.inspect import inspect
from radiotread.cli.locate import locate
from radiotread.core.errors import RadiotreadError

app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (demo, fit, locate, evaluate, inspect):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("radiotread", version("radiotread"))
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Indoor positioning from Wi-Fi and Bluetooth signal strength. Start with `radiotread demo`."""


def main() -> None:
    # Leaving by an exception lets a half-written output be removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="radiotread")
    except (RadiotreadError, OSError) as error:
        console.say(f"radiotread: {error}")
        sys.exit(1)
