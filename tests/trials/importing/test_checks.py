"""A reading that no experiment could have given is put right, or asked about."""

from random import Random

import numpy as np
import pandas as pd
import pytest

from chronofit.trials.importing import Recipe, import_data, interpret, load
from tests.benchmarks import conventions
from tests.trials.importing.lookalikes import (
    assert_reads_as,
    assert_reads_as_stop_task,
    choices,
    interleaved,
    refusal,
    session,
    write,
)

STOP, CHOICE = session(trials=240), choices(trials=240)


def table(truth=CHOICE, **changes):
    columns = {"subject": 1, "rt": truth.rt_ms, "acc": truth.correct}
    if truth.stop.any():
        columns |= {"type": truth.trial_type, "ssd": truth.delay_ms}
    return pd.DataFrame({name: own for name, own in (columns | changes).items() if own is not None})


def people(number=4, trials=120, maker=choices):
    return pd.concat(
        [maker(seed, trials).assign(person=seed + 1) for seed in range(number)], ignore_index=True
    )


def unasked(data, **options):
    """Read with no question, and again alike by the recipe that this gives."""
    imported = import_data(data, **options)
    again = import_data(data, recipe=imported.recipe)
    pd.testing.assert_frame_equal(again.trials.frame, imported.trials.frame)
    return imported


def asked(data, words, given=None):
    """The reading by the first answer to the only question. Every answer ends that question."""
    raw, given = load(data), given or Recipe()
    (question,) = interpret(raw, given).questions
    assert words in question.text
    readings = [interpret(raw, given | answer) for answer in question.answers.values()]
    assert not any(one.text == question.text for way in readings for one in way.questions)
    return unasked(data, recipe=readings[0].accepted().recipe)


@pytest.mark.parametrize("seed", range(25))
def test_untidy_but_ordinary_studies_raise_no_doubt(seed):
    random = np.random.default_rng(seed)
    truth = people(int(random.integers(1, 7)), 40 + 12 * seed, [choices, session][seed % 2])
    frame_ms = [1, 10, 50 / 3][seed % 3]
    truth["rt_ms"] = ((truth.rt_ms / frame_ms).round() * frame_ms).round()
    frame = table(
        truth,
        subject=truth.person,
        block=truth.index // 20 % 2,
        trial=truth.trial,
        condition=truth.due,
        response=truth.key,
        colour=random.choice(list("rgby"), len(truth)),
        outcome=np.where(truth.correct, "hit", "wrong"),
        iti=random.choice([500, 750, 1000], len(truth)),
    )
    imported = import_data(frame)
    assert_reads_as(imported, truth)
    assert not imported.notes


def test_a_screen_that_waits_for_a_key():
    trials = table(response=CHOICE.key, event="judge")
    pacing = trials.assign(response="space", acc=0, event="next", rt=CHOICE.trial + 600)
    assert_reads_as(unasked(interleaved(trials, pacing)), CHOICE)
    unlabelled = interleaved(trials, pacing).drop(columns="event")
    assert_reads_as(asked(unlabelled, "never correct"), CHOICE)


def test_a_screen_of_fixed_length():
    trials = table(event="a")
    cross = trials.assign(event="b", rt=500 + CHOICE.trial % 3, acc=1)
    assert_reads_as(asked(interleaved(trials, cross), "all last about 501 ms"), CHOICE)


def test_a_trial_that_is_logged_in_two_rows():
    trials = table(trial=CHOICE.trial)
    frame = interleaved(trials.assign(accumulator="a"), trials.assign(accumulator="b"))
    assert_reads_as(asked(frame, "the RT of the row before"), CHOICE)


def test_rts_under_an_unfamiliar_name():
    waits = np.random.default_rng(0).uniform(500, 1500, len(CHOICE))
    assert_reads_as(asked(table(rt=None, wait=waits, zeit=CHOICE.rt_ms), "Does one hold"), CHOICE)


def test_one_persons_deadline_is_found_in_a_large_table():
    truth = pd.concat([STOP.assign(person=person) for person in range(200)], ignore_index=True)
    truth["rt_ms"] += truth.person
    logged = truth.rt_ms.mask(truth.rt_ms.isna() & (truth.person == 20), 1000)
    assert_reads_as_stop_task(import_data(table(truth, subject=truth.person, rt=logged)), truth)


def test_a_correction_can_be_taken_back():
    trials = table(response=CHOICE.key, event="judge")
    frame = interleaved(
        trials, trials.assign(response="space", acc=0, event="next", rt=CHOICE.trial + 600)
    )
    assert len(import_data(frame, assume={"rows": "as-read"}).trials) == len(frame)
    assert len(import_data(frame, drop={"event": []}).trials) == len(frame)


