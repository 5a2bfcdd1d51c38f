"""The examples on the general pages of the manual run as they are written."""

import re
import shlex
from pathlib import Path

import pytest

import chronofit
from chronofit import catalogue
from chronofit.cli import main
from chronofit_resources import FOLDER


def blocks(page, language):
    text = (FOLDER / "manual" / page).read_text(encoding="utf-8")
    found = re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)
    assert found
    return found


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", ["tutorial.md", "scripting.md"])
def test_commands(page):
    for line in "".join(blocks(page, "sh")).splitlines():
        words = shlex.split(line)
        assert main(words[1:]) == 0
        assert Path(words[words.index("--out") + 1]).exists()


def test_python():
    exec(blocks("scripting.md", "python")[0], {})
    assert Path("comparison/comparison.csv").exists()


def test_the_architecture_page_adds_an_analysis(monkeypatch):
    made = {"__name__": __name__}
    exec(blocks("architecture.md", "python")[0], made)
    monkeypatch.setitem(catalogue.ANALYSES, "quantile", made["QUANTILE"])
    trials = chronofit.simulate("mms")
    found = chronofit.run("quantile", trials, level=0.25).estimates.estimate.item()
    assert found == pytest.approx(trials.rt_ms.quantile(0.25))
