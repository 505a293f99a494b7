"""Scans from a table, whatever its layout. A long one has a row for each reading."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from radiotread.core.arrays import Ints
from radiotread.core.scans import Scans
from radiotread.formats.cleaning import assembled, screened
from radiotread.formats.scans import gateways, nested
from radiotread.formats.scans.described import described
from radiotread.formats.scans.grouping import PER_SCAN, Runs, finished_runs, run_starts
from radiotread.formats.scans.reading_rows import PER_READING, heard_in
from radiotread.formats.scans.wide import emitter_columns, wide_scans
from radiotread.formats.tables.table import Table


class Batch(NamedTuple):
    """The scans in the first `rows` of a table. `keys` tell them apart, where rows further on could belong to them."""

    scans: Scans
    rows: int
    keys: pl.DataFrame | None = None


def table_scans(table: Table) -> Scans:
    return table_batch(table, last=True).scans


def table_batch(table: Table, *, last: bool) -> Batch:
    """Unless the table is a file's `last` block, the scans that may go on in the next one are left."""
    if lists := nested.lists_in_cells(table):
        return Batch(nested.cell_scans(table, lists), len(table))
    if "rss_dbm" not in table and (emitters := emitter_columns(table)):
        return Batch(wide_scans(table, emitters), len(table))
    table, fixed = gateways.oriented(table)
    table.require("emitter", "rss_dbm")
    table.context.note("layout", "long: a row for each reading")
    table.describe(PER_SCAN + PER_READING)
    if fixed and "scan_id" not in table:
        return Batch(gateways.messages_in(table), len(table))
    if last:
        return _long(table, None)
    if len(starts := run_starts(table)):
        finished = finished_runs(table, starts)
        table, starts = table[: starts[finished]], starts[:finished]
    return _long(table, starts)


def _long(table: Table, starts: Ints | None) -> Batch:
    """The readings are screened in a thread while the rows are grouped, as neither needs the other."""
    context, own = table.context, table.context.unheeded()
    with ThreadPoolExecutor(1) as pool:
        usable = pool.submit(lambda: screened(heard_in(replace(table, context=own)), own))
        runs = Runs.of(table, run_starts(table) if starts is None else starts)
        scans, time_ms = runs.merged()
        known = described(scans, time_ms)
        scan = runs.scan.astype(np.int32).repeat(runs.rows)
    context.heed(own)
    packet = runs.packet.repeat(runs.rows) if runs.packet.any() else None
    return Batch(assembled(usable.result(), scan, len(scans), context, packet, **known), len(table), runs.keys)