@pytest.mark.parametrize("seed", range(40))
def test_any_conventions_are_read_rightly_at_once_or_by_the_first_answers(seed):
    table, _, truth = conventions.logged(Random(seed))
    assert conventions.outcome(table, truth) in ("right", "asked, first answers right")


def test_a_summary_is_not_taken_for_trials():
    assert "one row" in refusal(table(subject=CHOICE.trial))


@pytest.mark.parametrize("owner", ["subject", "pace"])
def test_each_person_or_condition_has_its_own_deadline(owner):
    truth = people(maker=session, trials=200)
    frame = table(truth, subject=truth.person, pace=np.where(truth.trial % 2, "fast", "slow"))
    deadline = np.where(frame[owner].isin([1, 2, "fast"]), 1200, 2000)
    imported = unasked(frame.assign(rt=frame.rt.fillna(pd.Series(deadline))))
    assert_reads_as_stop_task(imported, truth)
    assert imported.trials.frame["deadline_ms"].tolist() == deadline.tolist()


def test_a_pile_within_a_condition_is_asked_about_where_nothing_confirms_it():
    hurried = CHOICE.trial % 2 == 0
    late = hurried & ~(CHOICE.rt_ms < 550)
    frame = table(acc=None, pace=hurried, rt=CHOICE.rt_ms.mask(late, 550))
    truth = CHOICE.assign(rt_ms=CHOICE.rt_ms.mask(late))
    assert_reads_as(asked(frame, "depends on pace"), truth, ["rt_ms"])


def test_codes_for_no_response_that_pass_for_rts():
    keys = CHOICE.key.map({"left": 1, "right": 2})
    coded = table(rt=CHOICE.rt_ms.fillna(99), response=keys.fillna(99), confidence=keys.fillna(99))
    imported = unasked(coded)
    assert_reads_as(imported, CHOICE)
    assert imported.trials.frame["confidence"].max() == 2
    assert_reads_as(asked(table(rt=CHOICE.rt_ms.fillna(1)), "exactly 1"), CHOICE)


def test_a_premature_press_is_a_response(tmp_path):
    early = STOP.rt_ms.notna() & (STOP.trial % 9 == 0)
    truth = STOP.assign(rt_ms=STOP.rt_ms.mask(early, -20 - STOP.trial))
    imported = unasked(table(truth, response=truth.key, rt=truth.rt_ms.fillna(-1)))
    assert_reads_as_stop_task(imported, truth)
    imported.trials.frame.to_csv(tmp_path / "trials.csv", index=False)
    assert_reads_as_stop_task(import_data(tmp_path / "trials.csv"), truth)
    assert_reads_as_stop_task(asked(table(truth), "negative"), truth)


def test_a_recipe_of_format_1_reads_as_it_did():
    early = STOP.rt_ms.notna() & (STOP.trial == 9)
    frame = table(STOP, response=STOP.key, rt=STOP.rt_ms.mask(early, -80), Excluded=1)
    imported = import_data(frame, recipe={"chronofit_recipe": 1, "map": {"rt_ms": ["rt"]}})
    assert_reads_as(imported, STOP.assign(rt_ms=STOP.rt_ms.mask(early)), ["rt_ms"])
    assert imported.trials.kept.all()
    assert "--assume negative-rt=premature" in imported.notes[-1]
    assert not import_data(frame).trials.kept.any()


def test_a_unit_that_cannot_be_is_asked_about_whoever_states_it():
    stated = Recipe(units={"delay_ms": "ms"}, version=1)
    assert_reads_as_stop_task(asked(table(STOP, ssd=STOP.delay_ms / 1000), "unit", stated), STOP)
    truth = people()
    mixed = table(
        truth, subject=truth.person, rt=truth.rt_ms / np.where(truth.person == 2, 1000, 1)
    )
    assert_reads_as(asked(mixed, "some participants", Recipe(units={"rt_ms": "ms"})), truth)


def test_a_stop_task_in_unfamiliar_words():
    bare = table(STOP, type=None, ssd=None)
    for delays in STOP.delay_ms, STOP.shown_ms / 1000:
        assert_reads_as_stop_task(unasked(bare.assign(ton=STOP.stop, wann=delays)), STOP)
    assert_reads_as_stop_task(asked(bare.assign(wann=STOP.delay_ms), "wann has a value"), STOP)
    assert_reads_as(asked(bare.assign(ton=STOP.stop), "ton is 1"), STOP, ["trial_type"])


