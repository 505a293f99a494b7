"""Each test runs on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic import command, config
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.exc import DBAPIError

from radiotread import RadiotreadError
from radiotread.store import database, jobs, records, schema, tokens, venues, versions
from radiotread.store.database import Conflict, Missing, connect, migrate, now_ms
from radiotread.store.erasing import Selection, erase


@pytest.fixture(params=["sqlite", "postgres"])
def empty(request, tmp_path):
    sqlite = request.param == "sqlite"
    engine = connect(f"sqlite:///{tmp_path}/db" if sqlite else request.getfixturevalue("postgres").new_database())
    yield engine
    engine.dispose()


@pytest.fixture
def engine(empty):
    migrate(empty)
    venues.create(empty, "v")
    return empty


def scans(numbers, label="", device="phone"):
    return [
        records.Record(f"{device}{n}".encode(), True, label, device, f"walk {n // 10}", n, n, str(n)) for n in numbers
    ]


def kept(engine):
    return [int(text) for page in records.contents(engine, "v") for text in page]


def run(engine, kind, file=b"map"):
    jobs.request(engine, "v", kind)
    versions.publish(engine, jobs.claim(engine), file, {"samples": 5}, None)


def test_the_migrations_give_the_schema_and_can_run_again(engine):
    migrate(engine)
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_database_of_the_first_schema_keeps_its_data_tokens_and_jobs(empty):
    settings = config.Config()
    settings.set_main_option("script_location", str(Path(database.__file__).with_name("migrations")))
    with empty.begin() as settings.attributes["connection"]:
        command.upgrade(settings, "1")
        settings.attributes["connection"].execute(schema.tokens.insert().values(id="admin", hash="h", name="admin"))
    records.add(empty, "v", scans(range(20), "metres"), 1000)
    migrate(empty)
    assert (kept(empty), tokens.by_hash(empty), jobs.claim(empty).kind) == ([*range(20)], {"h": tokens.ADMIN}, "fit")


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
    erase(engine, "v", Selection(device="phone"), False)
    records.add(engine, "v", scans([2], "degrees"), 0)
    assert kept(engine) == [2]


def test_only_unlabelled_data_expires(engine):
    records.add(engine, "v", scans([1]) + scans([2], "room"), 0)
    records.expire(engine, now_ms() - 60_000)
    assert kept(engine) == [1, 2]
    records.expire(engine, now_ms() + 1)
    assert kept(engine) == [2]


def test_enough_new_data_queues_one_job(engine):
    records.add(engine, "v", scans(range(19), "metres") + scans(range(50), device="crowd"), 30)
    assert jobs.claim(engine) is None
    for number in (19, 20):
        records.add(engine, "v", scans([number], "metres"), 30)
    versions.publish(engine, jobs.claim(engine), b"map", {"samples": 21}, None)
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
        versions.publish(engine, stalled, b"late", {"samples": 5}, None)
    versions.publish(engine, successor, b"good", {"samples": 5}, None)
    assert versions.content(engine, "v", venues.current_version(engine, "v")) == b"good"


def test_the_newest_versions_are_kept_and_a_rollback_cancels_an_update(engine):
    records.add(engine, "v", scans([1], "metres"), 0)
    for _ in range(versions.KEPT + 2):
        run(engine, "fit")
    with pytest.raises(Missing):
        versions.roll_back(engine, "v", 2)
    jobs.request(engine, "v", "update")
    update = jobs.claim(engine)
    versions.roll_back(engine, "v", 3)
    assert not jobs.renew(engine, update)
    assert venues.current_version(engine, "v") == 3


def test_deleting_restarts_the_running_job_and_rebuilds_only_for_what_was_learnt(engine):
    records.add(engine, "v", scans(range(20), "metres") + scans(range(20, 40), device="crowd"), 0)
    run(engine, "fit")
    jobs.request(engine, "v", "update")
    update = jobs.claim(engine)
    assert erase(engine, "v", Selection(device="crowd", from_ms=25, to_ms=39), False) == (15, None)
    assert not jobs.renew(engine, update)
    versions.publish(engine, jobs.claim(engine), b"updated", {"samples": 5}, None)

    assert erase(engine, "v", Selection(walk_id="walk 2"), False).job
    versions.publish(engine, jobs.claim(engine), b"rebuilt", {"samples": 5}, None)
    assert [version["kind"] for version in versions.listed(engine, "v")] == ["rebuild"]
    assert kept(engine) == list(range(20))

    erase(engine, "v", Selection(device="phone"), False)
    versions.publish_nothing(engine, jobs.claim(engine), "failed", "no labels")
    assert (venues.current_version(engine, "v"), versions.listed(engine, "v")) == (None, [])


def test_only_a_tokens_hash_is_stored_and_the_admins_is_made_once(engine):
    token = tokens.issue(engine, tokens.ADMIN)
    assert tokens.issue(engine, tokens.ADMIN) is None
    assert tokens.by_hash(engine) == {tokens.hashed(token): tokens.ADMIN}
    with engine.connect() as connection:
        assert token not in str(connection.execute(schema.tokens.select()).all())
