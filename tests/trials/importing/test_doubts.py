"""What would be misread plausibly is put right, or asked about with an option that works."""

import argparse
import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest

from chronofit import api
from chronofit.trials.importing import arguments, import_data
from tests.trials.importing.lookalikes import (
    DEADLINE,
    assert_reads_as,
    assert_reads_as_stop_task,
    choices,
    refusal,
    session,
    write,
)

STOP, CHOICE = session(), choices(trials=240)


def typed(line):
    parser = argparse.ArgumentParser()
    arguments.add_arguments(parser)
    return arguments.options_from(parser.parse_args(shlex.split(line)))


def answered(data, *labels):
    """Import as a user would who pasted these answers' options from the refusal."""
    offered = {label: line for line, label in re.findall(r"\n  (.*)  \((.*)\)", refusal(data))}
    return import_data(data, **typed(" ".join(offered[label] for label in labels)))


def choice_table(truth=CHOICE, **changes):
    return pd.DataFrame({"subject": 1, "rt": truth.rt_ms, "acc": truth.correct} | changes)


def stop_table(**changes):
    columns = {"type": STOP.trial_type, "ssd": STOP.delay_ms}
    return choice_table(STOP, **(columns | changes))


@pytest.mark.parametrize("code", [0, -1, -999, DEADLINE, 9999, "timeout", "."])
def test_codes_for_no_response(code):
    assert_reads_as(import_data(choice_table(rt=CHOICE.rt_ms.astype(object).fillna(code))), CHOICE)


def test_timeouts_that_jitter_are_asked_about():
    jitter = pd.Series(DEADLINE + np.random.default_rng(0).random(len(CHOICE)) * 16)
    assert_reads_as(answered(choice_table(rt=CHOICE.rt_ms.fillna(jitter)), "Timeouts"), CHOICE)


def test_a_pile_of_rts_is_asked_about_where_nothing_confirms_it():
    frame = pd.DataFrame({"rt": CHOICE.rt_ms.fillna(DEADLINE)})
    assert_reads_as(answered(frame, "Timeouts"), CHOICE, ["rt_ms"])
    assert answered(frame, "Responses").trials.frame["rt_ms"].max() == DEADLINE


def test_responses_coded_zero_or_minus_one_are_responses():
    for low in "0", "-1":
        keys = CHOICE.key.map({"left": low, "right": "1"})
        imported = import_data(choice_table(response=keys))
        assert_reads_as(imported, CHOICE)
        assert imported.trials.frame["response"].fillna("").tolist() == keys.fillna("").tolist()


@pytest.mark.parametrize("seed", range(30))
def test_ordinary_sessions_raise_no_doubt(seed):
    truth = session(seed, 40 + 10 * seed)
    fixed = truth.delay_ms * 0 + np.random.default_rng(seed).choice([100, 200, 300], len(truth))
    for delays in truth.delay_ms, fixed:
        frames = (truth.rt_ms / 16).round() * 16
        frame = choice_table(truth, type=truth.trial_type, ssd=delays, rt=frames)
        assert_reads_as_stop_task(import_data(frame), truth.assign(delay_ms=delays, rt_ms=frames))


@pytest.mark.parametrize(
    "changes",
    [
        {"type": STOP.stop + 1},
        {"type": STOP.stop + 1, "ssd": STOP.shown_ms},
        {"type": np.where(STOP.stop, "Signal", "NoSignal"), "ssd": STOP.delay_ms.fillna(0)},
        {"type": np.where(STOP.stop, "nogo", "go")},
        {"type": "same"},
        {"ssd": STOP.next_ms},
        {"acc": STOP.correct.where(STOP.stop == 0, STOP.rt_ms.notna().astype(int))},
    ],
)
def test_ways_of_logging_a_stop_task(changes):
    assert_reads_as_stop_task(import_data(stop_table(**changes)), STOP)


def test_two_staircases_logged_after_their_steps():
    first, second = session(1), session(2)
    both = pd.concat([first.assign(ladder=1), second.assign(ladder=2)]).sort_index(kind="stable")
    frame = choice_table(both, type=both.trial_type, ssd=both.next_ms, ladder=both.ladder)
    assert_reads_as_stop_task(import_data(frame), both)


