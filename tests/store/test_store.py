"""Each test runs on SQLite and on PostgreSQL."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.exc import DBAPIError

from radiotread import RadiotreadError
from radiotread.store import database, erasing, jobs, publishing, records, schema, tokens, venues, versions
from radiotread.store.database import Conflict, Missing, connect, migrate, now_ms
from radiotread.store.erasing import erase, expire
from radiotread.store.holdings import Holding
from radiotread.store.labels import AXES, Label
from radiotread.store.publishing import Candidate
from radiotread.store.selection import Selection


def scans(numbers, kind="", device="phone", contributor="admin"):
    label = Label(kind, *([1.0, 2.0, 0] if kind in AXES else [None] * 3), "hall" if kind == "room" else None)
    return [
        records.Record(f"{device}{n}".encode(), True, label, device, f"walk {n // 10}", n, n, b"%d" % n, contributor)
        for n in numbers
    ]


def kept(engine, **selection):
    ids = records.ids(engine, "v", *Selection(**selection).of_records("v"))
    return [int(row.content) for page in records.pages(engine, ids) for row in page]


def candidate(engine, job, file=b"map"):
    """It holds all that is not rejected."""
    ids = records.ids(engine, "v", schema.records.c.state != "rejected")
    summary = {"samples": len(ids), "method": "default", "georeferenced": False}
    return Candidate(file, summary, job.version, Holding(ids, ids), taken=ids)


def run(engine, kind):
    jobs.request(engine, "v", kind)
    job = jobs.claim(engine)
    publishing.publish(engine, job, candidate(engine, job))


def states(engine):
    return {version["version"]: version["state"] for version in versions.listed(engine, "v")}


def test_the_migrations_give_the_schema_and_can_run_again(engine):
    migrate(engine)
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_postgresql_frees_a_venue_whose_writer_has_fallen_silent(postgres, monkeypatch):
    migrate(engine := connect(url := postgres.new_database()))
    monkeypatch.setattr(database, "ABANDONED_MS", 300)
    with ThreadPoolExecutor(1) as pool, pytest.raises(DBAPIError), venues.locked(connect(url), "v", create=True):
        pool.submit(records.add, engine, "v", scans([1]), 0).result(30)
    assert kept(engine) == [1]
    engine.dispose()


def test_a_database_of_a_newer_release_is_refused(engine):
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = 'later'")
    with pytest.raises(RadiotreadError, match="newer release"):
        migrate(engine)


def test_eight_writers_with_overlapping_retries_store_each_record_once(engine):
    def write(writer):
        return sum(len(records.add(engine, "v", scans(range(n, n + 20)), 0)) for n in range(10 * writer, 800, 80))

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(write, range(8))) == 810
    assert sorted(kept(engine)) == list(range(810))


def test_metres_and_degrees_do_not_mix_until_the_first_kind_is_deleted(engine):
    records.add(engine, "v", scans([1], "metres"), 0)
    with pytest.raises(Conflict):
        records.add(engine, "v", scans([2], "degrees"), 0)
    erase(engine, "v", Selection(device="phone"))
    records.add(engine, "v", scans([2], "degrees"), 0)
    assert kept(engine) == [2]


def test_only_unlabelled_data_expires(engine):
    records.add(engine, "v", scans([1]) + scans([2], "room"), 0)
    expire(engine, now_ms() - 60_000)
    assert kept(engine) == [1, 2]
    expire(engine, now_ms() + 1)
    assert kept(engine) == [2]


def test_enough_new_data_queues_one_job(engine):
    records.add(engine, "v", scans(range(19), "metres") + scans(range(50), device="crowd"), 30)
    assert jobs.claim(engine) is None
    for number in (19, 20):
        records.add(engine, "v", scans([number], "metres"), 30)
    job = jobs.claim(engine)
    publishing.publish(engine, job, candidate(engine, job))
    assert jobs.claim(engine) is None
    records.add(engine, "v", scans([50], device="crowd"), 30)
    assert jobs.claim(engine).kind == "update"


def test_one_of_many_claimants_gets_a_job_and_the_venues_next_one_waits(engine):
    records.add(engine, "v", scans([1], "metres"), 0)
    run(engine, "fit")
    for kind in ("update", "fit"):
        jobs.request(engine, "v", kind)
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(jobs.claim, [engine] * 8))
    assert [claim.kind for claim in claims if claim] == ["update"]


def test_a_lapsed_claim_is_taken_over_and_its_result_refused(engine):
    jobs.request(engine, "v", "fit")
    stalled = jobs.claim(engine)
    jobs.renew(engine, stalled, lease_ms=-1)
    successor = jobs.claim(engine)
    assert not jobs.renew(engine, stalled)
    with pytest.raises(Conflict):
        publishing.publish(engine, stalled, candidate(engine, stalled, b"late"))
    publishing.publish(engine, successor, candidate(engine, successor, b"good"))
    assert versions.content(engine, "v", venues.current_version(engine, "v")) == b"good"


def test_the_newest_versions_are_kept_and_a_rollback_cancels_an_update(engine):
    records.add(engine, "v", scans([1], "metres"), 0)
    for _ in range(publishing.KEPT + 2):
        run(engine, "fit")
    with pytest.raises(Missing):
        publishing.roll_back(engine, "v", 2)
    jobs.request(engine, "v", "update")
    update = jobs.claim(engine)
    publishing.roll_back(engine, "v", 3)
    assert not jobs.renew(engine, update)
    assert venues.current_version(engine, "v") == 3


def test_deleting_restarts_the_running_job_and_takes_only_the_versions_that_hold_the_data(engine):
    records.add(engine, "v", scans(range(20), "metres"), 0)
    run(engine, "fit")
    records.add(engine, "v", scans(range(20, 40), device="crowd"), 0)
    jobs.request(engine, "v", "update")
    update = jobs.claim(engine)
    assert erase(engine, "v", Selection(device="crowd", from_ms=25, to_ms=39)) == (15, ["crowd"], [], None)
    assert not jobs.renew(engine, update)
    for _ in range(2):
        run(engine, "update")

    assert erase(engine, "v", Selection(walk_id="walk 2"), preview=True) == (5, ["crowd"], [2, 3], None)
    assert (len(kept(engine)), len(states(engine)), jobs.claim(engine)) == (25, 3, None)
    jobs.request(engine, "v", "fit")
    assert erase(engine, "v", Selection(walk_id="walk 2")).job
    assert (states(engine), kept(engine)) == ({3: "being replaced", 1: "earlier"}, list(range(20)))
    with pytest.raises(Conflict):
        publishing.roll_back(engine, "v", 3)

    rebuild = jobs.claim(engine)
    assert rebuild.kind == "rebuild"
    publishing.fall_back(engine, rebuild, "too little")
    assert states(engine) == {1: "in use"}


def test_a_fit_that_keeps_crashing_fails_and_a_rebuild_is_tried_for_ever(engine):
    for kind, last in ("fit", "failed"), ("rebuild", "waiting"):
        jobs.request(engine, "v", kind)
        for _ in range(jobs.MOST_CRASHES):
            jobs.crashed(engine, jobs.claim(engine), -9)
            assert jobs.claim(engine) is None
            with engine.begin() as connection:
                connection.execute(schema.jobs.update().values(lease_ms=0))
        assert jobs.listed(engine, "v")[0]["state"] == last


def test_a_few_labels_start_a_fit_when_no_more_have_come_for_a_while(engine, monkeypatch):
    def after(milliseconds):
        monkeypatch.setattr(jobs, "now_ms", lambda: now_ms() + milliseconds)
        jobs.start_due(engine)
        return [job["kind"] for job in jobs.listed(engine, "v")]

    records.add(engine, "v", scans([1], "metres") + scans([2]), 1000)
    assert after(0) == []
    assert after(jobs.QUIET_MS + 1) == ["fit"]
    assert after(jobs.QUIET_CROWD_MS + 1) == ["fit"]
    job = jobs.claim(engine)
    publishing.publish(engine, job, candidate(engine, job))
    records.add(engine, "v", scans([3]), 1000)
    assert after(2 * jobs.QUIET_MS) == ["fit"]
    assert after(3 * jobs.QUIET_CROWD_MS) == ["update", "fit"]


def test_one_contributors_stray_label_in_degrees_does_not_bind_the_others(engine):
    records.add(engine, "v", scans([1], "degrees", "stray", "bob"), 0)
    records.add(engine, "v", scans([2], "metres", "phone", "ann"), 0)
    with pytest.raises(Conflict):
        records.add(engine, "v", scans([3], "metres", "stray", "bob"), 0)
    records.add(engine, "v", scans([4], "metres"), 0)
    assert (kept(engine, state="waiting"), kept(engine, state="rejected")) == ([2, 4], [1])


@pytest.mark.parametrize("large", [False, True])
def test_no_stray_copy_of_a_deleted_row_stays_in_sqlites_files(tmp_path, monkeypatch, large):
    migrate(engine := connect(f"sqlite:///{tmp_path}/db"))
    rng = random.Random(1)
    names = [f"gone-{number}" + "-" * rng.randrange(30) for number in range(20)] + [f"kept-{n}" for n in range(60)]
    new = [
        scans([n], device=rng.choice(names))[0]._replace(content=rng.randbytes(rng.randrange(900))) for n in range(4000)
    ]
    records.add(engine, "v", new, 0)
    with engine.begin() as connection:  # rows that grow move between pages
        records.change(connection, records.ids(engine, "v")[::3], reason="x" * 50)
    if large:
        monkeypatch.setattr(erasing, "MEDIUM_BYTES", 0)
    for name in names[:20]:
        erase(engine, "v", Selection(device=name))
    if large:
        database.wipe_if_due(engine)
    assert not [path for path in tmp_path.iterdir() if b"gone-" in path.read_bytes()]
    engine.dispose()


def test_only_a_tokens_hash_is_stored_and_the_admins_is_made_once(engine):
    token = tokens.issue(engine, tokens.ADMIN)
    assert tokens.issue(engine, tokens.ADMIN) is None
    assert tokens.by_hash(engine) == {tokens.hashed(token): tokens.ADMIN}
    with engine.connect() as connection:
        assert token not in str(connection.execute(schema.tokens.select()).all())
