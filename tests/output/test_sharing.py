"""An export holds what reproduces its result, and nothing else of the data."""

import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import chronofit
from chronofit.api import reproducer
from chronofit.catalogue import ANALYSES
from chronofit.output.project import Project, read_project, write_project
from chronofit.output.sharing import shareable
from chronofit.running.jobs import execute
from chronofit.running.tables import STANDARD
from tests.output.test_project import QUICK, example_of

SECRETS = [
    "example.org",
    "e-mail",
    "Hopper",
    "surname",
    "withdrew",
    "pilot_jane",
    "clinic",
    "dsm_code",
]


def everything_in(folder):
    texts = []
    for path in (path for path in folder.rglob("*") if path.is_file()):
        texts.append(path.name.encode() + path.read_bytes())
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                texts += map(archive.read, archive.namelist())
    return b"".join(texts).decode("latin-1")


def leaked(folder):
    text = everything_in(folder)
    return [secret for secret in SECRETS if secret in text]


def assert_reproduces(shared, result):
    again = reproducer(1, False)(shared)
    for name in STANDARD:
        pd.testing.assert_frame_equal(again.tables[name], result.tables[name], check_exact=True)


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    trials = chronofit.simulate("mms", participants=5, trials=300)
    trials["participant"] = trials["participant"].replace(
        {"sim01": "withdrew", "sim05": "pilot_jane"}
    )
    trials["e-mail"] = trials["participant"] + "@example.org"
    trials["half"], trials["hand"] = trials["trial"] // 151, trials["trial"] % 2
    trials["phase"] = np.where(trials["trial"] <= 10, "practice", "test")
    trials.to_csv(folder / "study.csv", index=False)
    people = {
        "participant": ["sim02", "sim03", "Hopper"],
        "surname": "Hopper",
        "dsm_code": [1, 2, 3],
    }
    pd.DataFrame(people).to_csv(folder / "clinic list.csv", index=False)
    reading = {
        "join": folder / "clinic list.csv",
        "drop": {"participant": "pilot_jane", "phase": "practice"},
    }
    cutoffs = "participant=withdrew:..700; hand=1:..650"
    more = {"by": "half", "leave_out": "withdrew", "own_cutoffs": cutoffs, "resamples": 30}
    job = chronofit.run("ssrt", folder / "study.csv", reading=reading, **more).job
    return execute(replace(job, data=replace(job.data, marks={3: True, 400: True, 700: True})))


def test_no_file_holds_an_unused_column_or_anyone_who_was_left_out(private, tmp_path):
    chronofit.export(private, tmp_path / "a", workbook=True, report=True)
    chronofit.export(chronofit.run("between", private), tmp_path / "b")
    assert leaked(tmp_path) == []
    (shared,) = chronofit.open_project(tmp_path / "a" / "project.chronofit")
    assert_reproduces(shared, private)
    assert shared.job.data.trials.conditions == ["half", "hand"]
    assert shared.job.data.sentence == private.job.data.sentence
    assert any("where phase is practice" in note for note in shared.job.data.notes)
    assert "(left out 1),participant left out,290" in (tmp_path / "a/exclusions.csv").read_text()


def test_a_saved_project_keeps_everything_and_an_export_can(private, tmp_path):
    write_project(Project.of(private), tmp_path / "a.chronofit")
    chronofit.export(private, tmp_path, all_data=True)
    for name in "a.chronofit", "project.chronofit":
        data = read_project(tmp_path / name).data
        assert data.trials.frame.equals(private.job.data.trials.frame)
        assert (data.left_out, data.notes) == ({"withdrew"}, private.job.data.notes)


@pytest.mark.parametrize("name", [name for name in ANALYSES if ANALYSES[name].takes == "trials"])
def test_every_analysis_is_reproduced_without_what_it_did_not_use(name):
    trials = example_of(name).job.data.trials.frame
    trials = pd.concat([trials.head(100).assign(participant="withdrew"), trials], ignore_index=True)
    place = trials.groupby("participant").cumcount()
    trials = trials.assign(session=place // 150, block=place // 50, surname=trials["participant"])
    if "rt_ms" in trials:
        trials["pace"] = np.where(place % 2, "slow", "fast")
        trials["rt_ms"] += 300 * (place % 2)
    result = chronofit.run(name, trials, QUICK.get(name), leave_out="withdrew", resamples=0)
    shared = shareable(result)
    assert not shared.job.data.trials.has("surname")
    assert_reproduces(shared, result)


def test_a_column_that_shows_the_rows_to_be_sorted_stays():
    trials = chronofit.simulate("mms", participants=2, trials=300).drop(columns="trial")
    trials = trials.assign(cue=np.tile(np.repeat(["a", "b"], 150), 2), surname="Hopper")
    data = shareable(chronofit.run("ssrt", trials, resamples=0)).job.data
    assert (data.trials.conditions, data.trials.ordered) == (["cue"], False)


def test_a_difficulty_that_is_found_by_name_stays():
    trials = chronofit.simulate("psychometric", participants=2, trials=400)
    trials = trials.assign(contrast=trials["stimulus"].abs(), stimulus=np.sign(trials["stimulus"]))
    result = chronofit.run("psychometric", trials, resamples=0)
    assert_reproduces(shareable(result), result)


def test_a_pulse_table_is_cut_down_too(tmp_path):
    random = np.random.default_rng(1)
    trials = pd.DataFrame({"participant": np.repeat(["s1", "withdrew"], 120)})
    trials = trials.assign(run=np.arange(240) // 60, trial=np.arange(240) % 60, duration_ms=900)
    pulses = trials.loc[trials.index.repeat(3), ["participant", "run", "trial"]]
    pulses = pulses.assign(size=random.normal(size=720), surname="Hopper")
    trials["response"] = 1 * (pulses["size"].groupby(level=0).sum() > random.normal(size=240))
    (tmp_path / "clinic").mkdir()
    pulses.to_csv(table := tmp_path / "clinic" / "fits.csv", index=False)
    result = chronofit.run("lca-pulses", trials, pulses=table, leave_out="withdrew", resamples=0)
    chronofit.export(result, tmp_path / "out")
    assert leaked(tmp_path / "out") == []
    assert_reproduces(chronofit.open_project(tmp_path / "out" / "project.chronofit")[0], result)
    with pytest.raises(chronofit.Refusal, match="never replaces an input"):
        chronofit.export(result, table.parent, overwrite=True)
