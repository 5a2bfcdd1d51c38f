import numpy as np
import pandas as pd
import pytest
from pytest import approx

import chronofit
from chronofit.core.errors import Refusal


def estimate(result, parameter, scope="participant"):
    return result.estimates.query("parameter == @parameter and scope == @scope").iloc[0]


@pytest.mark.parametrize(("leak", "inhibition"), [(6, 2), (2, 6)])
def test_a_time_accuracy_curve_gives_the_size_of_lambda_and_no_sign(leak, inhibition):
    data = chronofit.simulate("lca-time", leak=leak, inhibition=inhibition, trials=18_000)
    result = chronofit.run("lca-time", data, rivals="variability")
    assert estimate(result, "abs_lambda")["estimate"] == approx(4, abs=1)
    assert "lambda" not in set(result.estimates["parameter"])
    assert "cannot tell leak from inhibition" in str(result)
    assert result.fits.sort_values("bic")["model"].tolist() == ["lca", "variability"]


def test_drift_variability_is_found_where_it_is_true():
    random = np.random.default_rng(1)
    time, drift = (
        random.choice([0.05, 0.15, 0.5, 2, 4], 12_000),
        random.choice([-2, 2, -5, 5], 12_000),
    )
    upper = random.normal(random.normal(drift, 2) * time, np.sqrt(2 * time)) > 0
    data = pd.DataFrame({"duration_ms": 1000 * time, "stimulus": drift, "response": 1 * upper})
    result = chronofit.run("lca-time", data)
    assert estimate(result, "drift_sd")["estimate"] == approx(2, abs=0.4)
    assert "The best account is drift variability" in str(result)


@pytest.mark.parametrize(("bias", "size"), [("start", 0.3), ("input", 1.0), ("offset", 0.4)])
def test_each_kind_of_reward_bias_is_recovered(bias, size):
    data = chronofit.simulate("lca-time", bias=bias, reward_bias=size, trials=7200)
    result = chronofit.run("lca-time", data, {"start_sd": 0, "rivals": "variability"})
    best = (
        result.fits[result.fits["model"].str.startswith("lca")].sort_values("bic")["model"].iloc[0]
    )
    assert best == f"lca-{bias}"
    found = result.estimates.query("parameter == 'reward_bias' and model == @best")
    # The floor pushes up the unit that starts on it, which takes a little off a head start.
    assert found["estimate"].iloc[0] == approx(size, rel=0.3)


def test_points_won_are_not_taken_for_a_reward_cue():
    data = chronofit.simulate("lca-time", trials=900)
    result = chronofit.run("lca-time", data.assign(reward=2 * data["correct"] - 1))
    assert "reward_bias" not in set(result.estimates["parameter"])
    assert "reward column is not fitted" in str(result)


def test_curves_that_are_already_level_give_no_size():
    data = chronofit.simulate(
        "lca-time", leak=30, inhibition=0, durations="400,800,1600", trials=1800
    )
    found = estimate(chronofit.run("lca-time", data, ter=0), "abs_lambda")
    assert "determined" in found["flags"]


def test_one_duration_is_no_curve():
    with pytest.raises(Refusal, match="three different durations"):
        chronofit.run("lca-time", chronofit.simulate("lca-time", durations=500, trials=100))


@pytest.mark.parametrize(("leak", "inhibition", "verdict"), [(6, 2, "leak"), (2, 6, "inhibition")])
def test_pulses_give_the_sign_of_lambda(leak, inhibition, verdict):
    rates = {"leak": leak, "inhibition": inhibition}
    result = chronofit.run("lca-pulses", chronofit.simulate("lca-pulses", rates, participants=5))
    assert result.tests["verdict"].tolist() == [f"{verdict} dominates"] * 6
    group = estimate(result, "lambda", "group")
    assert group["lower"] < leak - inhibition < group["upper"]
    weights = result.points["temporal_weights"].query("scope == 'group' and series == 'Data'")
    assert (np.diff(weights["y"].dropna()) * (leak - inhibition) > 0).all()


@pytest.fixture(scope="module")
def pulsed():
    data = chronofit.simulate("lca-pulses", trials=900, participants=2)
    return data, estimate(chronofit.run("lca-pulses", data), "lambda")["estimate"]


def test_a_second_table_in_seconds_gives_what_columns_give(pulsed, tmp_path):
    data, wanted = pulsed
    table = pd.DataFrame(
        {
            "Subject": data["participant"],
            "Trial": data["trial"],
            "strength": data["pulse_size"],
            "onset": data["pulse_onset_ms"] / 1000,
            "dur": 0.2,
        }
    )
    table.head(-5).sample(frac=1, random_state=1).to_csv(tmp_path / "pulses.csv", index=False)
    plain = data[["participant", "trial", "response", "duration_ms"]]
    result = chronofit.run("lca-pulses", plain, pulses=tmp_path / "pulses.csv")
    assert estimate(result, "lambda")["estimate"] == approx(wanted, abs=1e-3)
    assert "5 without readable pulses" in str(result)
    with pytest.raises(Refusal, match="tell the trials apart"):
        chronofit.run("lca-pulses", plain.drop(columns="trial"), pulses=tmp_path / "pulses.csv")


def test_samples_that_fill_the_trial_give_what_onsets_give(pulsed):
    data, wanted = pulsed
    samples = {
        f"sample{n + 1}": data["pulse_size"] * (data["pulse_onset_ms"] // 200 == n // 2)
        for n in range(10)
    }
    wide = data[["participant", "response", "duration_ms"]].assign(**dict(sorted(samples.items())))
    found = estimate(chronofit.run("lca-pulses", wide), "lambda")["estimate"]
    assert found == approx(wanted, rel=0.01)


def test_pulses_all_at_one_time_give_no_verdict():
    data = chronofit.simulate("lca-pulses", onsets=0, trials=1000)
    result = chronofit.run("lca-pulses", data)
    assert result.tests["verdict"].tolist() == ["the sign is not determined"]
    assert np.isnan(estimate(result, "lambda")["estimate"])


def test_data_without_pulses_are_refused():
    with pytest.raises(Refusal, match="which columns hold the pulses"):
        chronofit.run("lca-pulses", chronofit.simulate("lca-time", trials=100))
