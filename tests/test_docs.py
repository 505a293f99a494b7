import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("page", ["python.md", "tracking.md", "updating.md", "simulator.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_tutorial_runs(require, tmp_path):
    archive = ROOT.parent / "shared/data/uji.tar.xz"
    require(archive.exists(), "the UJIIndoorLoc data in ../shared")
    shutil.unpack_archive(archive, tmp_path)
    commands = re.findall(r"^radiotread (.*)", (ROOT / "docs/tutorial.md").read_text(), re.MULTILINE)
    for command in commands:
        subprocess.run([sys.executable, "-m", "radiotread.cli", *command.split()], cwd=tmp_path / "uji", check=True)
    assert {"samples.csv", "fixes.csv", "report.html"} <= {path.name for path in (tmp_path / "uji").iterdir()}