def test_a_column_for_each_type_of_trial():
    stale = STOP.rt_ms.ffill().fillna(0)
    columns = {
        "type": STOP.trial_type,
        "SSD": STOP.delay_ms,
        "A": STOP.rt_ms.where(STOP.stop == 0, stale),
        "B": STOP.rt_ms.where(STOP.stop == 1, 123),
        "pressed": STOP.key,
        "wanted": STOP.due.str.upper(),
    }
    options = typed("--map rt.go=A --map rt.stop=b --map response=pressed --map expected=wanted")
    assert_reads_as_stop_task(import_data(pd.DataFrame(columns), **options), STOP)


def test_accuracy_in_other_codes():
    errors = choice_table().drop(columns="acc").assign(Error=1 - CHOICE.correct)
    assert_reads_as(import_data(errors), CHOICE)
    assert_reads_as(import_data(errors.rename(columns={"Error": "x"}), map={"error": "x"}), CHOICE)
    assert_reads_as(answered(choice_table(acc=1 - CHOICE.correct), "It marks errors"), CHOICE)
    keyed = choice_table(response=CHOICE.key).drop(columns="acc").assign(correct=CHOICE.due)
    assert_reads_as(import_data(keyed), CHOICE)
    ones_and_twos = choice_table(acc=CHOICE.correct + 1)
    assert "--scores 1=error" in refusal(ones_and_twos)
    assert_reads_as(import_data(ones_and_twos, scores={1: "error", 2: "correct"}), CHOICE)


def test_units_in_doubt():
    assert "--units rt_ms=s" in refusal(choice_table(rt=CHOICE.rt_ms / 10))
    mislabelled = choice_table().drop(columns="rt").assign(rt_ms=CHOICE.rt_ms / 1000)
    assert_reads_as(answered(mislabelled, "seconds"), CHOICE)
    person = CHOICE.trial // 20
    mixed = choice_table(subject=person, rt=CHOICE.rt_ms / np.where(person == 3, 1000, 1))
    assert "--units rt_ms=mixed" in refusal(mixed)
    assert_reads_as(import_data(mixed, units={"rt": "mixed"}), CHOICE)


def test_signed_rts_give_the_response():
    truth = CHOICE.dropna(subset="rt_ms")
    frame = pd.DataFrame({"rt": truth.rt_ms * (2 * truth.correct - 1) / 1000})
    found = answered(frame, "A negative RT marks the lower response").trials.frame
    assert found["rt_ms"].tolist() == truth.rt_ms.tolist()
    assert found["response"].astype(int).tolist() == truth.correct.tolist()


def test_conditions_that_only_sound_like_screens_are_kept():
    for levels in ["feedback", "no feedback"], ["none", "valid"], ["go", "nogo"]:
        imported = import_data(choice_table(condition=np.resize(levels, len(CHOICE))))
        assert_reads_as(imported, CHOICE)
        assert set(imported.trials.frame["condition"]) == set(levels)
    phases = choice_table(phase=np.where(CHOICE.trial < 200, "training", "test"))
    assert_reads_as(answered(phases, "They are trials"), CHOICE)


def test_filters_are_counted_and_reversible():
    frame = choice_table(block=np.where(CHOICE.trial <= 20, "Practice", "main"), n=CHOICE.trial)
    imported = import_data(frame)
    assert imported.notes == ("Set aside 20 rows where block is Practice.",)
    assert len(import_data(frame, **typed("--drop block=")).trials) == 240
    assert len(import_data(frame, **typed("--keep n=30,31 --keep n=>=200")).trials) == 43
    assert "block holds main and Practice" in refusal(frame, keep={"block": "mian"})


