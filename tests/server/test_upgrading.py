"""A database of revision 2 opens whole.

Release 0.1.0 wrote revision-2.sqlite.xz from simulated scans. Its venues are:

- site: a fit on ann's and bob's walks, an update by a crowd of which one phone's data has expired, and newer data.
- undone: an imported map, and an update that was rolled back.
- lost: an imported map, which a rebuild that was killed took with it.
- erasing: a fit, and a rebuild that has not yet run after bob was deleted.
"""

import json
import lzma
from pathlib import Path

import numpy as np
import pytest
from alembic import command, config
from sqlalchemy import MetaData, select

import radiotread
from radiotread.store import database, versions
from radiotread.store.database import connect


@pytest.fixture
def old(tmp_path):
    """The SQLite database's URL, and the rows of each of its tables."""
    (tmp_path / "old").write_bytes(lzma.decompress(Path(__file__).with_name("revision-2.sqlite.xz").read_bytes()))
    engine, tables = connect(url := f"sqlite:///{tmp_path}/old"), MetaData()
    with engine.connect() as connection:
        tables.reflect(connection)
        rows = {name: [row._asdict() for row in connection.execute(select(t))] for name, t in tables.tables.items()}
    engine.dispose()
    return url, rows


def copied(rows, url):
    settings, engine, tables = config.Config(), connect(url), MetaData()
    settings.set_main_option("script_location", str(Path(database.__file__).with_name("migrations")))
    with engine.begin() as connection:
        settings.attributes["connection"] = connection
        command.upgrade(settings, "2")
        tables.reflect(connection)
        for name in rows.keys() - {"alembic_version", "token_changes"}:
            connection.execute(tables.tables[name].insert(), rows[name])
        for name in ("records", "jobs"):
            connection.exec_driver_sql(f"SELECT setval('{name}_id_seq', max(id)) FROM {name}")
    engine.dispose()
    return url


def lines(venue, query=""):
    return [json.loads(line) for line in venue.get(f"/scans{query}").text.splitlines()]


def states(venue):
    return [(one["version"], one["parent"], one["state"]) for one in venue.ok("GET", "/versions")["versions"]]


def samples(venue):
    return versions.unpacked(venue.get(f"/versions/{venue.ok('GET')['version']}").content, "it").samples


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_everything_is_there_and_goes_on_as_it_should(old, kind, request, inline, sent):
    url, rows = old
    server = inline(url if kind == "sqlite" else copied(rows, request.getfixturevalue("postgres").new_database()))
    site, undone, lost, erasing = map(server.venue, ("site", "undone", "lost", "erasing"))

    stored = [json.loads(row["content"]) for row in rows["records"] if row["venue"] == "site"]
    one_spelling = [entry | {"room": "Office"} if "room" in entry else entry for entry in stored]
    assert lines(site) + lines(site, "?of=motion") == one_spelling
    assert site.get("/floors/0/plan").content == rows["plans"][0]["image"]
    assert server.venue("site", "the-token-of-ann").ok("GET")["waiting"] == {"labelled": 13, "unlabelled": 4}
    assert states(site) == [(2, 1, "in use"), (1, None, "earlier")]
    update, _ = site.ok("GET", "/jobs")["jobs"]
    assert {source["device"] for source in update["report"]["sources"]} == {"", "crowd-1", "crowd-2", "crowd-3"}
    assert site.get("/versions/2/report").is_success
    late = radiotread.from_records(lines(site, "?device=cat"))
    fixes = site.ok("POST", "/locate", json={"scans": sent(late)})["fixes"]
    assert np.median(np.hypot(*([(fix["x_m"], fix["y_m"]) for fix in fixes] - late.xy).T)) < 4
    assert site.ok("POST", "/uploads?name=again.jsonl", content=site.get("/scans").content)["stored"] == 0

    taught = set(samples(site).scans.emitters)
    assert site.ok("DELETE", "/scans?device=crowd-1")["versions"] == [2]
    site.ok("POST", "/fit")
    server.work()
    kept = samples(site).scans
    assert {"ann", "bob", "cat"} <= set(kept.device)
    assert not {"crowd-1", "expired-phone"} & set(kept.device)
    assert set(kept.emitters) >= taught  # too few walks are left to prove again that two are gone

    assert states(undone) == [(2, 1, "rolled back"), (1, None, "in use")]
    assert undone.ok("GET")["rejected"] == undone.ok("GET")["scan_count"] == 160
    assert set(samples(lost).scans.walk_id) == {f"walk-0-{n}" for n in range(8) if n != 1}
    assert (set(samples(erasing).scans.device), len(states(erasing))) == ({"ann"}, 1)


def test_a_map_of_format_1_is_rebuilt_once_and_names_that_had_expired_go(old, inline, monkeypatch, tmp_path):
    assert b"expired-phone" in (tmp_path / "old").read_bytes()
    server = inline(old[0])
    server.venue("undone").ok("DELETE", "/scans?device=expired-phone")  # there, its scans are still stored
    server.work()
    assert not [path.name for path in tmp_path.iterdir() if b"expired-phone" in path.read_bytes()]
    monkeypatch.delattr("radiotread.mapping.migration.rebuilt")
    server.restart()
    for version in (1, 2):
        server.venue("site").ok("POST", f"/versions/{version}/rollback")
        assert server.venue("site").ok("POST", "/locate", json={"scans": []})["version"] == version
