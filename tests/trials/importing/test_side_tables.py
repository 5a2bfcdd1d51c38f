"""Tables that go with the trials: participants, pulses and curves."""

import io

import numpy as np
import pandas as pd
import pytest

from chronofit import Refusal
from chronofit.settings import build
from chronofit.tasks.evidence.curve import Curve
from chronofit.tasks.timed_choice.pulse_table import read_pulses
from chronofit.tasks.timed_choice.settings import PulseSettings
from chronofit.trials.importing import import_data
from chronofit.trials.importing.ids import match_ids


def trials_of(*people, name="Subject"):
    random, size = np.random.default_rng(0), 30 * len(people)
    rt = random.integers(300, 900, size)
    return pd.DataFrame({name: np.repeat(people, 30), "RT": rt, "ACC": 1 * (rt % 7 > 0)})


def saved(folder, text, name="people.csv"):
    (folder / name).write_text(text.replace("|", "\n") + "\n")
    return folder / name


def groups(imported):
    return "".join(imported.trials.frame.groupby("participant")["group"].first().fillna("-"))


@pytest.mark.parametrize(
    ("ours", "theirs", "places"),
    [
        ("01 02 10", "10 2 1", [2, 1, 0]),
        ("sub-01 sub-02", "2 1", [1, 0]),
        ("1 2", "S002 S001", [1, 0]),
        ("sub-01", "Subject_1", [0]),
        ("c1 p1", "P01 C-01", [1, 0]),
        ("7", "7.0", [0]),
        ("01 1", "1", [-1, 0]),
        ("1", "01 001", [-1]),
        ("ab AB", "AB ab", [1, 0]),
        ("C01 C02", "P01 P02", [-1, -1]),
        ("S01", "P01", [-1]),
        ("C01 C02", "1 2", [-1, -1]),
        ("C01 P02", "1 2", [-1, -1]),
        ("1.1 1.01 1_2", "1.10 12", [-1, -1, -1]),
        ("1a 1b", "1", [-1, -1]),
    ],
)
def test_only_ids_that_name_the_same_person_match(ours, theirs, places):
    assert match_ids(ours.split(), theirs.split()).tolist() == places


@pytest.mark.parametrize(
    "table",
    [
        "id,Subject,group|1,3,c|2,1,a|3,2,b",
        "id,participant,group|1,3,c|2,1,a|3,2,b",
        ",Kennung,group|1,3,c|2,1,a|3,2,b",
        "group,age,vp|c,1,3|a,2,1|b,3,2",
        "id,group|1,a|2,b|3,c",
        ",group,age|1,a,20|2,b,30|3,c,40",
        ",group,Comment|1,a,|2,b,glad to be a participant but my response key stuck|3,c,",
        "Subject;group|01;a|;|Subject;group|02;b|03;c|Total;3",
    ],
)
def test_a_join_finds_the_ids(tmp_path, table):
    assert groups(import_data(trials_of(1, 2, 3), join=saved(tmp_path, table))) == "abc"


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("id,Subject,group|1,P1x,a|2,P2x,b|3,P3x,c", "column Subject: P1x"),
        ("row_number,group|1,a|2,b|3,c", "No participant"),
        (",name,group|1,Ann,a|2,Bo,b|3,Cy,c|4,Di,d", "No participant"),
        ("age,group|3,a|1,b|2,c", "No participant"),
        ("vp,participant,group|2,3,a|3,1,b|1,2,c", "they disagree"),
    ],
)
def test_a_join_takes_no_row_number_or_other_column_for_the_ids(tmp_path, table, cause):
    with pytest.raises(Refusal, match=cause):
        import_data(trials_of(1, 2, 3), join=saved(tmp_path, table))


def test_a_join_says_whom_it_could_not_match_and_which_cell_is_no_number(tmp_path):
    table = saved(tmp_path, "Subject,group,age|1,a,20|3,c,3o|9,z,41")
    imported = import_data(trials_of(1, 2, 3), join=table)
    assert groups(imported) == "a-c"
    for words in "no row for 1 participant: 2", "without trials: 9", "row 3, column age: '3o'":
        assert words in " ".join(imported.notes)


def test_a_table_of_words_alone_has_its_names_in_the_first_row(tmp_path):
    table = saved(tmp_path, "Kennung,group|BX,b|AY,a")
    assert groups(import_data(trials_of("AY", "BX"), join=table)) == "ab"


