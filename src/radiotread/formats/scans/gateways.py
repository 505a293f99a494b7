"""Logs of fixed receivers that hear moving tags. The receiver is the emitter, and the tag is the device."""

from dataclasses import replace

import numpy as np
import polars as pl

from radiotread.core import receivers
from radiotread.core.arrays import Ints, codes
from radiotread.core.errors import RadiotreadError
from radiotread.core.readings import Readings
from radiotread.core.scans import Scans
from radiotread.formats.cleaning import also_skipped, cleaned, coded
from radiotread.formats.scans.described import described
from radiotread.formats.scans.grouping import until_repeats
from radiotread.formats.scans.reading_rows import heard_in
from radiotread.formats.tables.columns import advice, key
from radiotread.formats.tables.labels import labels
from radiotread.formats.tables.table import Table
from radiotread.formats.tables.times import times_ms

_TAGS = ("tag", "tagid", "tagmac", "tagname")
_ACCESS_POINTS = ("bssid", "ap", "apid", "accesspoint")
_ROW_IDS = ("id", "uuid", "name")  # the tag's, if nothing else names it
_SHARED = 0.1  # of the rows, at least: neighbours' devices reach only one receiver


class Messages(Scans):
    """A scan for each message of a receiver, until they are `gathered`."""


def oriented(table: Table) -> tuple[Table, bool]:
    """The table with the fixed end of each reading as its emitter, and whether that is the receiver."""
    if "receiver" not in table or "rss_dbm" not in table:
        return table, False
    header, context = table.headers["receiver"], table.context
    tag = table.headed(*_TAGS) or next((role for role in ("emitter", "device") if role in table), None)
    if "emitter" not in table and key(header) == "anchor" and not table.headed(*_TAGS):
        return table.recast(emitter="receiver"), False
    told = key(header) in map(key, context.columns.values())
    if not told and ("ssid" in table or key(table.headers.get("emitter", "")) in _ACCESS_POINTS):
        return table, False
    fixed = told or "emitter" not in table or _is_fixed(table)
    context.choose("whether receivers are fixed, which the columns option can say", fixed)
    if not fixed:
        context.warn(f"{header!r} does not seem to name fixed receivers. If it does, {advice(f'receiver={header}')}")
        return table, False
    context.note("receivers", f"fixed, and so the emitters. If they were carried, {advice(f'device={header}')}")
    if "device" in table and key(table.headers["device"]) in map(key, context.columns.values()):
        tag = "device"
    if tag := tag or table.headed(*_ROW_IDS):
        code, names = coded(table.cells[tag])
        spelt = pl.Series(list(map(receivers.tag_id, names)))[code]
        table = replace(table, cells=table.cells.with_columns(spelt.alias(tag))).recast(device=tag)
    return table.recast(emitter="receiver").without("radio", "ssid"), True


def messages_in(table: Table) -> Messages:
    table.context.note("scans", "each tag's messages, gathered as the server gathers them")
    known = described(table, times_ms(table))
    return Messages(**vars(cleaned(heard_in(table), np.arange(len(table)), len(table), table.context, **known)))