def test_headers_that_carry_their_legend():
    columns = {
        "Reaction Time(s)": STOP.rt_ms / 1000,
        "Kind (1 = go; 2 = stop)": STOP.stop + 1,
        "Delay (s), 0 on go": STOP.delay_ms.fillna(0) / 1000,
        "Accuracy [correct: 2, wrong: 1]": STOP.correct + 1,
    }
    assert_reads_as_stop_task(unasked(pd.DataFrame(columns)), STOP)


@pytest.mark.parametrize("name", ["response", "points"])
def test_accuracy_by_another_name(name):
    assert_reads_as_stop_task(unasked(table(STOP, acc=None, **{name: STOP.correct})), STOP)


def test_a_response_before_the_signal_and_one_after_it():
    early = STOP.rt_ms.notna() & (STOP.stop == 1) & (STOP.trial % 5 == 0)
    truth = STOP.assign(rt_ms=STOP.rt_ms.mask(early, STOP.delay_ms - 7))
    after = truth.rt_ms > truth.delay_ms
    frame = table(truth, rt=truth.rt_ms.mask(after), tone_rt=(truth.rt_ms - truth.delay_ms)[after])
    assert_reads_as_stop_task(asked(frame, "tone_rt has RTs on stop trials alone"), truth)


def test_successful_stops_that_have_an_rt():
    stale = STOP.rt_ms.mask((STOP.stop == 1) & STOP.rt_ms.isna(), STOP.rt_ms.ffill().bfill())
    assert_reads_as_stop_task(asked(table(STOP, rt=stale), "Every stop trial"), STOP)
    delays = table(STOP, rt=STOP.rt_ms.fillna(STOP.delay_ms), response=STOP.key, acc=None)
    assert_reads_as(asked(delays, "Every stop trial"), STOP, ["rt_ms"])
    assert_reads_as(unasked(table(rt=CHOICE.rt_ms.ffill(), response=CHOICE.key)), CHOICE)


def test_timeouts_that_jitter_widely():
    late = pd.Series(1500 + 50 * np.random.default_rng(0).random(len(STOP)))
    assert_reads_as_stop_task(asked(table(STOP, rt=STOP.rt_ms.fillna(late)), "piles up"), STOP)


def test_signals_that_are_always_answered_were_to_be_ignored():
    ignored = session(5, 240).assign(rt_ms=choices(7, 240).rt_ms.fillna(500), correct=1, hand="b")
    ignored["delay_ms"] = ignored.delay_ms * 0 + 250
    truth = interleaved(STOP.assign(hand="a"), ignored)
    frame = table(truth, hand=truth.hand)
    truth.loc[(truth.hand == "b") & (truth.stop == 1), "trial_type"] = "ignore"
    assert_reads_as_stop_task(asked(frame, "hand is b"), truth)
    labels = frame.type + np.where(frame.hand == "a", "-critical", "-noncritical")
    assert_reads_as_stop_task(unasked(frame.assign(type=labels)), truth)


def test_a_block_without_signals():
    frame = pd.concat([table(choices(3, 60), type="go", block=1), table(STOP, block=2)])
    assert_reads_as_stop_task(asked(frame, "no stop trials where block is 1"), STOP)


def test_ids_whose_trials_start_again_under_another_label():
    truth = people()
    frame = table(truth, subject=truth.person % 2, trial=truth.trial, arm=truth.person > 2)
    assert len(asked(frame, "more than one arm").trials.people) == 4
    in_turn = frame.sort_values("subject", kind="stable")
    assert len(import_data(in_turn).trials.people) == 2
    assert (
        len(asked(in_turn.rename(columns={"arm": "sex"}), "more than one sex").trials.people) == 4
    )


def test_one_id_in_many_that_is_two_people():
    truth = people(12)
    frame = table(truth, subject=truth.person % 11, trial=truth.trial, arm=truth.person > 6)
    assert len(asked(frame, "more than one arm").trials.people) == 12


