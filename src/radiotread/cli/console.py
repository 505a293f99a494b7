"""What a command shows: data on stdout, all else on stderr. Users' text is never markup or a terminal escape."""

import json
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from radiotread.reports.tables import Table, remarks

_READERS = "radiotread.formats"


def printable(text: str) -> str:
    """One line, with control characters spelt out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def say(line: str) -> None:
    print(printable(line), file=sys.stderr)


def say_left_out(skipped: Mapping[str, int], notes: Sequence[str] = ()) -> None:
    for topic, text in remarks(skipped, notes):
        say(f"{topic}: {text}")


def names(paths: Sequence[Path]) -> str:
    return paths[0].resolve().name + f" and {len(paths) - 1} more" * (len(paths) > 1)


def print_tables(*tables: Table) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column
    from rich.table import Table as Grid

    # Only a terminal has a width to wrap at.
    console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 10_000)
    for table in tables:
        figures = range(1, len(table.headers) - table.ends_in_prose)
        columns = [
            Column(header, justify="right" if number in figures else "left", overflow="fold")
            for number, header in enumerate(table.headers or ("", ""))
        ]
        grid = Grid(
            *columns, box=box.SIMPLE_HEAD, show_header=bool(table.headers), show_edge=False, padding=(0, 1, 0, 0)
        )
        for row in table.rows:
            grid.add_row(*map(printable, row))
        console.print(printable(table.title), style="bold")
        console.print(grid)
        console.print(table.footnote, style="dim", end="\n\n" if table.footnote else "\n")


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False))


def print_text(pieces: Iterable[str]) -> None:
    for text in pieces:
        if sys.stdout.isatty():
            print("\n".join(map(printable, text.split("\n"))), end="")
        else:
            sys.stdout.buffer.write(text.encode())
        sys.stdout.flush()


@contextmanager
def progress(first_stage: str) -> Iterator[None]:
    """Show the stages that the library logs: as a spinner on a terminal, else as a line each."""
    log = logging.getLogger("radiotread")
    with ExitStack() as stack:
        handler = _Stages(stack.enter_context(_spinner()) if sys.stderr.isatty() else say)
        stack.callback(log.setLevel, log.level)
        stack.callback(log.removeHandler, handler)
        log.setLevel(logging.INFO)
        log.addHandler(handler)
        log.info(first_stage)
        yield


@contextmanager
def readers_warnings(reworded: Callable[[str], str]) -> Iterator[None]:
    """Say each once, however many times its file is read."""
    log, handler = logging.getLogger(_READERS), _Warnings(reworded)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


class _Warnings(logging.Handler):
    def __init__(self, reworded: Callable[[str], str]) -> None:
        super().__init__()
        self.reworded, self.said = reworded, set[str]()

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) not in self.said:
            self.said.add(text)
            say(f"Note: {self.reworded(text)}")


class _Stages(logging.Handler):
    def __init__(self, show: Callable[[str], None]) -> None:
        super().__init__()
        self.show, self.stage = show, ""

    def emit(self, record: logging.LogRecord) -> None:
        if record.name != _READERS and record.getMessage() != self.stage:
            self.stage = record.getMessage()
            self.show(self.stage)


@contextmanager
def _spinner() -> Iterator[Callable[[str], None]]:
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task = display.add_task("")
        yield lambda stage: display.update(task, description=printable(stage))
