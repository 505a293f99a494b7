"""The blocks of a large file as batches of whole scans, which together are what reading it whole would give.

That holds if no scan has rows in two batches, and if what the readers infer is the same for all. Neither is known
until the last batch is read, so no batch may be used before then.
"""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace

import numpy as np

from radiotread.core import limits
from radiotread.core.errors import RadiotreadError
from radiotread.core.scans import Scans
from radiotread.formats.context import Context
from radiotread.formats.scans.dumps import read_json
from radiotread.formats.scans.gateways import Messages
from radiotread.formats.scans.scan_tables import table_batch
from radiotread.formats.tables.table import Table

_SCATTERED = "the rows of a scan lie far apart: sort a file this large by scan"


def table_batches(blocks: Iterator[tuple[Table, bool]]) -> Iterator[Scans]:
    ledger, rest, seen = _Ledger(), None, np.zeros(0, np.uint64)
    for block, last in _ahead(blocks):
        table = replace(block.after(rest) if rest else block, context=ledger.numbering(block.context))
        scans, rows, keys = table_batch(table, last=last)
        rest = table[rows:]
        if rest.cells.height * rest.cells.width > limits.BATCH_BYTES:
            raise RadiotreadError(_SCATTERED)
        if keys is not None:
            # A stable sort merges two sorted lists in linear time.
            seen = np.sort(np.append(seen, keys.hash_rows().unique().sort().to_numpy()), kind="stable")
            if (seen[1:] == seen[:-1]).any():
                raise RadiotreadError(_SCATTERED)
        yield ledger.entered(scans, table.context)


def json_batches(blocks: Iterator[tuple[bytes, Context, bool]]) -> Iterator[Scans]:
    ledger = _Ledger()
    for text, context, _ in blocks:
        yield ledger.entered(read_json(text, ledger.numbering(context)), context)


class _Ledger:
    """What a batch must know of those before it."""

    def __init__(self) -> None:
        self._scans = 0
        self._choices: dict[str, object] = {}

    def numbering(self, context: Context) -> Context:
        return replace(context, scans_before=self._scans)

    def entered(self, scans: Scans, context: Context) -> Scans:
        if isinstance(scans, Messages):
            raise RadiotreadError(
                "the messages of fixed receivers are gathered all at once: split a file this large by time"
            )
        for topic, choice in context.choices.items():
            if self._choices.setdefault(topic, choice) != choice:
                raise RadiotreadError(f"parts of this large file differ in {topic}")
        self._scans += len(scans)
        return scans


def _ahead(blocks: Iterator[tuple[Table, bool]]) -> Iterator[tuple[Table, bool]]:
    """Each block is parsed while the one before it is made into scans."""

    def started() -> Future[tuple[Table, bool] | None]:
        # No pool is held across a yield: the garbage collector could close it from a starting thread, and deadlock.
        pool = ThreadPoolExecutor(1)
        coming = pool.submit(copy_context().run, lambda: next(blocks, None))
        pool.shutdown(wait=False)
        return coming

    coming = started()
    while block := coming.result():
        coming = started()
        yield block
