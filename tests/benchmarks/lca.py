"""The LCA's speed against ssm-simulators and PyDDM, in CPU time on one core.

python -m tests.benchmarks.lca        (needs `ssm-simulators`, `pyddm` and ../shared)
"""

import logging
import time
from pathlib import Path

import numpy as np
import pandas as pd

import chronofit
from chronofit.analyses.lca.explorer import PRESETS, Exploration, preview
from chronofit.models.lca.stepping import endings, pool, rates
from chronofit.results import Section
from chronofit.trials.importing import import_data
from tests.tasks.likelihoods import likelihood_of

STINE = Path(__file__).resolve().parents[3] / "shared/data/evidence/stine.csv"
LAPSES = 0.02


def timed(work, repeats=3):
    """The least of a few times, after one call that compiles."""
    found, spent = work(), []
    for _ in range(repeats):
        started = time.process_time()
        work()
        spent.append(time.process_time() - started)
    return found, min(spent)


def simulation(trials=20_000):
    from ssms.basic_simulators.simulator import simulator

    theta = {"v0": 2, "v1": 1, "v2": 1, "a": 2, "g": 0.5, "b": 0.5, "t": 0.3}
    peer, slow = timed(
        lambda: simulator(theta, "lca_no_z_3", n_samples=trials, delta_t=0.001, random_state=1), 1
    )
    peer_rate = 3000 * (peer["rts"] - 0.3).sum() / slow
    print(f"ssm-simulators: {slow:.2f} s, mean RT {1000 * peer['rts'].mean():.0f} ms")
    for step in ("auto", 1):
        own, spent = timed(lambda step=step: chronofit.simulate("lca", trials=trials, step=step))
        print(
            f"fresh noise, step {step}: {slow / spent:.0f}x, mean RT {own['rt_ms'].mean():.0f} ms"
        )
    by = rates(0.5, 0.5, 1, 0.001)
    (_, steps), spent = timed(lambda: endings(np.array([2.0, 1, 1]), by, 2.0, 40, 3000, pool(), 1))
    print(
        f"stepping in a fit: {steps / spent / 1e6:,.0f} against {peer_rate / 1e6:.1f} million "
        f"unit-steps a second, {steps / spent / peer_rate:.0f}x"
    )


def linear_fit():
    import pyddm

    logging.getLogger("pyddm").setLevel(logging.ERROR)
    data = pd.read_csv(STINE).query("subject == 1 and task == 'FR' and time < 3")
    data = data.assign(choice=data["choice"].astype(int))
    sample = pyddm.Sample.from_pandas_dataframe(
        data[["coherence", "choice", "time"]], "time", "choice"
    )

    def peer_model(k, leak, B, nondectime, step=0.005):
        return pyddm.gddm(
            drift=lambda x, coherence, k, leak: k * coherence - leak * x,
            bound="B", nondecision="nondectime", mixture_coef=LAPSES,
            T_dur=3.0, dx=0.005, dt=step,
            parameters={"k": k, "leak": leak, "B": B, "nondectime": nondectime},
            conditions=["coherence"],
        )  # fmt: skip

    model = peer_model((0, 40), (-10, 10), (0.3, 3), (0.1, 0.5))
    started = time.process_time()
    model.fit(sample, verbose=False, fitparams={"seed": 1})
    slow = time.process_time() - started
    found = dict(
        zip(
            model.get_model_parameter_names(), map(float, model.get_model_parameters()), strict=True
        )
    )

    trials = pd.DataFrame(
        {"rt_ms": 1000 * data["time"], "response": data["choice"], "stimulus": data["coherence"]}
    )
    same = {
        "method": "linear",
        "advantage": "~ 0 + stimulus",
        "st": 0,
        "lapses": LAPSES,
        "noise": 0.5**0.5,
    }
    result, spent = timed(lambda: chronofit.run("lca", trials, same, workers=1, screening="none"))
    own = result.estimates.groupby("parameter")["estimate"].first()
    ours = {
        "k": own["advantage"],
        "leak": own["lambda"],
        "B": own["threshold"],
        "nondectime": own["ter"],
    }
    print(f"linear fit: {spent:.2f} s against PyDDM's {slow:.1f} s, {slow / spent:.0f}x")
    mine = likelihood_of("lca", import_data(trials).trials, **same)
    for name, values in (("PyDDM's", found), ("Chronofit's", ours)):
        coarse, fine = (
            -pyddm.get_model_loss(peer_model(**values, step=step), sample, pyddm.LossLikelihood)
            for step in (0.005, 0.0001)
        )
        named = dict(
            zip(("advantage", "lambda", "threshold", "ter"), (values[x] for x in ours), strict=True)
        )
        coefficients = np.array([named[x] for x in mine.layout.index if x in named])
        here = mine.loglik(mine.layout.values(coefficients)).sum()
        shown = {key: round(float(value), 3) for key, value in values.items()}
        print(f"  {name} {shown}: log-likelihood {here:.1f} here;", end=" ")
        print(f"by PyDDM {coarse:.1f} at 5 ms steps and {fine:.1f} at 0.1 ms")


def sliders():
    spent = {
        topic: timed(lambda topic=topic: preview(None, Exploration(leak=3.0), Section(topic)))[1]
        for topic in PRESETS
    }
    print("previews, ms:", {topic: round(1000 * seconds) for topic, seconds in spent.items()})


if __name__ == "__main__":
    sliders()
    simulation()
    linear_fit()
