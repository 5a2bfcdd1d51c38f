"""Degenerate data end in a refusal, a reason for skipping, or numbers that the data determine."""

import re
from functools import cache
from math import isfinite, isnan, nan

import numpy as np
import pandas as pd
import pytest

import chronofit
from chronofit.catalogue import ANALYSES
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor
from chronofit.output.report import content, pages
from chronofit.results import GROUP, Finding
from chronofit.running.jobs import Job, Result, collect
from chronofit.running.stages import Stage, run_packed
from chronofit.settings import build
from chronofit.trials.dataset import Dataset
from chronofit.trials.table import Trials
from tests.benchmarks.tasks import model_for


def put(**columns):
    """Overwrites those of the columns that the data have."""
    return lambda data: data.assign(**{name: it for name, it in columns.items() if name in data})


def evidence(data):
    return data.get("stimulus", data.get("pulse_size", pd.Series(-1, data.index)))


def choosing(sign):
    keys = lambda data: np.where(sign * evidence(data) > 0, "1", "0")  # noqa: E731
    return put(response=keys, correct=float(sign > 0))


def stopping(rt_ms):
    def change(data):
        stop = data.get("trial_type", pd.Series("go", data.index)) == "stop"
        return put(rt_ms=lambda it: it.rt_ms.mask(stop, rt_ms + it.trial))(data)

    return change


def without_a_cell(data):
    column = next((it for it in ("delay_ms", "stimulus", "pulse_onset_ms") if it in data), "trial")
    return data[data[column] != data[column].max()]


def one_response(data):
    return (
        put(response="1", correct=1.0 * (evidence(data) > 0))(data) if "response" in data else data
    )


def extreme(data):
    return data.rt_ms.mask(data.trial % 50 == 1, 1e9).mask(data.trial % 50 == 2, 1e-3)


DAMAGES = {
    "one trial": lambda data: data[data.trial == 1],
    "few trials": lambda data: data[data.trial <= 24],
    "identical RTs": put(rt_ms=lambda data: 0 * data.rt_ms + 500),
    "two RTs": put(rt_ms=lambda data: 0 * data.rt_ms + 400 + 100 * (data.trial % 2)),
    "extreme RTs": put(rt_ms=extreme),
    "no errors": choosing(1),
    "all errors": choosing(-1),
    "no responses": put(rt_ms=nan, response="", correct=nan),
    "one response": one_response,
    "one delay": put(delay_ms=lambda data: 0 * data.delay_ms + 100, duration_ms=1000.0),
    "a missing cell": without_a_cell,
    "never stops": stopping(300),
    "always stops": stopping(nan),
    "constant confidence": put(confidence=2.0),
    "one stimulus": put(stimulus=1.0, pulse_size=2.0),
    "one magnitude": put(stimulus=lambda data: np.sign(data.stimulus)),
}
ALWAYS_HOPELESS = "one trial", "identical RTs", "two RTs", "no responses", "one response"
HOPELESS = {
    "ssrt": ("never stops", "always stops"),
    "stop-race": ("never stops", "always stops"),
    "diffusion": ("no errors", "all errors"),
    "psychometric": ("no errors", "all errors", "one stimulus"),
    "confidence": ("no errors", "all errors", "one stimulus"),
    "meta-d": ("no errors", "all errors", "one stimulus"),
    "conflict": ("no errors", "all errors"),
    "racing-diffusion": ("no errors", "all errors"),
    "lca": ("no errors", "all errors"),
    "lca-time": ("no errors", "all errors", "one delay"),
    "lca-pulses": ("no errors", "all errors"),
}
"""Data from which no estimate may come without a flag."""

