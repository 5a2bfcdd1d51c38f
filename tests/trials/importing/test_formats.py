"""R, JSON lines, MATLAB workspaces, merged cells, other encodings and further layouts."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
import rdata
from scipy.io import savemat

from chronofit.trials.importing import import_data
from chronofit.trials.importing.formats import read_file
from tests.trials.importing.lookalikes import (
    assert_reads_as,
    assert_reads_as_stop_task,
    choices,
    interleaved,
    refusal,
    session,
    write,
)

STOP, CHOICE = session(), choices()
TABLE = STOP[["trial_type", "delay_ms", "rt_ms", "correct"]]
BOTH = pd.concat([STOP, session(2)])


@pytest.mark.parametrize("compression", ["gzip", "bzip2", "xz", None])
def test_r_data_frames(tmp_path, compression):
    frame = TABLE.astype({"trial_type": "category", "correct": "boolean"})
    frame["trial_type"] = frame.trial_type.cat.rename_categories(pd.Index(["go", "stop"], object))
    rdata.write_rds(tmp_path / "a.rds", frame, compression=compression)
    rdata.write_rda(tmp_path / "a.RData", {"n": 3, "trials": frame}, compression=compression)
    for name in "a.rds", "a.RData":
        assert_reads_as_stop_task(import_data(tmp_path / name), STOP)


def test_an_r_file_without_a_table(tmp_path):
    rdata.write_rds(tmp_path / "a.rds", "words")
    assert "holds no data frame" in refusal(tmp_path / "a.rds")


def test_json_in_lines_lists_or_columns(tmp_path):
    frames = [own[list(TABLE)].assign(subject=at) for at, own in enumerate([STOP, session(2)])]
    lists = [frame.to_json(orient="records") for frame in frames]
    nested = [{"subject": at, "data": json.loads(own)} for at, own in enumerate(lists)]
    for text in (
        pd.concat(frames).to_json(orient="records", lines=True),
        "\n".join(lists),
        "".join(lists),
        "\n".join(map(json.dumps, nested)),
        json.dumps(nested),
        json.dumps(pd.concat(frames).to_dict("list")),
    ):
        (tmp_path / "a.jsonl").write_text(text)
        imported = import_data(tmp_path)
        assert_reads_as_stop_task(imported, BOTH)
        assert len(imported.trials.people) == 2


def test_a_matlab_workspace_of_trials_by_blocks(tmp_path):
    def matrix(column):
        return column.to_numpy(float).reshape(4, 30).T

    prompts = np.array(["Code", "Age", "Hand"], dtype=object)
    left_over = {"prompt": prompts, "answer": prompts, "thisRt": 400.0, "correct": 1}
    matrices = {"AllRt": matrix(CHOICE.rt_ms), "AllCorrect": matrix(CHOICE.correct)}
    savemat(tmp_path / "a.mat", left_over | matrices | {"nBlocks": 4})
    imported = import_data(tmp_path / "a.mat")
    assert_reads_as(imported, CHOICE)
    assert imported.trials.frame["block"].tolist() == np.repeat([1, 2, 3, 4], 30).tolist()
    savemat(tmp_path / "a.mat", matrices)
    assert "--map participant=axis2" in refusal(tmp_path / "a.mat")


def test_a_matlab_struct_for_each_person(tmp_path):
    people = np.empty(2, dtype=[(name, object) for name in ("stop", "ssd", "rt", "acc")])
    for place, own in enumerate([STOP, session(2)]):
        people[place] = tuple(own[["stop", "delay_ms", "rt_ms", "correct"]].to_numpy(float).T)
    savemat(tmp_path / "a.mat", {"subjects": people})
    imported = import_data(tmp_path / "a.mat")
    assert_reads_as_stop_task(imported, BOTH)
    assert list(imported.trials.people) == ["1", "2"]


def test_a_matlab_cell_for_each_person_with_names_beside_it(tmp_path):
    matrices = np.empty(2, dtype=object)
    for place, own in enumerate([STOP, session(2)]):
        matrices[place] = own[["stop", "delay_ms", "rt_ms", "correct"]].to_numpy(float)
    names = np.array(["stop", "ssd", "rt", "acc"], dtype=object)
    savemat(tmp_path / "a.mat", {"data": matrices, "labels": names})
    assert "Each sheet is a participant" in refusal(tmp_path / "a.mat")
    assert_reads_as_stop_task(import_data(tmp_path, map={"participant": "sheet_name"}), BOTH)


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Study 1"], ["pace", "rt"], *(["", rt] for rt in CHOICE.rt_ms.dropna()[:40])]:
        book.active.append(row)
    book.active["A3"], book.active["A23"] = "fast", "slow"
    for cells in "A1:B1", "A3:A22", "A23:A42":
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    paces = import_data(tmp_path / "a.xlsx").trials.frame["pace"]
    assert paces.tolist() == ["fast"] * 20 + ["slow"] * 20


@pytest.mark.parametrize(
    ("encoding", "levels"), [("cp1251", ["слово", "неслово"]), ("cp932", ["一致", "不一致"])]
)
def test_other_encodings_are_named(tmp_path, encoding, levels):
    columns = {"rt": CHOICE.rt_ms, "kind": np.resize(levels, len(CHOICE))}
    path = write(tmp_path / "a.csv", columns, encoding=encoding)
    assert f"--encoding {encoding}  (" in refusal(path)
    imported = import_data(path, encoding=encoding)
    for way in imported, import_data(path, recipe=imported.recipe):
        assert set(way.trials.frame["kind"]) == set(levels)
    assert "does not take 'base64'" in refusal(path, encoding="base64")


def test_words_in_a_comment_do_not_make_spaces_the_separator(tmp_path):
    rows = [",Sex,Comment", "1,0,", "2,1,glad to be a participant though my response key stuck"]
    (tmp_path / "a.csv").write_text("\n".join([*rows, "3,0,", "4,1,"]))
    assert list(read_file(tmp_path / "a.csv")[0].columns) == ["column1", "Sex", "Comment"]


def test_osari_has_tabs_in_its_header_and_spaces_below(tmp_path):
    columns = [1, "main", STOP.trial, STOP.stop, STOP.rt_ms.notna() * 1]
    frame = pd.DataFrame(dict(enumerate([*columns, STOP.delay_ms / 1000, STOP.rt_ms / 1000])))
    rows = frame.to_csv(sep=" ", header=False, index=False, na_rep="NaN")
    (tmp_path / "a.txt").write_text("block\ttrialType\ttrial\tsignal\tresponse\tssd\trt\n" + rows)
    assert_reads_as(import_data(tmp_path / "a.txt"), STOP, ["trial_type", "delay_ms", "rt_ms"])


def test_labjs():
    missed = CHOICE.rt_ms.isna()
    target = pd.DataFrame(
        {
            "sender": "target",
            "sender_type": "canvas.Screen",
            "duration": CHOICE.rt_ms.fillna(1503),
            "ended_on": np.where(missed, "timeout", "response"),
            "response": CHOICE.key,
            "correctResponse": CHOICE.due,
            "correct": CHOICE.correct.mask(missed),
        }
    )
    bare = target[["sender_type"]]
    cross = bare.assign(sender="cross", duration=500, ended_on="timeout")
    whole = bare.assign(sender="round", sender_type="flow.Sequence", ended_on="completion")
    imported = import_data(interleaved(cross, target, whole.assign(duration=2000)))
    assert_reads_as(imported, CHOICE, ["rt_ms"])
    assert np.nansum(imported.trials.numbers("correct")) == CHOICE.correct.sum()


def test_emc2_with_an_infinite_delay_on_go_trials(tmp_path):
    columns = {"subjects": "a", "S": STOP.due, "R": STOP.key, "rt": STOP.rt_ms / 1000}
    frame = pd.DataFrame(columns | {"SSD": STOP.delay_ms.fillna(np.inf) / 1000})
    for data in frame, write(tmp_path / "a.csv", frame):
        assert_reads_as_stop_task(import_data(data), STOP)


def test_the_confidence_database():
    sides = {"left": 1, "right": 2}
    columns = {"Stimulus": CHOICE.due.map(sides), "Response": CHOICE.key.map(sides)}
    columns |= {"Subj_idx": 1, "Confidence": CHOICE.trial % 4, "RT_decConf": CHOICE.rt_ms / 1000}
    imported = import_data(pd.DataFrame(columns))
    assert_reads_as(imported, CHOICE)
    assert (imported.trials.numbers("stimulus") == 2 * columns["Stimulus"] - 3).all()


def test_psytoolkits_stop_task(tmp_path):
    after, silent = STOP.delay_ms < STOP.rt_ms.fillna(np.inf), STOP.rt_ms.isna()
    columns = [
        STOP.trial_type.replace("stop", "nogo"),
        STOP.due,
        STOP.delay_ms.fillna(0),
        STOP.rt_ms.fillna(1500).mask(after, STOP.delay_ms),
        np.where(after | silent, 3, 1),
        (STOP.rt_ms.fillna(1500) - STOP.delay_ms).where(after, 0),
        np.where(after, np.where(silent, 3, 1), 0),
        STOP.correct,
    ]
    path = write(tmp_path / "a.txt", dict(enumerate(columns)), sep=" ", header=False)
    assert_reads_as_stop_task(import_data(path), STOP)


def test_a_bids_table_of_participants_may_hold_a_mean_rt(tmp_path):
    for name, own in ("sub-01", STOP), ("sub-02", session(2)):
        events = {"onset": own.trial * 3, "duration": 1, "trial_type": own.trial_type}
        events |= {"SSD": own.delay_ms / 1000, "response_time": own.rt_ms / 1000}
        write(tmp_path / name / "func" / f"{name}_task-stop_events.tsv", events, sep="\t")
    people = {"participant_id": ["sub-01", "sub-02"], "go_rt": [480, 500]}
    write(tmp_path / "participants.tsv", people, sep="\t")
    assert set(import_data(tmp_path).trials.frame["go_rt"]) == {480, 500}