def gathered(messages: Scans) -> Scans:
    """In order of time, each labelled with the mean place of its messages."""
    timed = ~np.isnan(messages.time_ms)
    usable = (messages.readings.counts > 0) & (timed | ~timed.any())
    messages = also_skipped(messages[usable], {"unreadable time": int((~timed).sum() * timed.any())})
    messages = messages[np.lexsort((np.nan_to_num(messages.time_ms), codes(messages.device, messages.walk_id)))]
    heard, stay = messages.readings, _stays(messages)
    if timed.any():
        readings, time_ms, _, scan = receivers.gathered(messages.time_ms, stay, heard.emitter, heard.rss_dbm)
    else:
        starts = until_repeats(np.flatnonzero(np.diff(stay, prepend=-1)), heard.emitter)
        scan = np.arange(len(starts)).repeat(np.diff(starts, append=len(stay)))
        readings = Readings.from_rows(len(starts), scan, heard.emitter, heard.rss_dbm)
        time_ms = np.full(len(readings), np.nan)
    placed = messages.labelled
    # What else is known of a scan is that of its last message with a label, or else its last.
    order = np.lexsort((messages.room != "", placed, scan))
    last = messages[order[np.flatnonzero(np.diff(scan[order], append=-1))]]
    weight = np.bincount(scan[placed], minlength=len(last))
    sums = [np.bincount(scan[placed], (messages.xy - last.xy[scan])[placed, axis], len(last)) for axis in (0, 1)]
    xy = last.xy + np.column_stack(sums) / np.maximum(weight, 1)[:, None]
    scans = Scans(**vars(replace(last, readings=readings, time_ms=time_ms, xy=xy)))[np.argsort(time_ms, kind="stable")]
    return replace(scans, scan_id=np.array(list(map(str, range(len(scans)))), object))


def _is_fixed(table: Table) -> bool:
    """Such a column may also name the phone that scanned, or the surveyed point. Only fixed receivers hear a tag
    together, and only their labels go with what is heard and not with what hears it."""
    gateways = key(table.headers["receiver"]).startswith(("gateway", "gw", "anchor"))
    trial = replace(table, context=table.context.unheeded())
    place = labels(trial)
    if "scan_id" in table:
        moment = codes(trial.texts("scan_id"))
    elif "time_ms" in table:
        moment = times_ms(trial) // receivers.ROUND_MS
    else:
        moment = codes(*np.nan_to_num(place.xy).T, place.floor, trial.texts("room"))
    ends = {role: coded(trial.cells[role])[0] for role in ("receiver", "emitter")}
    rows = pl.DataFrame({**ends, "moment": moment, "x": place.xy[:, 0], "y": place.xy[:, 1]}, nan_to_null=True)
    if rows["receiver"].n_unique() < 2:
        return gateways or rows["emitter"].n_unique() == 1

    def spread(*by: str) -> float:
        return float(
            rows.select(((pl.col("x", "y") - pl.col("x", "y").mean().over(by)) ** 2).mean()).sum_horizontal()[0]
        )

    shared = rows.select((pl.col("receiver").n_unique().over("emitter", "moment") > 1).mean()).item()
    if shared < _SHARED and rows["emitter"].n_unique() > 1 and not gateways:
        return False
    if spread("receiver") < 1e-9 < spread("emitter", "moment"):
        if shared < _SHARED or "time_ms" not in table:
            return False
        raise RadiotreadError(
            f"each {table.headers['receiver']!r} has one position. If that is a fixed receiver's own, "
            f"{advice('x_m=', 'y_m=', 'lat=', 'lon=')}; "
            f"if it is a label, {advice('device=' + table.headers['receiver'])}"
        )
    several_heard = rows.select((pl.col("emitter").n_unique().over("receiver", "moment") > 1).any()).item()
    return not several_heard or spread("emitter", "moment") <= spread("receiver", "moment") + 1e-9


def _stays(messages: Scans) -> Ints:
    """Number the stretches that a scan may not span, among messages in order of tag and time: a reading from one
    surveyed point or room must not be held over to the next. A label that keeps changing is a moving tag's."""
    begins = np.diff(codes(messages.device, messages.walk_id), prepend=-1) != 0
    rows = np.flatnonzero(messages.labelled | (messages.room != ""))
    label = codes(
        np.cumsum(begins)[rows], messages.room[rows], messages.floor[rows], *np.nan_to_num(messages.xy[rows]).T
    )
    first, last = rows[np.diff(label, prepend=-1) != 0], rows[np.diff(label, append=-1) != 0]
    brief = messages.time_ms[last] - messages.time_ms[first] < receivers.ROUND_MS
    begins[first[1:][~(brief[1:] & brief[:-1])]] = True
    return np.cumsum(begins)
