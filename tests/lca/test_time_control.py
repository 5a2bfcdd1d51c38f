import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import ndtr

import chronofit
from chronofit.core.errors import Refusal
from chronofit.designs.parameters import Values
from chronofit.models.lca.full_timed import Full
from chronofit.models.lca.timed import Linear
from chronofit.tasks.timed_choice.durations import Durations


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
    assert "5 trials were not fitted: without readable pulses" in str(result)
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


def test_fits_of_the_same_choices_compare_however_they_are_coded():
    data = chronofit.simulate("lca-time", participants=1, trials=900)
    data["sample1"] = data["stimulus"]
    jobs = [
        chronofit.run("lca-time", data, rivals="variability", upper="correct"),
        chronofit.run("lca-pulses", data, advantage=0),
        chronofit.run("psychometric", data),
    ]
    models = set(chronofit.run("compare", jobs).tables["comparison"]["model"])
    assert models == {"lca", "variability", "lca-pulses", "probit"}


@pytest.mark.parametrize(
    ("leak", "inhibition", "bias"), [(2, 6, "start"), (6, 2, "offset"), (2, 6, "input")]
)
def test_the_full_model_predicts_its_simulator_where_the_reduction_does_not(leak, inhibition, bias):
    truth = {"leak": leak, "inhibition": inhibition, "inputs": 2, "reward_bias": 0.3}
    data = chronofit.simulate(
        "lca-time", truth, bias=bias, advantages=2, durations="100,1000", participants=1,
        trials=40_000,
    )  # fmt: skip
    seen = (data["response"] == "1").groupby(
        [data[x] for x in ("stimulus", "duration_ms", "reward")]
    )
    stimulus, duration, reward = np.array(seen.mean().index.tolist()).T
    given = truth | {"advantage": stimulus, "abs_lambda": 4, "smaller_rate": 2, "ter": 0}
    given["start_sd"] = 0
    matrix = np.array(np.broadcast_arrays(*given.values()), dtype=float)
    values = Values(matrix, {name: row for row, name in enumerate(given)})
    full, linear = (
        ndtr(
            model(bias, 0, leak > inhibition).strength(
                values, Durations(duration / 1000, reward, 0.3, 1)
            )
        )
        for model in (Full, Linear)
    )
    assert np.abs(full - seen.mean()).max() < 0.025 < 0.05 < np.abs(linear - seen.mean()).max()


def test_the_full_model_prints_no_value_that_the_floor_leaves_open():
    data = chronofit.simulate("lca-time", participants=1, trials=3600, inputs=2, seed=11)
    result = chronofit.run("lca-time", data, method="full", rivals="variability", ter=0)
    upper = result.estimates.query("parameter == 'abs_lambda'").groupby("model")["upper"].first()
    assert upper["lca"] < 4 < upper["full-inhibition"]
    assert "fits as well as the full model" in str(result)
    assert (
        result.estimates.query("parameter in ['inputs', 'smaller_rate']")["estimate"].isna().all()
    )
    loglik = result.fits.set_index("model")["loglik"]
    assert min(loglik["full-leak"], loglik["full-inhibition"]) > loglik["lca"] - 0.3
