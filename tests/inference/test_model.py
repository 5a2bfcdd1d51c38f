"""The family-neutral layer, on a normal regression whose answers are known in closed form."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

from chronofit.analyses.fit.people import Person, Report, fit_people
from chronofit.core.monitor import Monitor
from chronofit.designs.design import Design
from chronofit.designs.layout import Layout
from chronofit.designs.parameters import Constraint, Derived, Parameter
from chronofit.inference.fitted import fit_model
from chronofit.inference.intervals import profile
from chronofit.inference.likelihood import Likelihood
from chronofit.results import Section
from chronofit.running.jobs import Result
from chronofit.trials.table import Trials

PARAMETERS = (
    Parameter("mean", "Mean", low=-50, high=50),
    Parameter("sd", "SD", low=0.01, high=50),
    Parameter("twin", "Adds to the mean"),
)
RATIO = Derived(Parameter("ratio", "Mean over SD"), ("mean", "sd"), lambda mean, sd: mean / sd)


class Normal(Likelihood):
    name, kind, fingerprint = "normal", "y", ""

    def __init__(self, y, layout):
        self.y, self.layout, self.cell, self.weights = y, layout, layout.cell, np.ones(len(y))

    def log_likelihood(self, values):
        mean, sd, twin = values[:, self.cell]
        return -np.log(sd) - ((self.y - mean - twin) / sd) ** 2 / 2

    def starts(self):
        return [np.array([0, 3.0, 0])]

    def simulated(self, values, random):
        return Normal(random.normal(*values[:2, self.cell]), self.layout)


def normal(seed=0, n=400, **designs):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": random.normal(size=n), "group": np.resize(["a", "b"], n)})
    designs = {name: Design.parse(text) for name, text in ({"twin": "0"} | designs).items()}
    layout = Layout(PARAMETERS, designs, Trials(frame), derived=[RATIO])
    return Normal(random.normal(1 + 0.5 * frame["x"], 2), layout), frame["x"].to_numpy()


def test_a_regression_has_least_squares_estimates_and_errors():
    model, x = normal(mean="~ x")
    matrix = np.column_stack([np.ones_like(x), x])
    exact, (squares,), *_ = np.linalg.lstsq(matrix, model.y)
    errors = np.sqrt(np.diag(np.linalg.inv(matrix.T @ matrix)) * squares / len(x))
    found = fit_model(model).estimates
    assert [item.estimate for item in found[:2]] == pytest.approx(exact, abs=1e-3)
    assert [item.se for item in found[:2]] == pytest.approx(errors, rel=2e-3)


def test_a_derived_value_has_the_delta_methods_error():
    ratio = fit_model(normal()[0]).estimates[-1]
    assert ratio.se == pytest.approx(np.sqrt((1 + ratio.estimate**2 / 2) / 400), rel=5e-3)


def test_slicing_a_straight_ridge_gives_the_usual_errors():
    model, _ = normal(n=1000)
    usual = fit_model(model).estimates
    model.ridge = "mean"
    for sliced, plain in zip(fit_model(model).estimates[:2], usual, strict=False):
        assert sliced.se == pytest.approx(plain.se, rel=0.08)
        assert sliced.upper == pytest.approx(plain.upper, abs=0.2 * plain.se)


def test_what_the_data_do_not_determine_is_withheld():
    mean, sd, twin, _ = fit_model(normal(twin="~ 1")[0]).estimates
    assert np.isnan([mean.estimate, twin.estimate]).all()
    assert mean.flags == ("not determined by the data",)
    assert sd.estimate == pytest.approx(2, abs=0.2) and not sd.flags


def test_a_joint_limit_is_kept_on_every_trial_and_flagged():
    model, _ = normal(mean="~ x")
    model.constraints = lambda: [
        Constraint({"mean": 1, "sd": -0.5}, 0.0, "the mean must be half the SD")
    ]
    fitted = fit_model(model)
    assert (fitted.values[0] - fitted.values[1] / 2).min() == pytest.approx(0, abs=1e-6)
    assert fitted.flags == ("at the limit that the mean must be half the SD",)


def test_a_profile_interval_is_the_exact_one():
    model, _ = normal(n=30)
    found = profile(fit_model(model), model.layout.quantities[0])
    reach = model.y.std() * np.sqrt(np.expm1(special.chdtri(1, 0.05) / 30))
    assert [found.lower, found.upper] == pytest.approx(
        model.y.mean() + np.array([-reach, reach]), abs=5e-3
    )


@pytest.mark.parametrize("intervals", ["profile", "bootstrap", "parametric"])
def test_estimates_come_first_and_slow_intervals_agree_with_them(intervals):
    people = {f"p{seed}": normal(seed, mean="~ group")[0] for seed in range(2)}
    sections = []
    fit_people(
        Report("Fit"),
        lambda model: Person.of(fit_model(model), Section("Fit")),
        people,
        Monitor(on_section=sections.append),
        intervals,
        resamples=150,
    )
    first, last = (part.estimates[0] for part in sections if part.key == ("", "Fit", "p0"))
    assert last.estimate == first.estimate and last.lower != first.lower
    assert [last.lower, last.upper] == pytest.approx([first.lower, first.upper], abs=0.6 * first.se)
    final = {
        part.participant: part
        for part in Result(None).updated(sections).sections
        if part.topic == "Fit"
    }
    means = [final[name].estimates[0].estimate for name in ("", "p0", "p1")]
    assert means[0] == pytest.approx(np.mean(means[1:]))
