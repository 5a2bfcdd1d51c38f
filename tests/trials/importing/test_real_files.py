"""Other people's files, against their authors' tables and model-labelled answers."""

import json

import numpy as np
import pandas as pd
import pytest

from chronofit.output.csv import write_table
from chronofit.trials.importing import Recipe, import_data, interpret, load
from tests.trials.importing.lookalikes import refusal

ZANDBELT = {
    "types": {"SB": "stop", "SL": "skip", "SR": "skip"},
    "keep": {"r": ["RB", "RBO", "NR"]},
}


@pytest.mark.parametrize(
    ("name", "suffix", "options"),
    [
        ("zandbelt", ".csv", ZANDBELT),
        ("bissett_selective", ".xlsx", {}),
        ("eisenberg", ".csv.gz", {}),
        ("ucla", "", {}),
    ],
)
def test_native_files_give_their_trial_tables(shared, name, suffix, options):
    folder = shared / "data" / "stopping"
    found = import_data(folder / f"{name}_native{suffix}", **options).trials.frame
    wanted = pd.read_csv(folder / f"{name}.csv", dtype={"participant": "str"})
    found, wanted = (t.sort_values("participant", kind="stable") for t in (found, wanted))
    assert len(found) == len(wanted)
    compared = (wanted["rt_ms"] != 0).to_numpy()
    for role in "participant", "trial_type":
        assert found[role].tolist() == wanted[role].tolist()
    for role in "delay_ms", "rt_ms", "correct":
        np.testing.assert_allclose(found[role][compared], wanted[role][compared], atol=1e-3)


def measures(trials):
    rt, go, stop = trials.numbers("rt_ms"), trials.of_type("go"), trials.of_type("stop")
    return {
        "trials": len(trials),
        "go": go.sum(),
        "stop": stop.sum(),
        "correct": np.nansum(trials.numbers("correct")),
        "go_omitted": np.isnan(rt[go]).sum(),
        "stop_responded": np.isfinite(rt[stop]).sum(),
        "mean_rt_ms": pd.Series(rt).mean(),
        "mean_go_rt_ms": pd.Series(rt[go]).mean(),
        "mean_failed_stop_rt_ms": pd.Series(rt[stop]).mean(),
        "mean_ssd_ms": pd.Series(trials.numbers("delay_ms")).mean(),
    }


def test_lab_files_need_no_correction(shared, tmp_path):
    folder = shared / "data" / "lab_files"
    answers = json.loads((folder / "answers.json").read_text())
    assert "No trials were recognised" in refusal(folder / "no_trials.sav")
    for name in answers.keys() - {"no_trials.sav"}:
        answer = answers[answers[name]["answer"].get("same_as", name)]["answer"]
        imported = import_data(folder / name)
        found = {key: value for key, value in measures(imported.trials).items() if key in answer}
        assert found == pytest.approx({key: answer[key] for key in found}, abs=0.0051), name
        assert len(found) >= 2
        write_table(imported.trials.frame, tmp_path / "trials.csv")
        for again in (
            import_data(tmp_path / "trials.csv"),
            import_data(folder / name, recipe=imported.recipe),
        ):
            pd.testing.assert_frame_equal(again.trials.frame, imported.trials.frame, obj=name)


@pytest.mark.parametrize(
    ("name", "people", "roles"),
    [
        ("choice/speed_acc", 17, {"rt_ms": "rt (s)", "correct": "response = stim_cat"}),
        ("choice/roitman2002", 2, {"participant": "monkey", "correct": "correct"}),
        ("choice/ulrich2015_flanker", 16, {"correct": "Error"}),
        ("choice/cavanagh2011", 14, {"response": "response", "confidence": None}),
        ("choice/krajbich", 30, {"response": "choice"}),
        ("evidence/maniscalco", 41, {"stimulus": "Contrast and Stimulus", "rt_ms": "RT_dec (s)"}),
        ("evidence/shekhar", 20, {"stimulus": "stimuli", "confidence": "confidence"}),
        ("evidence/stine", 6, {"stimulus": "coherence", "rt_ms": None}),
    ],
)
def test_published_tables(shared, name, people, roles):
    imported = import_data(shared / "data" / f"{name}.csv")
    assert len(imported.trials.people) == people
    assert {role: imported.roles.get(role) for role in roles} == roles


def test_published_tables_in_doubt(shared):
    assert "--map participant=id,group" in refusal(shared / "data/choice/med_dec.csv")
    assert "--units rt_ms=mixed" in refusal(shared / "data/evidence/stine.csv", map={"rt": "time"})


def test_look_alikes_of_files_that_were_misread(shared):
    folder = shared / "cases" / "lab_files"
    for name, answer in json.loads((folder / "answers.json").read_text()).items():
        raw = load(folder / name)
        reading = interpret(raw, Recipe(), raw.people_table)
        assert not reading.questions or not raw.sheets[0].header, name
        trials = reading.trials
        assert len(trials.people) == answer["participants"], name
        for kind, wanted in answer["types"].items():
            own = trials.frame[trials.of_type(kind.replace("all", "go"))]
            own = own.reindex(columns=["rt_ms", "delay_ms", "correct"])
            found = {
                "trials": len(own),
                "responses": own.rt_ms.count(),
                "correct": own.correct.sum(),
            }
            found |= {"mean_rt_ms": own.rt_ms.mean(), "mean_delay_ms": own.delay_ms.mean()}
            wanted = {key: value for key, value in wanted.items() if value is not None}
            assert {key: found[key] for key in wanted} == pytest.approx(wanted, abs=0.0051), name
