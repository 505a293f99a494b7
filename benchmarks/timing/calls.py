"""Library calls for `measuring.alone`. Each loads its inputs and imports only what it needs, and returns the work."""

import pickle
from functools import partial
from pathlib import Path
from typing import Any

import radiotread
from timing.measuring import Work


def stashed(value: object, path: Path) -> Path:
    """A pickle loads with no second copy, so it adds only its own size to a peak."""
    with (unfinished := path.with_suffix(".part")).open("wb") as file:
        pickle.dump(value, file, protocol=5)
    return unfinished.replace(path)


def fetched(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


def read(table: Path) -> Work:
    return partial(radiotread.read, table)


def fit(survey: Path) -> Work:
    return partial(radiotread.fit, fetched(survey))


def load(map_path: Path) -> Work:
    return partial(radiotread.RadioMap.load, map_path)


def on_map(verb: str, map_path: Path, data: Path, **options: object) -> Work:
    call, given = partial(getattr(radiotread, verb), radiotread.RadioMap.load(map_path), **options), fetched(data)
    call(given[:1])  # some imports wait for the first call
    return partial(call, given)


def report(map_path: Path, page: Path) -> Work:
    from radiotread.reports.documents import map_report
    from radiotread.reports.page import write_page

    radio_map = radiotread.RadioMap.load(map_path)
    return lambda: write_page(page, "Radio map", map_path.name, map_report(radio_map))


def forest(matrices: Path) -> Work:
    from sklearn.ensemble import RandomForestRegressor

    signals, places = fetched(matrices)
    return lambda: RandomForestRegressor(100, max_features="sqrt", n_jobs=-1).fit(signals, places)