RUNS = {
    "mms": [
        ("stopping", {}),
        ("race-check", {}),
        ("fixed-point", {"rule": "classic"}),
        ("mixture", {"method": "moments"}),
        ("mixture", {"models": "constant,pause,minimum,none", "resamples": 0}),
        ("ssrt", {}),
        ("strategy", {}),
        ("stop-race", {}),
    ],
    "diffusion": [
        ("diffusion", {}),
        ("diffusion", {"method": "multinomial", "contaminants": "dmat"}),
        ("diffusion", {"method": "chi-square", "contaminants": "none"}),
        ("diffusion", {"method": "ez"}),
    ],
    "confidence": [
        *(("linearity", {"method": it}) for it in ("levels", "rolling", "bins", "quantiles")),
        ("linearity", {"method": "within", "link": "logistic"}),
        ("psychometric", {"linearize": True, "intervals": "parametric"}),
        ("psychometric", {"group": "random", "intervals": "profile"}),
        ("psychometric", {"group": "shared", "intervals": "bootstrap"}),
        *(("confidence", {"source": it}) for it in ("report", "readout", "temperature")),
    ],
    "lca": [("lca", {"effort": 0.1}), ("lca", {"method": "linear"})],
    "lca-time": [("lca-time", {})],
    "lca-pulses": [("lca-pulses", {})],
}
CASES = [(model, *run) for model, runs in RUNS.items() for run in runs]
CASES += [
    (model, name, {})
    for name, analysis in ANALYSES.items()
    if analysis.takes == "trials" and name not in [case[1] for case in CASES]
    for model in [model_for(name)]
]
TOOLS = [name for name, analysis in ANALYSES.items() if analysis.takes == "results"]
GROUP_TESTS = "stopping", "psychometric"
"""These have a group model or test, so everyone is damaged alike. For the rest one person is."""


@cache
def sound(model):
    own = {"inputs": "2,1", "trials": 100} if model == "lca" else {"trials": 360}
    data = chronofit.simulate(model, own, participants=5).assign(excluded="")
    return data.astype({"correct": float} if "correct" in data else {})


def first(data, people=1):
    return data[data.participant <= f"sim{people:02}"]


def damaged(data):
    found = {name: damage(data) for name, damage in DAMAGES.items()}
    return {name: own for name, own in found.items() if not own.equals(data)}


def job_of(name, settings, data=None, by="", results=()):
    analysis = ANALYSES[name]
    if data is not None:
        data = Dataset(Trials(data.reset_index(drop=True)), by=by, prescreened=True)
    return Job(analysis, build(analysis.settings, {"resamples": 20} | settings), data, results)


def check_words(text):
    assert not re.search(
        r"\b(nan|inf|None)\b|unexpected error|\(\)|\b1 (trials|participants)", text
    ), text


def checked(job):
    """The result, or None if it was refused."""
    try:
        result = collect(job)
    except Refusal as refusal:
        check_words(str(refusal))
        return None
    for section in result.sections:
        for item in section.findings:
            check_words(f"{item.headline} {item.detail}")
        for item in section.estimates:
            assert isfinite(item.estimate) or (isnan(item.estimate) and item.flags), item
            exact = item.lower >= item.upper or item.se <= 0
            assert not exact or item.flags or (item.parameter, item.estimate) == ("evidence", 1), (
                item
            )
        for test in section.tests:
            assert test.verdict and not (test.p < 0 or test.p > 1), test
    assert {"estimates", "wide", "verdicts"} <= result.tables.keys() and result.points
    return result


def exported(result):
    for block in content.blocks_of([result], "Title", False):
        if isinstance(block, str | Finding):
            check_words(str(block))


def unflagged(result):
    """A count or a mean is determined by any trials at all."""
    found = (item for section in result.sections for item in section.estimates)
    return [item for item in found if not item.flags and item.model != "observed"]


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    monkeypatch.setattr(pages, "draw", lambda *_: b"")


@pytest.mark.parametrize(("model", "name", "settings"), CASES, ids=str)
def test_nothing_but_degenerate_data(model, name, settings):
    data = sound(model) if name in GROUP_TESTS else first(sound(model))
    for damage, own in damaged(data).items():
        if result := checked(job_of(name, settings, own)):
            exported(result)
            if damage in ALWAYS_HOPELESS + HOPELESS.get(name, ()):
                assert not unflagged(result), damage