def test_ids_that_start_again_in_each_group():
    frame = choice_table(subject=CHOICE.index // 60 % 2, group=np.repeat(["old", "young"], 120))
    people = answered(frame, "Yes: 4 people").trials.people
    assert list(people) == ["0_old", "0_young", "1_old", "1_young"]


def test_a_sorted_table_is_put_back_in_order():
    frame = choice_table(trial=CHOICE.trial).sort_values("rt")
    assert_reads_as(import_data(frame), CHOICE)
    in_blocks = choice_table(trial=CHOICE.trial % 60)
    assert_reads_as(import_data(in_blocks), CHOICE)


def study(folder, names, **changes):
    for seed, name in enumerate(names):
        write(folder / name, choice_table(choices(seed, 40), **changes).dropna(axis=1, how="all"))
    return folder


def test_participants_come_from_file_names(tmp_path):
    study(tmp_path, ["010.csv", "002.csv"], subject=None)
    (tmp_path / "README.txt").write_text("Collected in the spring.\nAsk the lab.")
    write(tmp_path / "conditions.csv", {"word": ["a", "b"], "corrAns": ["left", "right"]})
    shares = []
    imported = import_data(tmp_path, on_advance=shares.append)
    assert list(imported.trials.people) == ["002", "010"]
    assert sum(shares) == pytest.approx(1)
    assert all(name in " ".join(imported.notes) for name in ["conditions.csv", "README.txt"])


def test_several_files_of_one_person(tmp_path):
    study(tmp_path, ["p1_a.csv", "p1_b.csv", "p2_a.csv", "p2_b.csv"], subject=None)
    assert list(answered(tmp_path, "2 participants, such as p1").trials.people) == ["p1", "p2"]


def test_an_id_that_nobody_changed(tmp_path):
    study(tmp_path, ["ann.csv", "bo.csv"])
    assert len(answered(tmp_path, "Each is another person").trials.people) == 2
    assert len(answered(tmp_path, "They are one person's trials").trials.people) == 1


@pytest.mark.parametrize("subject", [1, None])
def test_a_file_loaded_twice_counts_once(tmp_path, subject):
    path = study(tmp_path, ["a.csv"], subject=subject) / "a.csv"
    assert len(import_data([path, path]).trials) == 40
    pd.read_csv(path).head(30).to_excel(tmp_path / "a (copy).xlsx", index=False)
    imported = import_data(tmp_path)
    assert len(imported.trials) == 40
    assert "Set aside a (copy).xlsx" in " ".join(imported.notes)


def test_a_file_with_another_name_for_the_rt_is_not_all_omissions(tmp_path):
    write(tmp_path / "a.csv", choice_table())
    write(tmp_path / "b.csv", choice_table(choices(5), subject=2).rename(columns={"rt": "my_rt"}))
    (tmp_path / "c.xlsx").write_bytes(b"PK\x03\x04")
    imported = answered(tmp_path, "Their RTs are in my_rt")
    assert_reads_as(imported, pd.concat([CHOICE, choices(5)]))
    assert "c.xlsx cannot be read" in " ".join(imported.notes)


def test_joining_participants():
    frame = choice_table(subject=np.repeat(["s01", "s02", "s03"], 80))
    people = pd.DataFrame({"ID": [2, 1, 9], "age": [20, 70, 5], "group": ["a", "b", "c"]})
    imported = import_data(frame, join=people)
    joined = imported.trials.frame.groupby("participant")["age"].first()
    np.testing.assert_array_equal(joined, [70, 20, np.nan])
    assert "no row for 1 participant: s03" in imported.notes[-2]
    assert "more than one row for 1" in refusal(frame, join=people.assign(ID=1))


def test_a_saved_recipe_reads_the_next_study(tmp_path):
    def coded(truth):
        codes = {"k": np.where(truth.stop, "B", "A"), "t": truth.rt_ms / 1000, "d": truth.delay_ms}
        return pd.DataFrame(codes).assign(acc=truth.correct)

    recipe = tmp_path / "recipe.json"
    line = "--map type=k --map rt=t --map delay=d --types A=go --types B=stop --save-recipe "
    first = api.load(coded(STOP), {}, typed(line + shlex.quote(str(recipe))), progress=False)
    assert json.loads(recipe.read_text()) == first.recipe
    assert first.roles["rt_ms"] == "t (s)"
    assert_reads_as_stop_task(import_data(coded(session(8)), recipe=recipe), session(8))
    assert "--types C=stop" in refusal(coded(STOP).replace("B", "C"), recipe=recipe)
    assert "no column 't'" in refusal(coded(STOP).drop(columns="t"), recipe=recipe)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"map": {"speed": "rt"}}, "does not take 'speed'"),
        ({"map": {"rt": "latency"}}, "There are: subject, rt and acc"),
        ({"units": {"rt": "minutes"}}, "does not take 'minutes'"),
        ({"map": {"correct": "rt"}}, "too many different values"),
        ({"recipe": {"map": {}}}, "not a recipe"),
    ],
)
def test_wrong_options_are_explained(options, cause):
    assert cause in refusal(choice_table(), **options)


def test_unlabelled_rows_between_trials_are_not_taken_for_omissions():
    answers = choice_table(CHOICE.dropna(subset="rt_ms"))
    frame = pd.concat([answers, answers.assign(rt=np.nan, acc=0)]).sort_index(kind="stable")
    imported = answered(frame, "Only rows with an RT are trials")
    assert_reads_as(imported, CHOICE.dropna(subset="rt_ms"))
