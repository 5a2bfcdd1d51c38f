import json
import subprocess
import sys

import pandas as pd
import pytest

import chronofit
from chronofit.cli import main


@pytest.fixture
def trials(tmp_path):
    path = tmp_path / "trials.csv"
    assert (
        main(f"simulate mms --trials 420 --participants 4 --set alpha=60 --out {path}".split()) == 0
    )
    return path


def test_the_command_line_gives_pythons_numbers(trials, tmp_path):
    out = tmp_path / "out"
    words = f"run stopping {trials} --out {out} --seed 5 --set resamples=40 --then compare"
    assert main(words.split()) == 0
    frame = chronofit.simulate("mms", trials=420, participants=4, alpha=60)
    known = chronofit.run("stopping", frame, seed=5, resamples=40)
    written = pd.read_csv(out / "estimates.csv")
    assert (
        ",".join(written)
        == "scope,participant,model,parameter,condition,estimate,se,lower,upper,unit,flags"
    )
    for column in ("estimate", "lower"):
        assert written[column].to_numpy() == pytest.approx(
            known.estimates[column], rel=1e-14, nan_ok=True
        )
    record = json.loads((out / "settings.json").read_text())
    assert (record["seed"], record["settings"]["resamples"]) == (5, "40")
    assert {"densities.csv", "mms_cdfs.csv", "race_cdfs.csv"} <= {
        p.name for p in (out / "points").iterdir()
    }
    assert (out / "compare/comparison.csv").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run nothing {data}", "There is no 'nothing'"),
        ("run stopping missing.csv", "missing.csv"),
        ("run stopping {data} --set rule", "NAME=VALUE"),
        ("run stopping {data} --by colour", "no column 'colour'"),
        ("run stopping {data} --workers 0", "workers"),
        ("run mixture {data} --keep trial_type=go", "Needs ignore trials"),
        ("run compare {data}", "results of another analysis"),
        ("simulate mms --trials 99999999999", "at most"),
        ("simulate mms --set pi=0.1,0.2", "one for each delay"),
    ],
)
def test_a_refusal_is_one_message_and_status_2(trials, tmp_path, capsys, words, message):
    capsys.readouterr()
    assert main([*words.format(data=trials).split(), "--out", str(tmp_path / "out")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


def test_import_never_overwrites_its_source(trials):
    before = trials.read_bytes()
    assert main(["import", str(trials), "--out", str(trials)]) == 2
    assert trials.read_bytes() == before


def test_the_command_loads_no_qt(tmp_path):
    program = (
        "import sys, chronofit_app.launch as it; it.main(); sys.exit('PySide6' in sys.modules)"
    )
    words = ["simulate", "qms", "--trials", "50", "--out", str(tmp_path / "t.csv")]
    subprocess.run([sys.executable, "-c", program, *words], check=True)
    assert len(pd.read_csv(tmp_path / "t.csv")) == 50


def test_groups_that_are_numbered_alike_are_not_merged_silently(tmp_path, capsys):
    groups = [chronofit.simulate("mms", participants=2).assign(group=name) for name in "ab"]
    pd.concat(groups).to_csv(tmp_path / "both.csv", index=False)
    assert main(["run", "ssrt", str(tmp_path / "both.csv"), "--out", str(tmp_path / "out")]) == 2
    assert "--map participant=participant,group" in capsys.readouterr().err


def test_results_exported_beside_the_data_are_not_read_as_data(tmp_path):
    data = chronofit.simulate("linearity", participants=2)
    data.to_csv(tmp_path / "trials.csv", index=False)
    chronofit.export(chronofit.run("linearity", tmp_path, resamples=0), tmp_path / "results")
    again = chronofit.import_trials(tmp_path)
    assert len(again) == len(data)
    assert again.attrs["notes"] == ("Passed over the results exported to results.",)


def test_python_shows_the_notes_that_the_command_line_does(tmp_path, capsys):
    data = chronofit.simulate("mms", participants=2, trials=200)
    data.loc[25, "rt_ms"] = 5.0
    data["phase"] = data["trial"].map(lambda trial: "test" if trial > 10 else "practice")
    data.to_csv(tmp_path / "a.csv", index=False)
    assert main(["import", str(tmp_path / "a.csv"), "--out", str(tmp_path / "b.csv")]) == 0
    _, *notes = capsys.readouterr().out.splitlines()
    program = (
        "import chronofit; chronofit.import_trials('a.csv'); chronofit.run('strategy', 'a.csv')"
    )
    shown = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert "Set aside 20 rows" in notes[0]
    assert shown.stderr.splitlines() == notes * 2
