import pandas as pd
import pytest

from chronofit.trials.table import Trials
from tests.trials.importing.lookalikes import session

STUDY = pd.concat(
    session(seed, 200)[["trial", "trial_type", "rt_ms", "due"]].assign(participant=str(seed))
    for seed in range(3)
).assign(block=lambda frame: (frame.trial - 1) // 50, excluded="")


def test_trials_as_they_were_run_are_ordered():
    assert Trials(STUDY).ordered
    assert Trials(STUDY.drop(columns="trial")).ordered
    assert Trials(STUDY.assign(trial=STUDY.trial % 50)).ordered


@pytest.mark.parametrize("keys", [["rt_ms"], ["block", "rt_ms"], ["trial_type"], ["due"]])
def test_sorted_trials_are_not(keys):
    frame = STUDY.drop(columns="trial").sort_values(["participant", *keys], kind="stable")
    assert not Trials(frame).ordered


def test_shuffled_trial_numbers_are_not():
    assert not Trials(STUDY.assign(trial=STUDY.trial % 50).sample(frac=1, random_state=1)).ordered
