"""The study's design, and rules that exclude participants."""

import numpy as np
import pandas as pd
import pytest

import chronofit
from chronofit.api import load
from chronofit.trials.carrying import carried
from chronofit.trials.declaring import with_levels
from chronofit.trials.study_design import design_of


@pytest.fixture(scope="module")
def frame():
    random, size = np.random.default_rng(1), 12 * 200
    person = np.arange(size) // 200
    correct = random.random(size) < np.where(person == 0, 0.55, 0.95)
    frame = pd.DataFrame(
        {
            "participant": [f"p{at}" for at in person],
            "rt_ms": random.normal(600, 60, size),
            "correct": correct * 1,
            "block": np.arange(size) % 200 // 50,
            "load": random.choice(["low", "medium", "high"], size),
            "sound": np.where(correct, "chime", "buzz"),
            "picture": random.integers(100, size=size),
            "dx": person % 2,
            "sex": np.where(person % 3, "f", "m"),
            "age": 20 + 3 * person,
            "symptoms": person**2,
            "email": [f"p{at}@example.org" for at in person],
        }
    )
    frame.loc[frame.index[200:400:4], ["rt_ms", "correct"]] = np.nan
    return frame


def data_of(frame, **settings):
    return load(frame, settings, {}, False)


def test_the_design_is_guessed_and_can_be_corrected(frame):
    design = design_of(data_of(frame).trials)
    assert (design.within, design.between, design.covariates) == (("load",), ("dx",), ("age",))
    assert not {"email", "picture"} & design.uses.keys()
    design = design_of(data_of(frame, design="sex: between; age: unused; block: within").chosen)
    assert (design.within, design.between) == (("block", "load"), ("dx", "sex"))
    assert not design.covariates
    for wrong in ("load: between", "sex: covariate", "dx: (2=x)", "nothing: within", "load"):
        with pytest.raises(chronofit.Refusal):
            data_of(frame, design=wrong)


def test_levels_keep_their_names_and_order_everywhere(frame):
    design = "load: (low < medium < high); dx: (1=patients, 0=controls)"
    result = chronofit.run("describe", frame, design=design, by="dx", workers=1)
    means = result.estimates.query("scope == 'group' and parameter == 'mean_rt'")
    assert list(means.dx.unique()) == ["patients", "controls"]
    assert list(means.condition.unique()) == ["low", "medium", "high"]
    (cdfs,) = (figure for figure in result.sections[0].figures if figure.name == "rt_cdfs")
    assert [layer.colour for layer in cdfs.layers[::2]] == [1000, 1050, 1100]


def test_renaming_keeps_cut_offs_and_outlasts_a_new_reading(frame):
    before = data_of(frame, own_cutoffs="load=low:..650")
    renamed = with_levels(before, "load", {"low": "easy"})
    renamed = with_levels(renamed, "load", {"high": "hard", "easy": "simple"})
    again, lost = carried(renamed, data_of(frame), np.arange(len(frame)), [])
    assert not lost and list(again.chosen.rows_by("load")) == ["hard", "simple", "medium"]
    assert (again.chosen.kept == before.chosen.kept).all() and not before.chosen.kept.all()


def test_rules_exclude_participants_with_their_reasons(frame, tmp_path):
    rules = {"least_accuracy": 70, "most_omissions": 20}
    result = chronofit.run("describe", frame, rules, leave_out=["p5"], workers=1)
    sentence = result.job.data.sentence
    assert sentence.startswith(
        "We excluded 2 of 12 participants, for accuracy below 70% (n = 1) and more than 20% "
        "omissions (n = 1). We left out 1 further participant."
    )
    assert not {"p0", "p1", "p5"} & set(result.estimates.participant)
    reasons = result.tables["exclusions"].set_index("participant").reason
    assert reasons["p0"] == "participant: accuracy below 70%"
    chronofit.export(result, tmp_path)
    (saved,) = chronofit.open_project(tmp_path / "project.chronofit")
    assert saved.job.data.sentence == sentence and "p0" not in saved.job.data.trials.people
    table = chronofit.import_trials(frame, **rules)
    assert set(table.participant[table.excluded != ""]) == {"p0", "p1"}


@pytest.mark.parametrize("rule", [{"least_accuracy": 0.7}, {"consensus_checks": True}])
def test_a_rule_that_could_not_work_is_refused(frame, rule):
    with pytest.raises(chronofit.Refusal, match=r"percent|Needs stop trials"):
        data_of(frame, **rule)


def test_the_consensus_checks_find_those_who_do_not_stop():
    plain = {"trials": 200, "stop_share": 0.25, "ignore_share": 0, "staircase": 50, "delays": 200}
    trials = chronofit.simulate("mms", plain, participants=4)
    stop = trials.trial_type == "stop"
    trials.loc[stop & (trials.participant == "sim01"), "rt_ms"] = 300.0 + np.arange(50)
    trials.loc[stop & (trials.participant == "sim02"), "rt_ms"] += 300
    data = data_of(
        trials.drop(columns=["response", "correct"], errors="ignore"), consensus_checks=True
    )
    assert data.absent == {
        "sim01": ("responses on over 75% of stop trials",),
        "sim02": ("failed stops slower than go responses",),
    }
