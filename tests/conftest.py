import os
import shutil
import subprocess
import tempfile
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import radiotread
from radiotread import simulation


@pytest.fixture(scope="session")
def require():
    """Skip a test that lacks something, except in CI, where it must be there."""

    def check(present, what):
        if not present:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")

    return check


@pytest.fixture(scope="session")
def site():
    """A small simulated building, a survey with two walks 10 m off, its map, and rightly labelled test scans."""
    building = simulation.Building.random(floors=2, emitters_per_floor=12)
    true_survey = simulation.walked_survey(building, 24, scan_interval_s=3.0, devices={"a": 0, "b": -4})
    survey = simulation.shifted(true_survey, 2 / 24)
    return SimpleNamespace(
        building=building,
        survey=survey,
        shifted_walks=set(survey.walk_id[(survey.xy != true_survey.xy).any(1)]),
        radio_map=radiotread.fit(survey, building.venue),
        test=simulation.walked_survey(building, 6, scan_interval_s=6.0, seed=1),
    )


@pytest.fixture(scope="module")  # Playwright holds the event loop, which other modules may need
def chromium(require):
    from playwright.sync_api import sync_playwright

    require(shutil.which("chromium"), "chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def open_report(chromium):
    """Open an HTML file. The test fails on any console error, or any request for something outside the file."""
    context, faults = chromium.new_context(offline=True), []

    def open_at(path, width=1300):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", faults.append)
        own = path.as_uri(), "data:", "blob:"
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_at
    context.close()
    assert faults == []


@pytest.fixture(scope="session")
def postgres(require):
    """A cluster of Debian's PostgreSQL in a temporary folder, which it alone listens in."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    require(programs and (programs / "initdb").exists(), "Debian's postgresql")
    user, numbers = "postgres" if os.geteuid() == 0 else None, count()  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *words):
            subprocess.run([programs / program, *words], user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        def new_database():
            run("createdb", "-h", folder, "-U", "test", name := f"test{next(numbers)}")
            return f"postgresql://test@/{name}?host={folder}"

        cluster = SimpleNamespace(
            new_database=new_database,
            start=lambda: run("pg_ctl", "-D", "data", "-l", "log", "-o", f"-k {folder} -h ''", "start"),
            crash=lambda: run("pg_ctl", "-D", "data", "-m", "immediate", "stop"),
        )
        run("initdb", "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync")
        cluster.start()
        yield cluster
        cluster.crash()


@pytest.fixture(scope="session")
def local_cluster(require):
    """Starts a Dask scheduler and some worker processes on the loopback."""
    require(find_spec("distributed"), "the dask extra")
    from distributed import LocalCluster

    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return lambda size: LocalCluster(n_workers=size, threads_per_worker=1, host="127.0.0.1", scheduler_kwargs=quiet)


@pytest.fixture(scope="module")
def cluster(local_cluster):
    with local_cluster(2) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def office():
    """A simulated building, a rightly labelled survey, its map, test scans, and a way to score on them."""
    building = simulation.Building.random(floors=2, emitters_per_floor=20, seed=3)
    survey, test = simulation.walked_survey(building, 40), simulation.walked_survey(building, 16, seed=1)

    def error_m(radio_map, scans=test):
        """A missed floor costs 15 m, and no fix 20 m."""
        fixes = radiotread.locate(radio_map, scans)
        return np.nan_to_num(np.hypot(*(fixes.xy - scans.xy).T) + 15 * abs(fixes.floor - scans.floor), nan=20).mean()

    radio_map = radiotread.fit(survey, building.venue)
    return SimpleNamespace(building=building, survey=survey, test=test, radio_map=radio_map, error_m=error_m)
