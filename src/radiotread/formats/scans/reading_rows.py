"""The readings of a table that has a row for each."""

import polars as pl

from radiotread.formats.cleaning import Heard, coded, note_opt_outs, refuse_rounded
from radiotread.formats.scans.grouping import is_bluetooth
from radiotread.formats.scans.strengths import in_dbm
from radiotread.formats.tables.table import Table

PER_READING = ("emitter", "rss_dbm", "age_ms", "ssid", "radio")


def heard_in(table: Table) -> Heard:
    context, cells = table.context, table.cells
    emitter, names = coded(cells["emitter"])
    refuse_rounded(names)
    if "ssid" in table:
        note_opt_outs(cells["ssid"], cells["emitter"], context)
    bluetooth = is_bluetooth(cells["radio"]) if "radio" in table else None
    # In the one precision, whether or not a block's numbers could be parsed in place.
    dbm, unheard = in_dbm(pl.Series(table.numbers("rss_dbm")).cast(pl.Float32).to_numpy(), context)
    age_ms = table.counted_numbers("age_ms", "age") if "age_ms" in table else None
    return Heard(emitter, names, dbm, age_ms, bluetooth, unheard)
