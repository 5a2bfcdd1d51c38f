import os
import signal
import socket
import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import chronofit
from chronofit import Refusal
from chronofit.catalogue import ANALYSES, SIMULATORS
from chronofit.cli import main
from chronofit.core.errors import Cancelled
from chronofit.core.monitor import cancelled_by
from chronofit.output import resuming
from chronofit.planning import running
from chronofit.running import cluster
from chronofit.running.jobs import Job, execute
from chronofit.settings import as_texts, build
from tests.planning.loopback import loopback_cluster

OBSERVER = {"simulate": "psychometric: noise=0.6+-0.1; bias=0+-0.2", "replicates": 30}


@pytest.fixture
def local_cluster():
    pytest.importorskip("distributed")
    with loopback_cluster() as started:
        yield started


def job_of(name, **values):
    return Job(ANALYSES[name], build(ANALYSES[name].settings, values))


def assert_same_tables(one, other):
    assert list(one.tables) == list(other.tables)
    for name, table in one.tables.items():
        pd.testing.assert_frame_equal(table, other.tables[name], check_exact=True)


def test_power_is_that_of_the_t_test():
    """With no error of estimation to speak of, the contrast is a one-sample t test."""
    table = chronofit.run(
        "power",
        simulate="psychometric: bias=0.2+-0.25",
        which="bias = 0",
        participants="4,10",
        trials=1000,
        replicates=50,
        target=0.4,
    )
    people = np.array([4, 10])
    exact = stats.nct.sf(stats.t.isf(0.025, people - 1), people - 1, 0.8 * people**0.5)
    found = table.tables["power"]
    assert ((found["lower"] < exact) & (exact < found["upper"])).all()
    assert "40% power: 10 participants with 1,000 trials" in str(table)


def test_wilson_s_interval():
    exact = stats.binomtest(7, 40).proportion_ci(method="wilson")
    assert running.share(7, 40)[2:] == pytest.approx(tuple(exact), abs=1e-4)


def test_recovery_shrinks_with_the_root_of_the_trials_and_covers():
    found = chronofit.run("recovery", settings=OBSERVER, trials="200,3200", replicates=60)
    rows = found.tables["recovery"].set_index(["parameter", "trials"])
    assert set(rows.index.get_level_values(0)) == {"noise", "bias"}
    assert 2.5 < rows["rmse"][:, 200].sum() / rows["rmse"][:, 3200].sum() < 6
    assert rows["coverage"].min() > 0.87 and rows.loc[("bias", 3200), "correlation"] > 0.98


@pytest.mark.parametrize("model", sorted(set(SIMULATORS) - {"lca", "none"}))
def test_every_model_s_truth_is_what_its_analysis_estimates(model):
    stopping = hasattr(SIMULATORS[model].settings, "ssrt")
    trials = 10 * SIMULATORS[model].trials
    result = chronofit.run("recovery", simulate=model, trials=trials, replicates=1, resamples=0)
    rows = result.tables["recovery"].query("model != 'mean' and estimates > 0")
    slack = np.where(rows["unit"] == "ms", 20, 0.1 if stopping else 0.25)
    assert len(rows) and (rows["bias"].abs() <= slack + 0.25 * rows["true"].abs()).all()


def test_models_are_told_apart_and_counted():
    both = {"simulate": "mms | qms", "fit": "mixture: models=mms,qms", "trials": 2000}
    both |= {"replicates": 4, "resamples": 0}
    matrix = chronofit.run("recovery", settings=both).tables["confusion"]
    assert matrix[["chose mms", "chose qms"]].to_numpy().tolist() == [[1, 0], [0, 1]]
    assert chronofit.run("power", settings=both, detect="aic").tables["power"]["power"].min() == 1


