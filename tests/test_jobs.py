import os
import subprocess
import sys

import pandas as pd
import pytest

import chronofit


@pytest.fixture(scope="module")
def study():
    return chronofit.simulate("mms", participants=5, trials=420)


def assert_same(first, second):
    assert list(first.tables) == list(second.tables)
    for name, table in first.tables.items():
        pd.testing.assert_frame_equal(table, second.tables[name], check_exact=True)


def test_numbers_depend_on_the_seed_and_not_on_workers_or_the_order_of_people(study):
    usual = chronofit.run("stopping", study, resamples=60, workers=1)
    backwards = study.sort_values("participant", ascending=False, kind="stable")
    assert_same(usual, chronofit.run("stopping", backwards, resamples=60, workers=3))
    reseeded = chronofit.run("stopping", study, resamples=60, seed=2)
    assert reseeded.estimates.estimate.equals(usual.estimates.estimate)
    assert not reseeded.estimates.lower.equals(usual.estimates.lower)


def test_a_split_repeats_the_analysis_and_survives_a_useless_level(study):
    block = (study.trial > 210).map({False: "early", True: "late"}).mask(study.trial < 4, "tiny")
    result = chronofit.run("mixture", study.assign(block=block), by="block", resamples=0)
    long = [table for name, table in result.tables.items() if name != "wide"]
    assert all(table.columns[0] == "block" for table in long)
    assert result.tables["wide"].participant.is_unique
    assert {"mms_alpha_early", "mms_alpha_late"} <= set(result.tables["wide"])
    alone = chronofit.run("mixture", study[block == "late"], resamples=0).estimates
    assert list(result.estimates.query("block == 'late'").estimate.fillna(-1)) == list(
        alone.estimate.fillna(-1)
    )
    assert "Not analysed." in set(result.tables["verdicts"].query("block == 'tiny'").verdict)


def test_a_participant_who_is_left_out_is_counted(study):
    result = chronofit.run("ssrt", study, leave_out=["sim02"], resamples=0)
    assert "sim02" not in set(result.estimates.participant)
    assert result.tables["exclusions"].to_numpy().tolist() == [
        ["sim02", "participant left out", 420]
    ]


def test_a_kernel_is_recompiled_when_one_that_it_calls_changes(tmp_path):
    header = "from chronofit.core.jit import kernel\n"
    (tmp_path / "outer.py").write_text(f"{header}from inner import f\n@kernel\ndef g(): return f()")
    options = {"cwd": tmp_path, "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}}
    for value in (1, 22):
        (tmp_path / "inner.py").write_text(f"{header}@kernel\ndef f(): return {value}")
        command = [sys.executable, "-c", "from outer import g; print(g())"]
        assert int(subprocess.check_output(command, **options)) == value


def test_go_trials_are_shared_when_the_split_is_by_the_signal(study):
    modality = (study.trial % 2).map({0: "seen", 1: "heard"}).mask(study.trial_type == "go")
    result = chronofit.run("ssrt", study.assign(modality=modality), by="modality", resamples=0)
    checks = result.tables["ssrt_checks"].groupby("modality")[["go_trials", "stop_trials"]].sum()
    assert checks.go_trials.to_dict() == {"heard": 900, "seen": 900}
    assert checks.stop_trials.sum() == 600
