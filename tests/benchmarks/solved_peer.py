"""PyDDM's side of `tests.benchmarks.solved`. It runs in an environment that has PyDDM, and answers
a request in JSON on standard input."""

import json
import logging
import sys
import time

import numpy as np
import pandas as pd
import pyddm
from scipy import signal, stats

RANGES = {
    "a": (0.4, 3), "v": (0, 8), "amplitude": (0, 0.5), "tau": (0.02, 0.4), "ter": (0.15, 0.5),
    "sd_ter": (0.005, 0.08), "sd_start": (0.03, 0.28), "collapse": (0, 2), "st": (0.02, 0.25),
}  # fmt: skip


class Pulse(pyddm.Drift):
    name, required_parameters, required_conditions = "pulse", ["v", "amplitude", "tau"], ["sign"]

    def get_drift(self, t, conditions, **_):
        early = 1 - t / self.tau
        return self.v + conditions["sign"] * self.amplitude / self.tau * np.exp(early) * early


class Closing(pyddm.Bound):
    name, required_parameters = "closing", ["a", "collapse", "linear"]

    def get_bound(self, t, **_):
        share = max(1 - self.collapse * t, 0) if self.linear else np.exp(-self.collapse * t)
        return self.a / 2 * share


class Constant(pyddm.Bound):
    name, required_parameters = "constant", ["a"]

    def get_bound(self, **_):
        return self.a / 2


class Beta(pyddm.InitialCondition):
    name, required_parameters = "beta", ["sd_start"]

    def get_IC(self, x, dx, conditions):
        shape = (1 / (4 * self.sd_start**2) - 1) / 2
        density = np.maximum(1 - (x / x[-1]) ** 2, 0) ** (shape - 1)
        return density / density.sum()


class Delay(pyddm.Overlay):
    name, required_parameters = "delay", ["ter", "width", "normal"]

    def apply(self, solution):
        dt, size = solution.model.dt, len(solution.choice_upper)
        z = (dt * (np.arange(size + 1) - 0.5) - self.ter) / self.width
        weights = np.diff(stats.norm.cdf(z) if self.normal else np.clip(z + 0.5, 0, 1))
        upper, lower = (
            np.maximum(signal.fftconvolve(x, weights)[:size], 0) * (1 - 1e-7) + 1e-12
            for x in (solution.choice_upper, solution.choice_lower)
        )
        return pyddm.Solution(upper, lower, solution.model, solution.conditions)


def model_of(kind, p, longest, dt, dx):
    if kind == "conflict":
        parts = {
            "drift": Pulse(v=p["v"], amplitude=p["amplitude"], tau=p["tau"]),
            "bound": Constant(a=p["a"]),
            "IC": Beta(sd_start=p["sd_start"]),
            "overlay": Delay(ter=p["ter"], width=p["sd_ter"], normal=1),
        }
    else:
        parts = {
            "drift": pyddm.DriftConstant(drift=p["v"]),
            "bound": Closing(a=p["a"], collapse=p["collapse"], linear=int(kind == "linear")),
            "overlay": Delay(ter=p["ter"], width=p["st"], normal=0),
        }
    return pyddm.Model(**parts, dt=dt, dx=dx, T_dur=longest)


def densities(kind, values, trials, dt):
    """At each trial. The grid of evidence ends on the bounds."""
    dx = values["a"] / 2 / round(values["a"] / 2 / (10 * dt)) * (1 + 1e-12)
    model, result = model_of(kind, values, trials["rt"].max() + 0.01, dt, dx), np.zeros(len(trials))
    for sign, part in trials.groupby("sign"):
        solution = model.solve_numerical_implicit({"sign": sign})
        upper, lower = (
            np.interp(part["rt"], model.t_domain(), solution.pdf(x)) for x in ("correct", "error")
        )
        result[part.index] = np.where(part["upper"], upper, lower)
    return result


def main():
    pyddm.set_log_level(logging.ERROR)
    request = json.load(sys.stdin)
    kind, trials = request["kind"], pd.DataFrame(request["trials"])

    def fine(values):
        """Its error is of first order in the step, so two steps are extrapolated."""
        return 2 * densities(kind, values, trials, 5e-5) - densities(kind, values, trials, 1e-4)

    answer = {"ours": fine(request["values"]).tolist()}
    if step := request["step"]:
        free = {
            x: pyddm.Fittable(minval=RANGES[x][0], maxval=RANGES[x][1]) for x in request["values"]
        }
        model = model_of(kind, free, round(trials["rt"].max() + 0.06, 1), step, step)
        sample = pyddm.Sample.from_pandas_dataframe(trials, "rt", choice_column_name="upper")
        began = time.process_time()
        pyddm.fit_adjust_model(sample, model, fitparams={"seed": 0}, verbose=False)
        answer["seconds"] = time.process_time() - began
        fitted = dict(
            zip(
                model.get_model_parameter_names(),
                map(float, model.get_model_parameters()),
                strict=True,
            )
        )
        fitted |= {"sd_ter" if kind == "conflict" else "st": fitted.pop("width")}
        fitted |= {"v": fitted.pop("drift")} if "drift" in fitted else {}
        answer["theirs"] = fine(fitted).tolist()
    print(json.dumps(answer))


if __name__ == "__main__":
    main()