@pytest.mark.parametrize(("model", "name", "settings"), CASES, ids=str)
def test_degenerate_participants_do_not_stop_sound_ones(model, name, settings):
    data = first(sound(model), 2 if name == "lca" else 5)
    odd = [own.assign(participant=damage) for damage, own in damaged(first(data)).items()]
    result = checked(job_of(name, settings, pd.concat([data, *odd])))
    exported(result)
    skipped = {section.participant for section in result.sections if section.skipped}
    assert not skipped & set(data.participant)
    hopeless = ALWAYS_HOPELESS + HOPELESS.get(name, ())
    own = [it for it in result.sections if it.participant in hopeless and it.topic != "Group model"]
    assert not unflagged(Result(result.job, own))
    assert any(section.participant == GROUP and not section.skipped for section in result.sections)


@pytest.mark.parametrize(
    ("model", "name", "full", "simple"),
    [
        ("mms", "mixture", {}, {"alpha": 0}),
        ("mms", "ssrt", {}, {}),
        ("diffusion", "diffusion", {"sv": 0, "sw": 0}, {"sv": 0, "sw": 0, "st": 0}),
        ("confidence", "psychometric", {}, {"bias": 0}),
    ],
)
def test_tools_take_degenerate_results(model, name, full, simple):
    data = sound(model)
    cases = [
        own for key, own in damaged(data).items() if re.match("few|no err|never|one resp", key)
    ]
    cases += [first(data), pd.concat(first(data).assign(participant=it) for it in "abcde")]
    for own in cases:
        twice = pd.concat(own.assign(half=half) for half in "ab")
        jobs = (full, own, ""), (simple, own, ""), (full, twice, "half")
        fits = [checked(job_of(name, it | {"resamples": 0}, *rest)) for it, *rest in jobs]
        for tool in TOOLS if all(fits) else ():
            given = {"compare": fits[:2], "likelihood-ratio": fits[:2], "between": fits[2:]}
            settings = {"splits": 1} if tool == "reliability" else {}
            if result := checked(job_of(tool, settings, results=(*given.get(tool, fits[:1]),))):
                exported(result)
                assert tool != "between" or result.tests.p.isna().all()


@pytest.mark.parametrize("name", ["strategy", "ssrt", "mixture"])
def test_means_that_strays_rule_are_flagged(name):
    settings = {"method": "moments"} if name == "mixture" else {}
    result = checked(job_of(name, settings, DAMAGES["extreme RTs"](first(sound("mms")))))
    own = result.estimates.query("model != 'integration'")
    assert len(own) and own["flags"].str.contains("extreme RTs").all()


class Copies:
    """Workers that, like other processes, see only copies of a task and its items."""

    def map(self, task, items, python_seconds=0):
        stage = Stage(task, items)
        return [stage.loads(run_packed(stage.packed, place)) for place in range(len(items))]


@pytest.mark.parametrize(
    ("model", "name", "settings"),
    [
        ("mms", "stopping", {}),
        ("confidence", "psychometric", {"group": "random"}),
        (
            "lca",
            "lca",
            {"effort": 0.1, "intervals": "profile", "leak": 0, "inhibition": 0, "st": 0},
        ),
        ("lca-time", "lca-time", {}),
        ("lca-pulses", "lca-pulses", {}),
    ],
)
def test_tasks_change_nothing_that_they_do_not_return(model, name, settings):
    job, sections = job_of(name, settings, first(sound(model), 1 if name == "lca" else 5)), []
    monitor = Monitor(job.seed, Copies(), sections.append)
    job.analysis.run(job.data.chosen, job.settings, monitor)
    here, elsewhere = collect(job), Result(job).updated(sections)
    assert [it.key for it in elsewhere.sections] == [it.key for it in here.sections]
    pd.testing.assert_frame_equal(elsewhere.estimates, here.estimates, check_exact=True)
