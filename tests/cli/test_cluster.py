"""The same results from one thread, from threads and from a real Dask cluster on loopback."""

import io
import os
import signal
import socket
import time
import zipfile
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import pytest

import radiotread
from radiotread import simulation
from radiotread.cli import cluster as connecting
from radiotread.evaluation.trials import unlabelled
from radiotread.formats.writing import write_table
from radiotread.radio_map import storage


class Killing(Executor):
    """Passes tasks on. The first worker to start task number `fatal` is killed while it holds that task."""

    def __init__(self, executor, fatal, grave):
        self.executor, self.fatal, self.grave, self.submitted = executor, fatal, grave, 0

    def submit(self, work, /, *task):
        def die_once(grave, *task):
            if not grave.exists():
                grave.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return work(*task)

        self.submitted += 1
        if self.submitted == self.fatal:
            return self.executor.submit(die_once, self.grave, *task)
        return self.executor.submit(work, *task)


def contents(file):
    """Every stored byte, without the archive's dates."""
    with zipfile.ZipFile(file) as archive:
        return [archive.read(name) for name in archive.namelist()]


def stored(radio_map):
    storage.write(radio_map, file := io.BytesIO())
    return contents(file)


@pytest.fixture(scope="module")
def jobs(site):
    walks = [simulation.walk(site.building, 20, seed=seed) for seed in range(6)]

    def fit(executor):
        return stored(radiotread.fit(site.survey, site.building.venue, executor=executor))

    def update(executor):
        new_map, report = radiotread.update(site.radio_map, list(map(unlabelled, walks)), executor=executor)
        assert new_map is not site.radio_map
        return stored(new_map), report

    def evaluate(executor):
        return radiotread.evaluate(site.radio_map, walks, executor=executor).fixes.xy.tobytes()

    def compare(executor):
        evaluations = radiotread.compare(site.survey, folds=2, executor=executor)
        return {method: evaluation.fixes.xy.tobytes() for method, evaluation in evaluations.items()}

    return {job.__name__: job for job in (fit, update, evaluate, compare)}


@pytest.mark.parametrize(("name", "fatal"), [("fit", 4), ("update", 4), ("evaluate", 1), ("compare", 3)])
def test_the_result_is_the_serial_one_even_if_a_worker_is_killed(cluster, jobs, name, fatal, tmp_path):
    with ThreadPoolExecutor(1) as one_thread:
        serial = jobs[name](one_thread)
    assert jobs[name](None) == serial
    with connecting.executor_at(cluster.scheduler_address) as executor:
        assert jobs[name](Killing(executor, fatal, grave := tmp_path / "grave")) == serial
    assert grave.exists()


def test_commands_send_their_work_to_the_scheduler(run, cluster, site):
    write_table(unlabelled(site.test).to_polars(), "crowd.csv")
    for line in "fit survey.csv -o out.radiomap", "update site.radiomap crowd.csv -o out.radiomap":
        run(line)
        here, tasks = contents("out.radiomap"), cluster.scheduler.n_tasks
        Path("out.radiomap").unlink()
        run(line, "--scheduler", cluster.scheduler_address)
        assert contents("out.radiomap") == here
        assert cluster.scheduler.n_tasks > tasks
    for line in "evaluate site.radiomap test.csv --json", "evaluate survey.csv --folds 2 --method wknn --json":
        tasks = cluster.scheduler.n_tasks
        assert run(line, "--scheduler", cluster.scheduler_address).out == run(line).out
        assert cluster.scheduler.n_tasks > tasks


def test_losing_the_scheduler_is_told_as_such(local_cluster):
    told = pytest.raises(radiotread.RadiotreadError, match="lost the Dask scheduler")
    with local_cluster(1) as doomed, told, connecting.executor_at(doomed.scheduler_address) as executor:
        waiting = executor.submit(time.sleep, 1)
        doomed.sync(doomed.scheduler.close)
        waiting.result()


@pytest.mark.parametrize("trouble", ["no scheduler", "no worker", "no address"])
def test_a_cluster_that_cannot_work_is_refused_in_one_line(run, local_cluster, monkeypatch, trouble):
    monkeypatch.setattr(connecting, "_PATIENCE_S", 0.5)
    empty = local_cluster(0) if trouble == "no worker" else None
    with empty or nullcontext(), socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = {"no scheduler": f"tcp://127.0.0.1:{deaf.getsockname()[1]}", "no address": "what://"}.get(trouble)
        error = run("fit survey.csv -o out.radiomap --scheduler", address or empty.scheduler_address, status=1).err
    assert error.startswith("radiotread: cannot use the Dask cluster")
    assert error.count("\n") == 1
