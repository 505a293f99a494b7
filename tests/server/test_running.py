"""Starting, crashing, and running side by side."""

import resource
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from itertools import count

import httpx
import pytest
from sqlalchemy import text

from radiotread import simulation
from radiotread.store.database import connect

HURRY = "UPDATE jobs SET lease_ms = lease_ms - 7000 RETURNING id"  # spares a test most of the wait for a lease to lapse


def one_scan(number, device="d"):
    return {"scans": [{"readings": [{"emitter": "a", "rss_dbm": -50}], "time_ms": number + 1, "device": device}]}


@pytest.fixture(scope="module")
def crowd(site, sent):
    scans = simulation.walked_survey(site.building.changed(replaced=0.2), 30, devices=dict.fromkeys("cdef", 0), seed=3)
    return {"scans": sent(scans, "time_ms", "device", "walk_id")}


def test_what_was_acknowledged_survives_a_kill_in_the_middle_of_an_update(start, map_file, tmp_path, crowd, until):
    words = "--data", tmp_path / "my data?", "--map", map_file, "--update-after", 0
    server, acknowledged = start(*words, token=None).ready(), []
    assert server.url.startswith("http://127.0.0.1:")
    server.venue("default").ok("POST", "/scans", json=crowd)

    def write(device):
        venue = server.venue("other")
        with suppress(httpx.TransportError):
            for number in count():
                venue.ok("POST", "/scans", json=one_scan(number, device))
                acknowledged.append(one_scan(number, device)["scans"][0])

    with ThreadPoolExecutor(8) as pool:
        writers = pool.map(write, "abcdefgh")
        try:
            until(lambda: len(acknowledged) > 80)
            job = server.venue("default").ok("POST", "/update")
            until(lambda: server.venue("default").ok("GET")["job"]["state"] == "running")
        finally:
            server.kill()
        list(writers)

    again = start(*words, token=None).ready()
    venue = again.venue("default", server.token)
    assert again.venue("other", server.token).ok("POST", "/scans", json={"scans": acknowledged})["stored"] == 0
    assert venue.ok("POST", "/locate", json={"scans": crowd["scans"][:1]})["fixes"][0]["reason"] is None
    with closing(sqlite3.connect(tmp_path / "my data?/radiotread.sqlite", 30, isolation_level=None)) as database:
        database.execute(HURRY).fetchall()
    assert venue.finished(job)["version"] == 2
    assert server.token not in again.log.read_text()
    assert not any(server.token.encode() in path.read_bytes() for path in (tmp_path / "my data?").iterdir())


def test_a_disk_that_takes_no_more_gives_503_until_it_does(start, tmp_path):
    server = start("--data", tmp_path).ready()
    venue, (_, most) = server.venue("default"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (300_000, most))
    statuses = [venue.post("/scans", json=one_scan(number)).status_code for number in range(30)]
    assert set(statuses) == {200, 503}
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (most, most))
    venue.ok("POST", "/scans", json=one_scan(99))
    assert venue.ok("GET")["scan_count"] == statuses.count(200) + 1


def test_two_servers_share_postgresql_and_outlive_its_crash(start, postgres, map_file, crowd, until):
    words = "--database", postgres.new_database(), "--map", map_file, "--update-after", 300
    servers = [server.ready() for server in (start(*words), start(*words))]
    first, second = (server.venue("default") for server in servers)

    def version(venue):
        return venue.ok("POST", "/locate", json={"scans": crowd["scans"][:1]})["version"]

    assert first.ok("POST", "/scans", json=crowd)["stored"] == second.ok("POST", "/scans", json=crowd)["duplicates"]
    until(lambda: version(first) == version(second) == 2)
    assert [(job["kind"], job["state"]) for job in second.ok("GET", "/jobs")["jobs"]] == [("update", "done")]
    token = first.ok("POST", "/tokens")["token"]
    until(lambda: servers[1].venue("default", token).get("/devices").is_success)
    first.ok("DELETE", f"/tokens/{first.ok('GET', '/tokens')['tokens'][0]['id']}")
    until(lambda: servers[1].venue("default", token).get("/devices").status_code == 401)

    postgres.crash()
    try:
        assert (
            first.post("/scans", json=one_scan(1)).status_code == servers[0].client().get("/health").status_code == 503
        )
        assert version(first) == 2
    finally:
        postgres.start()
    assert first.ok("POST", "/scans", json=one_scan(1))["stored"] == 1
    first.ok("POST", "/versions/1/rollback")
    until(lambda: version(second) == 1)
    assert second.ok("GET")["scan_count"] == len(crowd["scans"]) + 1


def test_the_other_server_finishes_a_killed_ones_update_and_only_once(start, postgres, map_file, crowd, until):
    url = postgres.new_database() + "&options=-cclient_connection_check_interval%3D100"  # a dead client stops waiting
    words = "--database", url, "--update-after", 300
    doomed, engine = start(*words).ready(), connect(url)

    def ask(query):
        with engine.begin() as connection:
            return connection.scalar(text(query))

    doomed.venue("site").ok("POST", "/versions", content=map_file.read_bytes())
    with engine.begin() as obstacle:  # it stops the update halfway through writing its result
        obstacle.execute(text("LOCK TABLE versions IN EXCLUSIVE MODE"))
        doomed.venue("site").ok("POST", "/scans", json=crowd)
        claim = until(lambda: ask("SELECT claim FROM jobs"))
        heir = start(*words).ready().venue("site")
        until(lambda: ask("SELECT count(*) FROM pg_locks WHERE NOT granted"))
        for _ in range(2):  # the heir has looked for work meanwhile
            until(partial(ask, f"SELECT lease_ms > {ask('SELECT lease_ms FROM jobs')} FROM jobs"))
        assert ask("SELECT claim FROM jobs") == claim
        assert heir.ok("POST", "/locate", json={"scans": []})["version"] == 1
        doomed.kill()
        until(lambda: ask("SELECT count(*) = 0 FROM pg_locks WHERE NOT granted"))  # its worker has died with it
    ask(HURRY)
    until(lambda: ask("SELECT claim FROM jobs") not in (claim, None))
    until(lambda: heir.ok("POST", "/locate", json={"scans": []})["version"] == 2)
    assert [(job["state"], job["version"]) for job in heir.ok("GET", "/jobs")["jobs"]] == [("done", 2)]
    assert [version["kind"] for version in heir.ok("GET", "/versions")["versions"]] == ["update", "import"]
    engine.dispose()


def test_a_start_that_cannot_work_says_why_in_one_line(start, server, tmp_path):
    cases = {
        "--data DIR": start(),
        "postgresql://": start("--database", "nonsense"),
        "cannot listen": start("--data", tmp_path, "--port", server.url.rpartition(":")[2]),
    }
    for cause, failed in cases.items():
        assert failed.process.wait(60) == 1
        (line,) = failed.log.read_text().splitlines()
        assert cause in line
