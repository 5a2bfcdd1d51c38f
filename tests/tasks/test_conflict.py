import numpy as np
import pandas as pd
import pytest

import chronofit
from chronofit.core.errors import Refusal
from chronofit.tasks.choice_rt.congruency import congruency_of
from chronofit.trials.table import Trials


def read(column, levels, **named):
    """Each level is slower than the one before."""
    frame = pd.DataFrame({column: levels * 3, "rt_ms": [*range(400, 400 + len(levels))] * 3})
    trials = Trials(frame.assign(participant="a", excluded=""))
    given = {1: named.get("congruent", ()), -1: named.get("incongruent", ())}
    return congruency_of(trials, column if named else None, given).of_trials(trials)[: len(levels)]


@pytest.mark.parametrize(
    ("column", "levels", "signs"),
    [
        ("Cond", ["comp", "incomp"], [1, -1]),
        ("type", ["Incongruent", "Neutral", "Congruent"], [-1, 0, 1]),
        ("x", ["C", "I", "N"], [1, -1, 0]),
        ("x", ["left_con", "left_inc", "non-corresponding", "inKongruent"], [1, -1, -1, -1]),
        ("x", ["no conflict", "conflict"], [1, -1]),
        ("congruent", [1, 0], [1, -1]),
        ("is_incongruent", ["False", "True"], [1, -1]),
        ("congruency", [1, 0, -1], [1, 0, -1]),
    ],
)
def test_congruency_is_read_from_names(column, levels, signs):
    assert np.array_equal(read(column, levels), signs)


@pytest.mark.parametrize("levels", [[1, 2], [0, 1], ["congruent", "incongruent", "catch"]])
def test_codes_that_could_mean_either_are_asked_about(levels):
    with pytest.raises(Refusal, match="not clear"):
        read("congruency", levels)


def test_named_levels_overrule_any_guess():
    assert np.array_equal(read("congruency", [1, 2], congruent=("2",)), [-1, 1])
    assert np.array_equal(read("x", [1, 2, 3], congruent=("1",), incongruent=("3",)), [1, 0, -1])
    with pytest.raises(Refusal, match="no level 7"):
        read("x", [1, 2], congruent=("7",))


def delta_plot(result, participant="sim01"):
    """The data's differences and the model's, from the fastest responses to the slowest."""
    figures = (
        x for part in result.sections if part.participant == participant for x in part.figures
    )
    layers = next(item for item in figures if item.name == "delta_plot").layers
    return (next(item.y for item in layers if item.kind == kind) for kind in ("points", "dashes"))


@pytest.mark.parametrize(("tau", "slope"), [(0.03, -1), (0.15, 1)])
def test_an_early_pulse_gives_a_falling_delta_plot_and_a_late_one_a_rising(tau, slope):
    result = chronofit.run("conflict", chronofit.simulate("conflict", tau=tau, trials=8000))
    observed, fitted = delta_plot(result)
    assert slope * (fitted[-1] - fitted[0]) > 5
    assert fitted == pytest.approx(observed, abs=7)
    assert set(result.estimates["flags"]) <= {"", "at its limit"}


def test_without_a_conflict_effect_there_is_no_peak_time():
    data = chronofit.simulate("conflict", amplitude=0, participants=6, trials=200, seed=2)
    result = chronofit.run("conflict", data, sd_ter=0.035, sd_start=0.18)
    assert result.estimates.query("parameter == 'tau'")["estimate"].notna().sum() <= 1
    mean = result.estimates.query("scope == 'group' and parameter == 'amplitude'").iloc[0]
    assert mean["lower"] < 0 < mean["upper"]
    assert "no clear conflict effect" in str(result)


def test_without_contaminants_the_fastest_response_does_not_limit_a_normal_delay():
    data = chronofit.simulate("conflict", trials=1000)
    result = chronofit.run("conflict", data, contaminants="none")
    ter = result.estimates.query("parameter == 'ter'")["estimate"].item()
    assert data["rt_ms"].min() < 300 and ter == pytest.approx(0.33, abs=0.015)


def test_a_conflict_fit_compares_with_a_diffusion_fit_and_simulates_its_own_trials():
    data = chronofit.simulate("conflict", tau=0.04, amplitude=0.2, trials=2000)
    fits = chronofit.run("conflict", data), chronofit.run("diffusion", data, v="~ 0 + congruency")
    table = chronofit.run("compare", fits).tables["comparison"]
    assert table.loc[table["aic"].idxmin(), "model"].lower().startswith("conflict")
    for own_trials in (False, True):
        again = chronofit.simulate(fits[0], own_trials=own_trials)
        means = [frame.groupby("congruency")["rt_ms"].mean().tolist() for frame in (data, again)]
        assert means[1] == pytest.approx(means[0], abs=10)