def test_a_joined_table_takes_the_named_encoding_and_shows_a_guessed_one(tmp_path):
    (path := tmp_path / "people.csv").write_text("Subject,group\n1,Лицей\n2,Школа\n", "cp1251")
    assert groups(import_data(trials_of(1, 2), join=path, encoding="cp1251")) == "ЛицейШкола"
    assert "is not Unicode" in import_data(trials_of(1, 2), join=path).notes[-1]


def test_people_numbered_within_groups_are_joined_by_both_columns():
    trials = pd.concat([trials_of(1, 2).assign(site=site) for site in "xy"])
    trials["RT"] += np.arange(120)
    people = pd.read_csv(io.StringIO("site,Subject,group\ny,1,b\nx,1,a\nx,2,c\ny,2,d"))
    imported = import_data(trials, map={"participant": ["Subject", "site"]}, join=people)
    assert groups(imported) == "abcd"


def test_a_table_that_merely_lies_beside_the_data_does_not_stop_them_being_read(tmp_path):
    trials_of("C01", "C02").to_csv(tmp_path / "trials.csv", index=False)
    saved(tmp_path, "Subject,group|P01,a|P02,b", "participants.csv")
    imported = import_data(tmp_path)
    assert not imported.trials.has("group") and "was not joined" in " ".join(imported.notes)


@pytest.mark.parametrize(
    ("labels", "levels"),
    [
        (["1.1", "1.10"] * 30, ["1.1", "1.10"]),
        (["0.1", "0.2"] * 15 + ["0.10", "0.20"] * 15, ["0.1", "0.2"]),
        (["1", "1.0", "2"] * 20, ["1", "2"]),
    ],
)
def test_labels_that_one_person_has_in_two_spellings_are_two_levels(tmp_path, labels, levels):
    trials_of(1, 2).assign(item=labels).to_csv(tmp_path / "a.csv", index=False)
    assert list(import_data(tmp_path / "a.csv").trials.rows_by("item")) == levels


def pulses_from(folder, rows):
    frame = trials_of("sub-01").assign(trial=range(1, 31), duration_ms=1000)
    table = saved(folder, "|".join(["subject,trial,size,onset", *rows]), "pulses.csv")
    settings = build(PulseSettings, {"pulses": table, "width": 100})
    return read_pulses(import_data(frame).trials, settings)


PULSES = [f"1,{trial},0.5,{onset}" for trial in range(1, 31) for onset in (0.1, 0.6)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,2,0.5,0.3x", "pulses.csv, row 6, column onset: '0.3x' is not a number"),
        ("1,2,#REF!,0.3", "row 6, column size"),
        ("1,two,0.5,0.3", "row 6, column trial"),
    ],
)
def test_a_bad_cell_of_a_pulse_table_is_named(tmp_path, row, cause):
    with pytest.raises(Refusal, match=cause):
        pulses_from(tmp_path, [*PULSES[:3], ",,,", row, *PULSES[3:]])


def test_a_pulse_table_that_was_pasted_twice_counts_once_and_says_so(tmp_path):
    pulses = pulses_from(tmp_path, [*PULSES, "subject,trial,size,onset", *PULSES])
    assert len(pulses.size) == 60
    assert "60 rows that the table has twice" in pulses.source and "header" in pulses.source


def test_a_bad_cell_among_the_trials_own_pulses_is_named():
    frame = trials_of("s1").assign(duration_ms=900, pulse1=0.5, pulse2=["-1", "x", "1"] * 10)
    with pytest.raises(Refusal, match="row 2 of participant s1, column pulse2: 'x'"):
        read_pulses(import_data(frame).trials, PulseSettings())


def test_a_curve_is_read_as_people_save_it_and_its_bad_cell_is_named(tmp_path):
    path = saved(tmp_path, "My curve;|Magnitude;Evidence|0,1;0,5|0,2;0,75|;", "curve.csv")
    assert Curve.parse(str(path)) == Curve(("0.1", "0.2"), (0.5, 0.75))
    path = saved(tmp_path, "magnitude,evidence|1,1|2,2|3x,2.5", "bad.csv")
    with pytest.raises(Refusal, match=r"bad\.csv, row 4, column magnitude: '3x'"):
        Curve.parse(str(path))
