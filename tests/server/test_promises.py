"""Random sequences of what happens to a venue, with the server's promises checked after every step.

RADIOTREAD_SEQUENCES=50 runs fifty times as many.
"""

import json
import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from sqlalchemy import func, select

from radiotread import simulation
from radiotread.server.learning import learn
from radiotread.store import erasing, jobs, schema, versions
from radiotread.store.database import Conflict, connect, now_ms

BUILDING = simulation.Building.random(simulation.Layout(24, 12, 3), emitters_per_floor=10)
TEST = simulation.survey(BUILDING, 30, walkable=True, seed=9)
PICK = st.integers(0, 99)
_numbers = count(1)


@dataclass
class Batch:
    """What one device has sent. No other has its name, so any trace of it can be found."""

    device: str
    scans: int
    labelled: bool
    newest_before: int  # the last version made before it came
    upload: int | None = None
    mark: int | None = None
    wrong: bool = False
    rolled_back: bool = False


class Venue(RuleBasedStateMachine):
    """`site` has the servers' clients, their database, and a way to restart one."""

    def __init__(self, site, sent):
        super().__init__()
        self.site, self.sent, self.name, self.turn = site, sent, f"venue{next(_numbers)}", count()
        self.batches, self.gone, self.claimed, self.seeds, self.maps = {}, [], None, count(1), {}

    @property
    def venue(self):
        """Requests go to each server in turn."""
        return self.site.venue(self.name, next(self.turn))

    def versions(self):
        return {one["version"]: one for one in self.venue.ok("GET", "/versions")["versions"]}

    def current(self):
        return self.venue.ok("GET", "/versions")["current"]

    def map(self, version):
        return versions.unpacked(self.venue.get(f"/versions/{version}").content, "it")

    def states(self):
        found = {}
        for row in self.venue.ok("GET", "/data")["data"]:
            found.setdefault(row["device"], Counter())[row["state"]] += row["scans"]
        return found

    def walks(self, size, building=BUILDING):
        device, number = f"phone-{next(_numbers)}-of-someone", next(self.seeds)
        scans = simulation.walked_survey(building, size, scan_interval_s=6, devices={device: 0}, seed=number)
        scans = replace(scans, room=np.full(len(scans), "", object))
        return device, replace(scans, time_ms=scans.time_ms + number * 1e8, walk_id=scans.walk_id + device)

    def send(self, size, labelled, building=BUILDING, scale=1):
        device, scans = self.walks(size, building)
        file = replace(scans, xy=scans.xy * (scale if labelled else np.nan)).to_polars().write_csv()
        batch = self.batches[device] = Batch(device, len(scans), labelled, max(self.versions(), default=0))
        receipts = [self.venue.ok("POST", f"/uploads?name={device}{copy}.csv", content=file) for copy in ("", " (1)")]
        assert [receipt["stored"] for receipt in receipts] == [len(scans), 0]
        batch.upload, batch.wrong = receipts[0]["upload"], scale != 1

    def finish_jobs(self):
        """The test takes what jobs it can get, as one more process would."""
        if self.claimed:
            with suppress(Conflict):
                learn(self.site.engine, self.claimed)
            self.claimed = None
        open_jobs = select(func.count()).where(schema.jobs.c.state.in_(("waiting", "running")))

        def idle():
            while job := jobs.claim(self.site.engine):
                learn(self.site.engine, job)
            with self.site.engine.connect() as connection:
                return not connection.scalar(open_jobs)

        self.site.until(idle)
        assert not [job for job in self.venue.ok("GET", "/jobs")["jobs"] if job["outcome"] == "error"]

    def chosen(self, pick, fits=lambda batch: True):
        """Any but the first survey, so that there is always enough for a map."""
        batches = [batch for batch in list(self.batches.values())[1:] if fits(batch)]
        return batches[pick % len(batches)]

    @initialize()
    def survey(self):
        self.venue.ok("PUT")
        self.send(10, True)
        self.fit()

    @rule(size=st.integers(1, 3), then_fit=st.booleans())
    def upload_labels(self, size, then_fit):
        self.send(size, True)
        if then_fit:
            self.fit()

    @rule()
    def upload_labels_in_feet(self):
        self.send(40, True, scale=3.28)
        self.fit()

    @rule(then_update=st.booleans())
    def upload_a_crowd(self, then_update):
        for _ in range(3):
            self.send(4, False, BUILDING.changed(replaced=0.1))
        if then_update:
            self.update()

    @rule()
    def label(self):
        (device, scans), venue = self.walks(1), self.venue
        scans, place = simulation.scans_at(BUILDING, scans.xy[[0] * 3], seed=next(self.seeds)), scans.xy[0].tolist()
        batch = self.batches[device] = Batch(device, len(scans), True, max(self.versions()))
        venue.ok("POST", "/track", json={"device": device})
        label = {"device": device, "x_m": place[0], "y_m": place[1], "seconds": 600}
        batch.mark = venue.ok("POST", "/label", json=label)["mark"]
        taken = [scan | {"time_ms": now_ms() + 1000 + row} for row, scan in enumerate(self.sent(scans))]
        self.venue.ok("POST", "/scans", json={"device": device, "scans": taken})

    @precondition(lambda self: any(batch.mark for batch in self.batches.values()))
    @rule(pick=PICK)
    def take_a_label_back(self, pick):
        batch = self.chosen(pick, lambda batch: batch.mark)
        self.venue.ok("DELETE", f"/marks/{batch.mark}")
        batch.mark, batch.labelled, batch.rolled_back = None, False, False
        self.site.let_jobs_run(self)

    @rule()
    def fit(self):
        """It keeps every emitter that the map had, and leaves no label waiting."""
        self.finish_jobs()
        before = self.map(self.current()) if self.current() else None
        self.venue.ok("POST", "/fit")
        self.finish_jobs()
        assert self.venue.ok("GET")["waiting"]["labelled"] == 0
        if before:
            after = self.map(self.current())
            assert set(before.layers[0].emitters) <= set(after.layers[0].emitters)

    @rule()
    def update(self):
        self.venue.ok("POST", "/update")
        self.finish_jobs()

    @rule(kind=st.sampled_from(["fit", "update"]))
    def leave_a_job_running(self, kind):
        """It ends only when some later step waits for the jobs."""
        self.finish_jobs()
        self.venue.ok("POST", f"/{kind}")
        self.claimed = jobs.claim(self.site.engine)
        if self.claimed:
            jobs.renew(self.site.engine, self.claimed, 600_000)
        else:
            self.finish_jobs()

    @rule(pick=PICK)
    def roll_back(self, pick):
        sound = [
            number for number, one in self.versions().items() if one["state"] not in ("held back", "being replaced")
        ]
        if not sound:
            return
        before = self.states()
        self.venue.ok("POST", f"/versions/{sound[pick % len(sound)]}/rollback")
        for device, states in self.states().items():
            if states["learnt"] or before[device]["learnt"]:
                self.batches[device].rolled_back = not states["learnt"]
        self.site.let_jobs_run(self)

    @rule()
    def restore(self):
        for batch in self.batches.values():
            if batch.rolled_back:
                assert self.venue.ok("POST", f"/data/restore?device={batch.device}")["restored"] == batch.scans
                batch.rolled_back = False

    @precondition(lambda self: len(self.batches) > 1)
    @rule(pick=PICK, as_upload=st.booleans(), crash=st.booleans())
    def delete(self, pick, as_upload, crash):
        batch, before = self.chosen(pick), self.versions()
        path = f"/uploads/{batch.upload}?" if as_upload and batch.upload else f"/scans?device={batch.device}&"
        preview = self.venue.ok("DELETE", path + "preview=true")
        erased = self.venue.ok("DELETE", path)
        assert erased | {"job": None} == preview
        assert erased["deleted"] == batch.scans
        assert all(number > batch.newest_before for number in erased["versions"])
        assert {number for number, devices in self.maps.items() if batch.device in devices} <= set(erased["versions"])
        assert before.keys() - set(erased["versions"]) <= self.versions().keys() or self.site.has_chores
        self.gone.append(self.batches.pop(batch.device).device)
        if crash and erased["job"] and (job := jobs.claim(self.site.engine)):
            jobs.crashed(self.site.engine, job, -9)
            with self.site.engine.begin() as connection:
                connection.execute(schema.jobs.update().filter_by(id=job.id, state="waiting").values(lease_ms=0))
        self.site.let_jobs_run(self)

    @rule()
    def expire(self):
        erasing.expire(self.site.engine, now_ms() + 1)
        for batch in [batch for batch in self.batches.values() if not batch.labelled]:
            self.gone.append(self.batches.pop(batch.device).device)

    @rule()
    def restart(self):
        self.site.restart()

    @invariant()
    def nothing_is_lost_or_stored_twice(self):
        stored = Counter(
            (scan["device"], "x_m" in scan) for scan in map(json.loads, self.venue.get("/scans").iter_lines())
        )
        assert stored == {(batch.device, batch.labelled): batch.scans for batch in self.batches.values()}

    @invariant()
    def the_map_in_use_locates_well(self):
        fixes = self.venue.ok("POST", "/locate", json={"scans": self.sent(TEST)})["fixes"]
        found = np.array([(fix["x_m"], fix["y_m"]) for fix in fixes], float)
        assert np.median(np.nan_to_num(np.hypot(*(found - TEST.xy).T), nan=99)) < 4

    @invariant()
    def states_and_versions_agree(self):
        listed, current, states = self.versions(), self.current(), self.states()
        assert all(one["parent"] is None or one["parent"] in listed.keys() - {number} for number, one in listed.items())
        self.maps = {
            n: set(self.map(n).samples.scans.device) for n, one in listed.items() if one["state"] != "being replaced"
        }
        assert not set(self.gone) & set().union(*self.maps.values())
        for device, batch in self.batches.items():
            if batch.rolled_back:
                assert states[device] == {"rejected": batch.scans}
            if batch.wrong:
                assert not states[device]["learnt"]
            if current in self.maps and states[device]["rejected"] == batch.scans:
                assert device not in self.maps[current]
            if current in self.maps and batch.labelled:
                assert bool(states[device]["learnt"]) == (device in self.maps[current])

    @invariant()
    def what_was_deleted_or_expired_left_no_name(self):
        if self.gone:
            shown = "".join(
                self.venue.get(path).text for path in ("/jobs", "/versions", "/uploads", "/marks", "/tokens")
            )
            engine = self.site.engine
            with engine.connect() as connection:
                rows = [row for table in schema.metadata.tables.values() for row in connection.execute(select(table))]
            held = [value if isinstance(value, bytes) else str(value).encode() for row in rows for value in row]
            files = Path(engine.url.database).parent.glob("*.sqlite*") if engine.name == "sqlite" else ()
            everything = b"".join([shown.encode(), *held, *map(Path.read_bytes, files)])
            assert not [device for device in self.gone if device.encode() in everything]

    def teardown(self):
        self.finish_jobs()