def test_unfamiliar_ids_that_start_again_in_each_group():
    truth = people(9)
    frame = table(truth, subject=None, idx=truth.person % 3, arm=(truth.person - 1) // 3 * 0.5)
    raw = load(frame.assign(trial=truth.trial))
    assert len(interpret(raw, Recipe()).questions) == 2
    named = Recipe(map={"participant": ["idx"]})
    assert (
        len(asked(frame.assign(trial=truth.trial), "more than one arm", named).trials.people) == 9
    )


def test_responses_at_the_deadline_stay_where_the_file_marks_its_timeouts():
    truth = STOP.assign(rt_ms=STOP.rt_ms.mask(STOP.rt_ms > 700, 700))
    frame = table(truth, rt=truth.rt_ms.fillna(700), response=truth.rt_ms.notna() * 1)
    assert_reads_as_stop_task(unasked(frame), truth)


def test_a_flag_for_the_timeout_of_another_response():
    frame = table(response=CHOICE.key, missed=(CHOICE.trial % 10 == 0) * 1)
    assert_reads_as(asked(frame, "missed is 1"), CHOICE)


def test_the_stimulus_of_a_confidence_study_by_another_name():
    truth = CHOICE.dropna(subset="key")
    side, strength = (truth.due == "right") * 1, truth.trial % 5 + 1
    columns = {"signal": side, "dot_intensity": strength, "response": (truth.key == "right") * 1}
    trials = unasked(table(truth, confidence=truth.trial % 4, **columns)).trials
    assert (trials.numbers("stimulus") == (2 * side - 1) * strength).all()


def test_a_participant_whom_the_user_drops_raises_no_doubt():
    truth = people()
    frame = table(truth, subject=truth.person, phase=np.where(truth.trial < 9, "practice", "test"))
    assert len(import_data(frame, drop={"subject": 2}).trials.people) == 3


def test_interleaved_runs_keep_their_order():
    frame = table(run=CHOICE.index % 2, trial=CHOICE.index // 2)
    assert_reads_as(import_data(frame), CHOICE)


def test_a_participant_column_with_an_unfamiliar_name():
    truth = people()
    frame = table(truth, subject=None, kennung=truth.person + 100)
    assert len(asked(frame, "name the participant").trials.people) == 4


def test_session_and_trial_give_the_order():
    truth = people(2, 240)
    sessions = np.where(truth.trial > 120, "post", "pre")
    frame = table(truth, subject=truth.person, trial=(truth.trial - 1) % 120, session=sessions)
    imported = unasked(frame.sort_values(["subject", "rt"]))
    assert_reads_as(imported, truth)
    assert imported.trials.ordered


def test_a_guess_never_sets_aside_a_participant():
    truth = people(6)
    frame = table(
        truth, subject=truth.person, condition=np.where(truth.person > 4, "practice", "a")
    )
    assert_reads_as(asked(frame, "2 participants: 5 and 6"), truth)


def folder_of(truth, folder):
    for person, own in truth.groupby("person"):
        write(folder / f"p{person}.csv", table(own, subject=person, trial=own.trial))
    return folder


def test_a_guess_never_sets_aside_a_file(tmp_path):
    truth = people()
    (folder_of(truth, tmp_path) / "p5.csv").write_bytes(b"\0\1\2" * 9)
    assert_reads_as(asked(tmp_path, "p5.csv cannot be read"), truth)
    write(tmp_path / "p5.csv", table(choices(9, 20), subject=4, session=0))
    (tmp_path / "p5.csv").rename(tmp_path / "p4_practice.csv")
    assert_reads_as(asked(tmp_path, "1 file: p4_practice.csv"), truth)


def test_files_that_call_their_columns_otherwise(tmp_path):
    truth = people(maker=session)
    path = folder_of(truth, tmp_path) / "p4.csv"
    write(path, pd.read_csv(path).rename(columns={"acc": "correct"}))
    assert_reads_as_stop_task(unasked(tmp_path), truth)
    write(path, pd.read_csv(path).rename(columns={"correct": "acc", "rt": "Zeit"}))
    assert_reads_as_stop_task(asked(tmp_path, "no column rt in p4.csv"), truth)


def test_a_merged_copy_beside_its_files_counts_once(tmp_path):
    truth = people()
    merged = pd.concat(map(pd.read_csv, sorted(folder_of(truth, tmp_path).iterdir())))
    write(tmp_path / "all.csv", merged)
    assert_reads_as(unasked(tmp_path), truth)
    write(tmp_path / "all.csv", merged[merged.acc == 1])
    assert_reads_as(asked(tmp_path, "all.csv"), truth)


def test_a_refusal_names_the_column_and_option_that_would_help():
    frame = table(STOP, type=None, ssd=None, ton=STOP.stop, soa=STOP.delay_ms)
    trials = import_data(frame, map={"trial_type": []}).trials
    assert "--map trial_type=ton --types 1=stop" in trials.lacking_types("go", "stop")
    assert "--map delay_ms=soa" in trials.lacking("rt_ms", "delay_ms")
    helped = import_data(frame, map={"trial_type": "ton"}, types={1: "stop"})
    assert_reads_as_stop_task(helped, STOP)
