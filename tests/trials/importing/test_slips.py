import pytest

import chronofit
from chronofit.trials.importing import import_data
from chronofit.trials.study_design import design_of

STUDY = chronofit.simulate("conflict", participants=4, trials=40)
STUDY["group"] = STUDY.participant.map(lambda name: "old" if name < "sim03" else "young")


def with_cell(text):
    row = (STUDY.congruency == "congruent").idxmax()
    return STUDY.assign(congruency=STUDY.congruency.mask(STUDY.index == row, text))


@pytest.mark.parametrize("slip", ["CONGRUENT", "congruent.", "\uff43ongruent"])
def test_a_slip_in_one_cell_is_the_same_level(slip):
    imported = import_data(with_cell(slip))
    assert imported.trials.frame.congruency.equals(import_data(STUDY).trials.frame.congruency)
    assert f"In congruency, read '{slip}' as 'congruent' (1 trial)." in imported.notes
    apart = import_data(with_cell(slip), assume={"spellings": "apart"})
    assert apart.trials.frame.congruency.nunique() == 3


def test_a_group_that_was_typed_with_a_capital_for_one_person_is_one_group():
    typed = STUDY.assign(group=STUDY.group.mask(STUDY.participant == "sim01", "Old"))
    assert import_data(typed).trials.frame.group.nunique() == 2


def test_capitals_that_a_participant_often_meets_both_ways_are_meant():
    words = STUDY.assign(word=["RED", "red"] * (len(STUDY) // 2))
    assert set(import_data(words).trials.frame.word) == {"RED", "red"}


def test_a_stray_label_leaves_the_condition_in_the_design():
    assert design_of(import_data(with_cell("congrunet")).trials).within == ("congruency",)