class InOneProcess:
    has_chores = False

    def __init__(self, server, until):
        self._server, self.until, self.restart = server, until, server.restart

    @property
    def engine(self):
        return self._server.engine

    def venue(self, name, _):
        return self._server.venue(name)

    def let_jobs_run(self, _):
        """They wait for a later step, so that the steps between meet a map that is being replaced."""


class InTwoProcesses:
    has_chores = True

    def __init__(self, start, database, until):
        self._start, self.engine, self.until = (
            lambda: start("--database", database, "--update-after", 0),
            connect(database),
            until,
        )
        self._servers = [server.ready() for server in (self._start(), self._start())]
        self._clients = {}

    def venue(self, name, turn):
        server = self._servers[turn % 2]
        return self._clients.get((server, name)) or self._clients.setdefault((server, name), server.venue(name))

    def restart(self):
        self._servers.pop(0).kill()
        self._servers.append(self._start().ready())

    def let_jobs_run(self, machine):
        machine.finish_jobs()


def run(site, sent, sequences, steps, number):
    sequences *= int(os.environ.get("RADIOTREAD_SEQUENCES", 1))
    limits = {"max_examples": sequences, "stateful_step_count": steps, "deadline": None, "phases": [Phase.generate]}
    machine = seed(number)(lambda: Venue(site, sent))
    run_state_machine_as_test(
        machine, settings=settings(**limits, database=None, suppress_health_check=list(HealthCheck))
    )


def test_on_sqlite(inline, sent, until):
    run(InOneProcess(inline(update_after=0), until), sent, 3, 15, 1)


def test_on_postgresql(inline, postgres, sent, until):
    run(InOneProcess(inline(postgres.new_database(), update_after=0), until), sent, 2, 15, 2)


def test_on_two_processes(start, postgres, sent, until):
    run(site := InTwoProcesses(start, postgres.new_database(), until), sent, 2, 10, 3)
    site.engine.dispose()