def test_a_design_that_cannot_be_analysed_is_counted_and_has_no_power():
    result = chronofit.run("power", simulate="diffusion: v=0,3", trials="10,200", replicates=3)
    rows = result.tables["power"]
    assert rows[["not_analysed", "power"]].to_numpy().tolist() == [[3, 0], [0, 1]]
    assert "a fit needs 20" in str(result)


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("power", {"simulate": "mms", "detect": "test"}, "Name one test of these"),
        ("power", {"simulate": "difusion"}, "There is no 'difusion'"),
        ("power", {"fit": "diffusion: a"}, "NAME=VALUE"),
        ("power", {"fit": "lca-pulses: pulses=some.csv"}, "reads no files"),
        ("power", {"preset": "other"}, "dmat-power"),
        ("recovery", {"fit": "diffusion: scale=0.1"}, "changes what the estimates mean"),
        ("recovery", {"fit": "ssrt"}, "Needs go and stop|Needs stop"),
        ("recovery", {"participants": 10_000, "trials": 10_000}, "at most"),
    ],
)
def test_a_study_that_cannot_work_says_why(name, values, message):
    with pytest.raises(Refusal, match=message):
        chronofit.run(name, **{"replicates": 1, "trials": 400, "resamples": 0} | values)


@pytest.mark.parametrize("name", ["recovery", "power"])
def test_presets_read_back_from_their_text(name):
    for values in ANALYSES[name].presets.values():
        settings = job_of(name, **values).settings
        assert build(type(settings), as_texts(settings)) == settings


def test_what_a_study_remembers_stops_growing(monkeypatch):
    monkeypatch.setattr(running.Tally, "MOST_KEPT", 5)
    results = (chronofit.run("recovery", settings=OBSERVER, replicates=n) for n in (5, 20))
    few, many = (sum(it.size for it in one.sections[0].memo.values()) for one in results)
    assert few == many


def test_an_interrupted_study_resumes_to_the_same_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(running, "PUBLISH_SECONDS", 0)
    job, cancel, seen = job_of("recovery", **OBSERVER), threading.Event(), []

    def interrupted(earlier, on_section):
        def watch(section):
            on_section(section)
            seen.append(section)
            if len(seen) == 12:
                cancel.set()

        with cancelled_by(cancel):
            return execute(job, 1, watch)

    path = tmp_path / "unfinished.chronofit"
    with pytest.raises(Cancelled):
        resuming.resumed(job, path, interrupted)
    with pytest.raises(Refusal, match="other settings"):
        resuming.resumed(replace(job, seed=2), path, execute)
    straight, calls, call = execute(job, 2), [], running._Task.__call__
    monkeypatch.setattr(running._Task, "__call__", lambda *a: calls.append(a) or call(*a))
    options = [word for name, value in OBSERVER.items() for word in ("--set", f"{name}={value}")]
    assert main(["run", "recovery", *options, "--out", str(tmp_path)]) == 0
    assert len(calls) == 30 - 12 and not path.exists()
    assert_same_tables(straight, chronofit.open_project(next(tmp_path.glob("*.chronofit")))[0])


def test_a_closed_port_gets_a_clear_message(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        with pytest.raises(Refusal, match=f"No Dask scheduler answers at {address}"):
            chronofit.run("recovery", settings=OBSERVER, scheduler=address)


def test_dask_gives_the_numbers_of_threads_even_if_a_worker_is_killed(local_cluster):
    address, victim = local_cluster.scheduler_address, local_cluster.workers[0].process.process
    data = chronofit.simulate("psychometric", participants=3)
    assert_same_tables(
        *(
            chronofit.run("psychometric", data, intervals="bootstrap", resamples=20, scheduler=at)
            for at in ("", address)
        )
    )
    job, shares, pid = job_of("recovery", **OBSERVER), [], victim.pid

    def kill_midway(share):
        shares.append(share)
        if len(shares) == 5:
            os.kill(pid, signal.SIGTERM if os.name == "nt" else signal.SIGKILL)

    assert_same_tables(execute(job), execute(job, on_advance=kill_midway, scheduler=address))
    assert not victim.is_alive()


@pytest.mark.parametrize(("other", "power"), [("1,1.2", 1), ("2,4", 0)])
def test_groups_that_differ_in_drift_are_shown_the_same_stimuli(other, power):
    groups = f"diffusion: v=1,3+-0.1 | diffusion: v={other}+-0.1"
    study = {"simulate": groups, "fit": "diffusion: method=ez", "detect": "interaction"}
    result = chronofit.run(
        "power", None, study, participants=5, trials=400, replicates=2, level=0.005, workers=1
    )
    (row,) = result.tables["power"].itertuples()
    assert (row.power, row.not_analysed) == (power, 0)
