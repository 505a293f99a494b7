import shutil
import signal
import sys
from types import SimpleNamespace

import pytest

from radiotread.cli import main
from radiotread.formats.writing import write_table


@pytest.fixture(scope="session")
def site_files(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    write_table(site.survey.to_polars(), folder / "survey.csv")
    write_table(site.test.to_polars(), folder / "test.csv")
    site.radio_map.save(folder / "site.radiomap")
    return folder


@pytest.fixture(autouse=True)
def _in_a_copy_of_the_site(site_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(site_files, tmp_path / "site"))


@pytest.fixture
def run(monkeypatch, capsys):
    """Run a command line in this process, and check its exit status."""

    def run(line, *more, status=0):
        monkeypatch.setattr(sys, "argv", ["radiotread", *line.split(), *more])
        with pytest.raises(SystemExit) as exit:
            main()
        out, err = capsys.readouterr()
        assert exit.value.code == status, err
        return SimpleNamespace(out=out, err=err)

    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)
