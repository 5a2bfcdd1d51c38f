"""Every command and program in the README and the manual runs as it is written."""

import os
import re
import shlex
import signal
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import chronofit
from chronofit import catalogue
from chronofit.cli import main
from tests.benchmarks.tasks import model_for

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "resources/chronofit_resources/manual").glob("*.md"))]
TEXTS = {page.name: page.read_text(encoding="utf-8") for page in PAGES}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", TEXTS[page], re.DOTALL | re.MULTILINE)


def commands(page):
    """Those of `chronofit` itself. A block that starts a cluster is run as a whole."""
    fenced = re.findall(r"^```\w*\n(.*?)^```", TEXTS[page], re.DOTALL | re.MULTILINE)
    lines = "".join(block for block in fenced if "dask" not in block).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("chronofit ")]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(frame, name):
    Path(name).parent.mkdir(exist_ok=True)
    frame.to_csv(name, index=False)


def diffusion_files():
    data = chronofit.simulate("diffusion", participants=2, a="1/2", v="1,2")
    data = data.rename(columns={"stimulus": "level", "block": "instruction"})
    data["participant"] = data["participant"].str.replace("sim", "s")
    block = data["instruction"].map({"c1": "speed", "c2": "accuracy"})
    save(data.drop(columns="condition").assign(block=block), "data.csv")


def evidence_files():
    for seed, name in enumerate(["pilot.csv", "data.csv"]):
        save(chronofit.simulate("linearity", participants=5, trials=410, seed=seed), name)


def importing_files():
    data = chronofit.simulate("mms", trials=420)
    save(data, "study/one.csv")
    for name in ("log.csv", "next_study/one.csv"):
        save(data.rename(columns={"rt_ms": "Latency"}).assign(phase="test"), name)


def project_files():
    chronofit.export(chronofit.run("ssrt", chronofit.simulate("mms")), "earlier")
    next(Path("earlier").glob("*.chronofit")).rename("study.chronofit")


FILES = {
    "diffusion.md": diffusion_files,
    "screening.md": diffusion_files,
    "evidence.md": evidence_files,
    "importing.md": importing_files,
    "projects.md": project_files,
}
"""Simulated stand-ins for the reader's own files."""


@pytest.mark.parametrize("page", list(filter(commands, TEXTS)))
def test_commands(page):
    FILES.get(page, str)()
    for words in commands(page):
        assert main(words) == 0
        assert Path(words[words.index("--out") + 1]).exists()


@pytest.mark.skipif(os.name == "nt" or not find_spec("distributed"), reason="Needs bash and Dask.")
def test_the_local_cluster_runs_and_the_slurm_script_parses():
    """On a port of its own, and with fewer workers and data sets."""
    local, slurm = (block for block in blocks("planning.md", "(?:sh)?") if "dask" in block)
    subprocess.run(["bash", "-n"], input=slurm, text=True, check=True)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    script = local.replace("8786", str(port)).replace("--nworkers 4", "--nworkers 1")
    script = script.replace("--out", "--set replicates=2 --out")
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    shell = subprocess.Popen(["bash", "-c", script], env=os.environ | path, start_new_session=True)
    try:
        assert shell.wait(200) == 0
    finally:
        os.killpg(shell.pid, signal.SIGKILL)
    assert Path("power/power.csv").exists()


def test_the_examples_that_the_manual_names_are_offered():
    text = " ".join(" ".join(TEXTS.values()).split())
    named = set(re.findall(r"Simulated examples > (.*?)\*\*", text))
    assert len(named) >= 5 and named <= set(catalogue.EXAMPLES)


@pytest.mark.parametrize(
    ("title", "measure"),
    [
        ("Stop signal, two groups", "ssrt"),
        ("Speed and accuracy, two groups", "mean_rt"),
    ],
)
def test_the_groups_of_an_example_are_found_and_differ(title, measure):
    described = chronofit.run("describe", catalogue.EXAMPLES[title].simulate(), resamples=0)
    tests = chronofit.run("effects", described, measures=measure).tests
    assert tests.query("test == 'anova' and condition.str.endswith(': group')").p.item() < 0.01


def test_python():
    exec(*blocks("scripting.md", "python"), {})
    assert Path("comparison/comparison.csv").exists()


def test_the_architecture_page_adds_an_analysis(monkeypatch):
    made = {"__name__": __name__}
    exec(*blocks("architecture.md", "python"), made)
    monkeypatch.setitem(catalogue.ANALYSES, "quantile", made["QUANTILE"])
    trials = chronofit.simulate("mms")
    found = chronofit.run("quantile", trials, level=0.25).estimates.estimate.item()
    assert found == pytest.approx(trials.rt_ms.quantile(0.25))
    assert model_for("quantile") == "mms"


@pytest.mark.parametrize("page", PAGES, ids=TEXTS)
def test_whatever_a_page_points_to_exists(page):
    text = TEXTS[page.name]
    for file, heading in re.findall(r"\]\((?!http)([^#)]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", TEXTS[target.name].lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
    for module in re.findall(r"-m (tests[\w.]*\w)", text):
        assert find_spec(module)
    for path in re.findall(r"\b(?:installer|tests)/[\w/.-]*\w", text):
        assert (ROOT / path).exists()
