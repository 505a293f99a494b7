"""Clocks and peak memory. Measured processes import this, so it keeps to the standard library."""

import re
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

Work = Callable[[], Any]
RADIOTREAD = sys.executable, "-m", "radiotread.cli"
_WATCH_EVERY_S = 0.05


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float = float("nan")
    peak_bytes: float = float("nan")

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {megabytes(self.peak_bytes)}"


def duration(seconds: float) -> str:
    value, unit = (seconds * 1e6, "µs") if seconds < 1e-3 else (seconds * 1e3, "ms") if seconds < 1 else (seconds, "s")
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"


def megabytes(count: float) -> str:
    return f"{count / 1e6:,.{int(count < 1e7)}f} MB"


def best(work: Work, runs: int, within_s: float = float("inf")) -> Cost:
    """The least clock time and the least CPU time of some runs. No run starts after `within_s`."""
    costs, end = [], time.perf_counter() + within_s
    while not costs or (len(costs) < runs and time.perf_counter() < end):
        start, start_cpu = time.perf_counter(), time.process_time()
        work()
        costs.append((time.perf_counter() - start, time.process_time() - start_cpu))
    return Cost(*map(min, zip(*costs, strict=True)))


def elsewhere(function: Callable[..., Any], *arguments: Any) -> Any:
    """The result of a call in a new process, whose memory owes nothing to this one's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def alone(prepare: Callable[[], Work], runs: int = 1, within_s: float = float("inf"), save: Path | None = None) -> Cost:
    """The cost of the work that `prepare` returns, in a new process. Its result is a map, if there is a `save`.

    Importing and loading inputs belong in `prepare`, which counts towards the peak but not the time.
    """
    return elsewhere(_measured, prepare, runs, within_s, save)


def command(*words: object) -> Work:
    return partial(run_to_the_end, list(map(str, words)))


def run_to_the_end(words: list[str]) -> None:
    ended = subprocess.run(words, capture_output=True, text=True)
    if ended.returncode:
        raise RuntimeError(f"{' '.join(words)} ended with status {ended.returncode}: {ended.stderr}")


def watched(pid: int, work: Work, runs: int, within_s: float) -> Cost:
    """The time of work that a server does, and the most that the peaks of its living processes add up to."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")  # forgets the peak of starting up
    with ThreadPoolExecutor(1) as pool:
        timed, peak_bytes, running = pool.submit(best, work, runs, within_s), 0, True
        while running:
            running = wait([timed], _WATCH_EVERY_S).not_done
            peak_bytes = max(peak_bytes, sum(_peaks_of_family(pid)))
    return Cost(timed.result().seconds, peak_bytes=peak_bytes)


def memory(pid: int | str = "self", kind: str = "VmRSS") -> int:
    """Resident bytes: now, or with "VmHWM" at their peak. A process that has ended has none."""
    return sum(1024 * int(kib) for kib in re.findall(rf"{kind}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()))


def _measured(prepare: Callable[[], Work], runs: int, within_s: float, save: Path | None) -> Cost:
    work, kept = prepare(), []

    def keeping() -> None:
        kept.clear()  # or one run's result would add to the next one's peak
        kept.append(work())

    cost = best(keeping, runs, within_s)
    # A command's peak is the children's. For this process itself, getrusage would give its parent's.
    peak_bytes = max(memory(kind="VmHWM"), 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
    if save:
        kept[0].save(save)
    return cost._replace(peak_bytes=peak_bytes)


def _peaks_of_family(pid: int) -> Iterator[int]:
    with suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
        yield memory(pid, "VmHWM")
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from _peaks_of_family(int(child))
