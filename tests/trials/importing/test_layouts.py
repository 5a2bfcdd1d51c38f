"""Each program's conventions, on simulated files written the way that it writes them."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from chronofit.trials.importing import import_data
from tests.trials.importing.lookalikes import (
    DEADLINE,
    assert_reads_as,
    assert_reads_as_stop_task,
    choices,
    interleaved,
    refusal,
    session,
    write,
)


def psychopy(truth, loop="trials", keyboard="resp"):
    return pd.DataFrame(
        {
            "stopTrial": truth.stop,
            "corrAns": truth.due,
            f"{loop}.thisRepN": 0,
            f"{loop}.thisN": truth.trial - 1,
            f"{keyboard}.keys": truth.key.fillna("None"),
            f"{keyboard}.corr": truth.correct,
            f"{keyboard}.rt": truth.rt_ms / 1000,
            "ssd": truth.next_ms / 1000,
        }
    )


def psychopy_file(path, *parts):
    welcome = pd.DataFrame({"key_resp.keys": ["space"], "key_resp.rt": [4.2]})
    frame = pd.concat([welcome, *parts, welcome]).assign(participant="007", expName="task")
    return write(path, frame.assign(psychopyVersion="2023.2.3"), encoding="utf-8-sig")


@pytest.mark.parametrize("seed", range(5))
def test_psychopy_with_practice_and_a_delay_logged_after_the_step(tmp_path, seed):
    truth = session(seed)
    practice = psychopy(session(99, 16), "practiceLoop", "resp_2")
    imported = import_data(psychopy_file(tmp_path / "a.csv", practice, psychopy(truth)))
    assert_reads_as_stop_task(imported, truth)
    assert list(imported.trials.people) == ["007"]
    assert any("after the staircase" in note for note in imported.notes)


def test_psychopy_asks_about_an_unnamed_earlier_phase(tmp_path):
    truth = session()
    earlier = psychopy(session(99, 16), "trials_2", "resp_2")
    path = psychopy_file(tmp_path / "a.csv", earlier, psychopy(truth))
    assert "--map rt_ms=resp.rt" in refusal(path)
    assert_reads_as_stop_task(import_data(path, map={"rt": "resp.rt"}), truth)


def test_psychopy_online_leaves_no_trace_of_a_missed_response(tmp_path):
    truth = choices()
    trials = psychopy(truth).drop(columns=["resp.corr", "ssd", "stopTrial"])
    path = psychopy_file(tmp_path / "a.csv", trials.assign(**{"resp.keys": truth.key}))
    assert "--map marker=trials.thisRepN" in refusal(path)
    assert_reads_as(import_data(path, map={"marker": "trials.thisRepN"}), truth)


def jspsych(truth, labelled):
    plugin = {"trial_type": "html-keyboard-response"}
    trials = pd.DataFrame(
        {"rt": truth.rt_ms, "stimulus": truth.due, "response": truth.key, **plugin}
    ).assign(correct=truth.correct == 1)
    crosses = pd.DataFrame({"rt": None, "stimulus": "+", **plugin}, index=truth.index)
    hello = pd.DataFrame({"rt": [5210], "stimulus": "<p>Hi,\nall</p>", "response": " ", **plugin})
    if labelled:
        trials["task"], crosses["task"] = "response", "cross"
    frame = pd.concat([hello, interleaved(crosses, trials), hello], ignore_index=True)
    return frame.assign(trial_index=frame.index, time_elapsed=frame.index * 900)


@pytest.mark.parametrize("labelled", [True, False])
def test_jspsych_screens_are_not_trials(tmp_path, labelled):
    truth = choices()
    frame = jspsych(truth, labelled)
    assert_reads_as(import_data(write(tmp_path / "a.csv", frame, na_rep="null")), truth)
    (tmp_path / "a.json").write_text(frame.to_json(orient="records"))
    assert_reads_as(import_data(tmp_path / "a.json"), truth)


def test_jspsych_with_nothing_scored_asks(tmp_path):
    truth = choices()
    path = write(tmp_path / "a.csv", jspsych(truth, True).drop(columns="correct"))
    assert "--keep task=response" in refusal(path)
    assert_reads_as(import_data(path, keep={"task": "response"}), truth, ["rt_ms"])
    unlabelled = jspsych(truth, False).drop(columns="correct")
    assert "--map marker=" in refusal(unlabelled)


def test_opensesame_logs_the_timeout_as_an_rt(tmp_path):
    truth, practice = choices(), choices(2, 10)
    both = pd.concat([practice.assign(practice="yes"), truth.assign(practice="no")])
    times = both.rt_ms.fillna(DEADLINE + 0.4)
    columns = {
        "acc": np.linspace(100, 90, len(both)),
        "avg_rt": times.expanding().mean(),
        "correct": both.correct,
        "count_trial_sequence": range(len(both)),
        "practice": both.practice,
        "response": both.key.fillna("None"),
        "response_time": times,
        "response_time_welcome": 8000,
        "subject_nr": 3,
    }
    assert_reads_as(import_data(write(tmp_path / "subject-3.csv", columns)), truth)


def eprime_frames(truth):
    for row in truth.itertuples():
        slide = "StopSlide" if row.stop else "GoSlide"
        yield {
            "Procedure": "StopProc" if row.stop else "GoProc",
            "Running": "TrialList",
            **({"SSD": int(row.delay_ms)} if row.stop else {}),
            f"{slide}.ACC": row.correct,
            f"{slide}.RT": 0 if np.isnan(row.rt_ms) else int(row.rt_ms),
            f"{slide}.RTTime": 10_000 + 2000 * row.trial,
            f"{slide}.RESP": "" if pd.isna(row.key) else row.key,
            f"{slide}.CRESP": "" if row.stop else row.due,
        }


def test_eprime_log_with_nested_levels(tmp_path):
    def frame(level, attributes):
        lines = [f"Level: {level}", "*** LogFrame Start ***"]
        lines += [f"{name}: {value}" for name, value in attributes.items()]
        return ["\t" * (level - 1) + line for line in [*lines, "*** LogFrame End ***"]]

    truth = session()
    lines = ["*** Header Start ***", "Experiment: SST", "Subject: 12", "*** Header End ***"]
    for block, trials in ("PracBlock", session(2, 12)), ("TestBlock", truth):
        lines += [line for own in eprime_frames(trials) for line in frame(3, own)]
        lines += frame(2, {"Procedure": block, "Rest.RT": 4000, "Rest.RESP": "{SPACE}"})
    lines += frame(1, {"Experiment": "SST", "Subject": 12})
    (tmp_path / "SST-12-1.txt").write_text("\r\n".join(lines), encoding="utf-16")
    imported = import_data(tmp_path / "SST-12-1.txt")
    assert_reads_as_stop_task(imported, truth)
    assert list(imported.trials.people) == ["12"]


def test_eprime_stop_rts_that_count_from_the_signal():
    truth = session()
    frame = pd.DataFrame(eprime_frames(truth)).assign(Subject=1)
    frame["StopSlide.RT"] = (frame["StopSlide.RT"] - frame["SSD"]).clip(lower=0)
    assert_reads_as_stop_task(import_data(frame), truth)
    assert_reads_as_stop_task(import_data(frame, assume={"stop-rt": "from-signal"}), truth)


def test_gorilla_timeouts_fixations_and_second_attempts(tmp_path):
    truth = choices()
    missed = truth.rt_ms.isna()
    shared = {"Participant Private ID": 4411, "Trial Number": truth.trial, "display": "task"}
    crosses = {"Screen Name": "Screen 1", "Zone Type": "timelimit_screen", "Reaction Time": 500.1}
    answers = pd.DataFrame(
        {
            **shared,
            "Screen Name": "Screen 2",
            "Zone Type": np.where(missed, "timelimit_screen", "response_keyboard_single"),
            "Reaction Time": truth.rt_ms.fillna(DEADLINE),
            "Response": truth.key,
            "Correct": truth.correct,
            "Timed Out": np.where(missed, "1", ""),
        }
    )
    again = answers[~missed & (truth.correct == 0)].assign(Correct=1, **{"Reaction Time": 1400})
    frame = interleaved(pd.DataFrame(shared | crosses).assign(Correct=0), answers, again)
    frame.insert(0, "Event Index", frame.index)
    path = write(tmp_path / "data_exp_1-v1_task-ab.csv", frame)
    path.write_text(path.read_text() + "END OF FILE\n")
    assert_reads_as(import_data(path), truth)


def test_inquisit(tmp_path):
    truth = session()
    both = pd.concat(
        [session(2, 12).assign(block="practiceblock"), truth.assign(block="testblock")]
    )
    columns = {
        "subject": 5,
        "blockcode": both.block,
        "trialcode": np.where(both.stop, "sstrial", "nstrial"),
        "values.signal": both.stop,
        "values.correct": 2 * both.correct,
        "response": both.key.map({"left": 32, "right": 37}).fillna(0),
        "latency": both.rt_ms.fillna(DEADLINE),
        "values.ssd": both.shown_ms,
        "expressions.ssrt": 210,
    }
    assert_reads_as_stop_task(import_data(write(tmp_path / "a.iqdat", columns, sep="\t")), truth)


def test_stop_it_in_the_browser_starts_with_a_practice_block():
    truth = session()
    both = pd.concat([session(2, 32).assign(block=0), truth.assign(block=1)])
    columns = {
        "participantID": "x1",
        "block_i": both.block,
        "trial_i": both.trial,
        "stim": both.due,
        "signal": np.where(both.stop, "yes", "no"),
        "SSD": both.shown_ms,
        "response": both.key.fillna("undefined"),
        "rt": both.rt_ms,
        "correct": both.correct == 1,
        "time_elapsed": 1,
    }
    assert_reads_as_stop_task(import_data(pd.DataFrame(columns)), truth)


@pytest.mark.parametrize("order", [["block", "status", "rt"], ["block", "size", "rt", "status"]])
def test_psytoolkit(tmp_path, order):
    truth = choices()
    columns = pd.DataFrame(
        {
            "block": "main",
            "size": 5 * (truth.trial % 4),
            "status": np.where(truth.rt_ms.isna(), 3, 2 - truth.correct),
            "rt": truth.rt_ms.fillna(DEADLINE).astype(int),
        }
    )
    path = write(tmp_path / "a.txt", columns[order], sep=" ", header=False)
    assert_reads_as(import_data(path), truth)


def test_an_unknown_table_without_a_header_asks(tmp_path):
    truth = choices().dropna(subset="rt_ms")
    columns = {"a": truth.rt_ms[::-1].to_numpy(), "b": truth.correct, "c": truth.rt_ms}
    path = write(tmp_path / "a.txt", columns, sep="\t", header=False)
    assert "--map rt_ms=column3" in refusal(path)
    assert_reads_as(import_data(path, map={"rt": 3, "correct": 2}), truth)


@pytest.mark.parametrize("header", ["", "# RESPONSE TIME\n"])
def test_fast_dm_and_dmat(tmp_path, header):
    truth = choices().dropna(subset="rt_ms")
    lead = "" if header else "2 "
    lines = [f"{lead}{row.correct}\t{row.rt_ms / 1000}\n" for row in truth.itertuples()]
    (tmp_path / "1.dat").write_text(header + "".join(lines))
    imported = import_data(tmp_path / "1.dat")
    assert_reads_as(imported, truth, ["rt_ms"])
    assert imported.trials.frame["response"].tolist() == truth.correct.astype(str).tolist()


def test_a_bids_folder_with_runs_tasks_and_participants(tmp_path):
    truths = []
    for person in "01", "02":
        for task, run in ("stop", 1), ("stop", 2), ("faces", 1):
            truth = session(int(person) * 10 + run + len(task), 60)
            truths += [truth] if task == "stop" else []
            columns = {
                "onset": truth.trial * 2.5,
                "duration": 1,
                "trial_type": truth.trial_type,
                "response_time": truth.rt_ms / 1000,
                "stop_signal_delay": truth.delay_ms / 1000,
            }
            name = f"sub-{person}/func/sub-{person}_task-{task}_run-{run}_events.tsv"
            write(tmp_path / name, columns, sep="\t", na_rep="n/a")
    people = {"participant_id": ["sub-01", "sub-02"], "age": [31, 64]}
    write(tmp_path / "participants.tsv", people, sep="\t")
    (tmp_path / "dataset_description.json").write_text(json.dumps({"Name": "Simulated"}))
    assert "--keep file_task=stop" in refusal(tmp_path)
    imported = import_data(tmp_path, keep={"file_task": "stop"})
    assert_reads_as(imported, pd.concat(truths), ["trial_type", "rt_ms", "delay_ms"])
    ages = imported.trials.frame.groupby("participant")["age"].first()
    assert ages.to_dict() == {"sub-01": 31, "sub-02": 64}
    assert set(imported.trials.frame["file_run"]) == {1, 2}


@pytest.mark.parametrize("form", ["vectors", "struct", "struct array", "cells"])
def test_matlab(tmp_path, form):
    truth = session()
    fields = {
        "RT": truth.rt_ms.to_numpy() / 1000,
        "isStop": truth.stop.to_numpy(),
        "SSD": truth.delay_ms.to_numpy(),
        "acc": truth.correct.to_numpy(),
    }
    table = pd.DataFrame(fields)
    content = {
        "vectors": fields,
        "struct": {"data": fields | {"subject": "s9"}, "screen": np.eye(3)},
        "struct array": {"trials": table.to_records(index=False)},
        "cells": {"log": np.array([list(fields), *table.to_numpy().tolist()], dtype=object)},
    }
    savemat(tmp_path / "a.mat", content[form])
    assert_reads_as_stop_task(import_data(tmp_path / "a.mat"), truth)


def test_spss_with_labels_and_declared_missing_values(tmp_path):
    import pyreadstat

    truth = session()
    columns = {
        "id": 4.0,
        "kind": truth.stop + 1.0,
        "ssd": truth.delay_ms,
        "rt": truth.rt_ms.fillna(9),
        "acc": truth.correct.astype(float),
    }
    pyreadstat.write_sav(
        pd.DataFrame(columns),
        str(tmp_path / "a.sav"),
        variable_value_labels={"kind": {1: "Go", 2: "Stop"}},
        missing_ranges={"rt": [9]},
    )
    imported = import_data(tmp_path / "a.sav")
    assert_reads_as_stop_task(imported, truth)
    assert list(imported.trials.people) == ["4"]


def test_gorillas_second_task_builder():
    truth = choices()
    shared = {"Participant Private ID": 4411, "Trial Number": truth.trial, "Display": "Trial"}
    crosses = {"Screen": "Cross", "Response Type": "continue", "Reaction Time": 500.1, "Correct": 0}
    answers = {
        "Screen": "Word",
        "Response Type": np.where(truth.rt_ms.isna(), "timedOut", "response"),
        "Absolute Reaction Time": truth.rt_ms + 500,
        "Reaction Time": truth.rt_ms.fillna(DEADLINE),
        "Response": truth.key,
        "Correct": truth.correct,
    }
    frame = interleaved(pd.DataFrame(shared | crosses), pd.DataFrame(shared | answers))
    assert_reads_as(import_data(frame), truth)
