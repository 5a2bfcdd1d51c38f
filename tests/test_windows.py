"""What Windows does differently. All but one of these tests run on every system."""

import os
import subprocess
import sys

import pandas as pd
import pytest

import chronofit
from chronofit.cli import main
from chronofit.core.errors import Refusal
from chronofit_app import files


def write_participant(path, name):
    rows = "".join(f"{name},{400 + 7 * trial},{trial % 2}\n" for trial in range(20))
    path.parent.mkdir(exist_ok=True)
    path.write_text("participant,rt_ms,correct\n" + rows)


def test_wildcards_are_expanded_without_a_shell(tmp_path, capsys):
    folder, out = tmp_path / "study [1]", tmp_path / "trials.csv"
    for name in ("p1.csv", "p2.csv", "p3.txt", "~$p1.csv"):
        write_participant(folder / name, name[:2])
    assert main(["import", str(folder / "*.csv"), "--out", str(out)]) == 0
    assert pd.read_csv(out)["participant"].unique().tolist() == ["p1", "p2"]
    assert main(["import", str(folder / "*.xlsx"), "--out", str(out)]) == 2
    assert "*.xlsx" in capsys.readouterr().err


def test_redirected_output_is_utf8_whatever_the_code_page(tmp_path):
    write_participant(tmp_path / "p1.csv", "p1")
    out = tmp_path / "Łódź χ" / "trials.csv"
    said = subprocess.check_output(
        [sys.executable, "-m", "chronofit_app", "import", tmp_path / "p1.csv", "--out", out],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert str(out) in said.decode("utf-8")


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows locks an open file")
def test_a_file_that_another_program_holds_open_is_named(tmp_path, capsys):
    result = chronofit.run("ssrt", chronofit.simulate("stop-race", trials=200), resamples=0)
    chronofit.export(result, tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    with (tmp_path / "estimates.csv").open():
        with pytest.raises(Refusal, match=r"estimates\.csv seems to be open in another program"):
            chronofit.export(result, tmp_path)
        out = str(tmp_path / "estimates.csv")
        assert main(["simulate", "stop-race", "--out", out, "--overwrite"]) == 2
    assert "estimates.csv seems to be open in another program" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_work_is_not_offered_a_place_in_the_programs_own_folder(tmp_path, monkeypatch):
    program, documents = tmp_path / "Chronofit", tmp_path / "Documents"
    program.mkdir()
    documents.mkdir()
    monkeypatch.setattr(files, "user_documents_path", lambda: documents)
    monkeypatch.chdir(program)
    assert files.first_folder() == program
    monkeypatch.setattr(sys, "executable", str(program / "chronofit-window.exe"))
    assert files.first_folder() == documents
