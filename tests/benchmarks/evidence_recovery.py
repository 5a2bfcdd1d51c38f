"""Recovery, coverage and error rates on simulated observers.

python -m tests.benchmarks.evidence_recovery [curves|test|parameters]
"""

import sys

import numpy as np

import chronofit

PLAIN = {"workers": 1, "screening": "none"}
COHERENCES = (0, 0.032, 0.064, 0.128, 0.256, 0.512, 1)


def curves():
    """The largest error over the whole curve, from 60,000 trials of 20 people, in 20 studies."""
    for name, design in {
        "7 levels": {"magnitudes": COHERENCES},
        "7 levels, people differ": {"magnitudes": COHERENCES, "variation": 0.3},
        "21 levels": {"magnitudes": tuple(np.arange(21) / 20)},
        "each its own": {"continuous": True},
    }.items():
        for exponent in (0.6, 2.0):
            errors, methods, covered = [], [], []
            for seed in range(20):
                size = {"participants": 20, "trials": 3000, "noise": 0.5, "exponent": exponent}
                data = chronofit.simulate("psychometric", design | size, seed=seed)
                curve = chronofit.run("linearity", data, resamples=200, **PLAIN).estimates
                x = curve["condition"].astype(float)
                truth = (x / x.max()) ** exponent
                errors.append(np.abs(curve["estimate"] - truth).max())
                inside = (curve["lower"] <= truth) & (truth <= curve["upper"])
                covered.append(inside[(x > 0) & (x < x.max())].mean())
                methods.append(curve["model"][0])
            print(
                f"{name:24} power {exponent}: median {np.median(errors):.3f}, worst "
                f"{max(errors):.3f}; band covers {np.mean(covered):.0%}; {sorted(set(methods))}",
                flush=True,
            )


def test():
    """How often linear observers who differ in noise are called nonlinear, in 300 studies."""
    for design in ({}, {"continuous": True}, {"participants": 40, "trials": 100}):
        settings = {"participants": 20, "trials": 500, "variation": 0.4} | design
        studies = (chronofit.simulate("psychometric", settings, seed=seed) for seed in range(300))
        p = [chronofit.run("linearity", it, resamples=0, **PLAIN).tests["p"][0] for it in studies]
        print(f"{design}: {np.mean(np.array(p) < 0.05):.1%}", flush=True)


def parameters():
    """200 observers of 1,000 trials each, or of 4,000 with a further free parameter."""
    usual = {"noise": 0.6, "bias": 0.1}
    rated = {"meta_noise": 0.3, "criterion_1": 0.25, "criterion_2": 0.5, "criterion_3": 0.75}
    cases = [("confidence", {"source": it}, {}) for it in ("report", "readout", "temperature")]
    cases.append(("confidence", {"even_criteria": True}, {"evidence_bias": 1.3}))
    further = {"threshold": 0.3, "lapse": 0.1, "gain": 1.0, "noise_growth": 0.4}
    cases += [("psychometric", {}, {name: value}) for name, value in further.items()]
    for model, options, more in cases:
        own = usual | more | ({"noise": 0.3} if {"lapse", "noise_growth"} & set(more) else {})
        source = {key: value for key, value in options.items() if key == "source"}
        data = chronofit.simulate(
            model, own | source, participants=200, trials=1000 + 3000 * bool(more)
        )
        found = chronofit.run(model, data, options | dict.fromkeys(more, "~ 1"), **PLAIN).estimates
        print(model, options, flush=True)
        for name, truth in (own | (rated if model == "confidence" else {})).items():
            rows = found.query("scope == 'participant' and parameter == @name and flags != 'fixed'")
            if len(known := rows.dropna(subset="estimate")):
                covers = ((known["lower"] <= truth) & (truth <= known["upper"])).mean()
                print(
                    f"  {name:14} {truth:5} median {known['estimate'].median():.3f}  "
                    f"covered {covers:.0%}  withheld {len(rows) - len(known)}"
                )


if __name__ == "__main__":
    for study in (curves, test, parameters):
        if study.__name__ in (sys.argv[1:] or [study.__name__]):
            print(study.__doc__)
            study()
