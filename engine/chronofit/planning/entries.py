"""The studies' entries in the catalogue, with the three of DMAT's authors as presets."""

from typing import Any

from chronofit.analysis import About, Analysis, Done
from chronofit.core.words import count, listed
from chronofit.planning.power import PowerSettings, run_power
from chronofit.planning.recovery import RecoverySettings, run_recovery

_FREE = "sv=~ 1; sw=~ 1; st=~ 1"
_DMAT = "diffusion: a=1.6; ter=0.3; sv=0.8; sw=0.625; st=0.1"
"""With s = 1. Their talk gives only the drifts, which are 0 to 0.3 with s = 0.1."""
_NESTED = {
    "fit": "diffusion: v=~ 1; contaminants=none; label=one drift | "
    "diffusion: v=~ 0 + condition; contaminants=none; label=four drifts",
    "detect": "likelihood-ratio",
    "trials": "1000",
    "replicates": "1000",
}
_PAPER = {"participants": "14", "trials": "420,840,1680,3360"}


def _done(done: Done) -> str:
    settings = done.settings
    sizes = (
        f"We simulated {count(settings.replicates, 'data set')} for each design, with "
        f"{listed(settings.participants, 99)} participant(s) and {listed(settings.trials, 99)} "
        "trials each"
    )
    analysed = f"Each was analysed by: {settings.methods}. Other settings had their defaults."
    if not settings.simulate.own_trials:
        return f"{sizes}, from these models and settings: {settings.simulate}. {analysed}"
    return (
        f"{sizes}. Each simulated participant was drawn with replacement from those fitted above "
        f"({settings.simulate.labels[0]}), and had their estimates and their trials, which were "
        "repeated or sampled to reach that number. "
        f"{analysed if settings.fit else 'Each data set was analysed as above.'}"
    )


def _recovery(done: Done) -> str:
    return (
        f"{_done(done)} Bias and RMSE are over the estimates that the data determined, and "
        "coverage is over their 95% intervals. Where several models were fitted, the one with "
        f"the lowest {done.settings.criterion.upper()}, summed over participants, was chosen."
    )


def _power(done: Done) -> str:
    settings = done.settings
    rule = {
        "contrast": "the contrast was significant",
        "groups": "the effect of group was significant by a Welch-type ANOVA",
        "interaction": "the interaction was significant by a Welch-type ANOVA",
        "test": "the analysis's test was significant",
        "likelihood-ratio": "the likelihood-ratio test was significant",
    }.get(settings.detect, "")
    named = settings.group_parameter if settings.groups else settings.which
    which = f" ({named})" if named else ""
    groups = "Each model was one group, with that many participants. " if settings.groups else ""
    rule = f"{rule} at {settings.level:g}" if rule else f"{settings.detect.upper()} chose the model"
    return (
        f"{_done(done)} {groups}Power is the share of data sets in which {rule}"
        f"{which}, with Wilson's interval. A data set "
        "that could not be analysed counted as no detection."
    )


ANALYSES: list[Analysis[Any, Any]] = [
    Analysis(
        "recovery",
        "Recovery",
        "Simulates and fits again and again, to see how well parameters and models are found.",
        RecoverySettings,
        run_recovery,
        takes="nothing",
        about=About("planning.md#recovery", _recovery),
        resumes=True,
        presets={
            "dmat-outliers": {
                "simulate": f"{_DMAT}; v=0,1,2,3; fast=0.025; slow=0.025",
                "fit": f"diffusion: {_FREE}; contaminants=none; label=untreated | "
                f"diffusion: {_FREE}; label=treated",
                "trials": "1000",
                "replicates": "1000",
            },
            "stopping-alpha": {"simulate": "mms", "replicates": "100", "resamples": "0", **_PAPER},
            "stopping-models": {
                "simulate": "mms | qms | pause",
                "fit": "mixture: models=mms,qms,pause",
                "trials": "840",
                "resamples": "0",
            },
        },
    ),
    Analysis(
        "power",
        "Power",
        "The chance of detecting an effect or telling models apart, by trials and participants.",
        PowerSettings,
        run_power,
        takes="nothing",
        about=About("planning.md#power", _power),
        resumes=True,
        presets={
            "dmat-power": {"simulate": f"{_DMAT}; v=0,1,2,3", "level": "1e-6", **_NESTED},
            "dmat-selectivity": {"simulate": f"{_DMAT}; v=1.5,1.5,1.5,1.5", **_NESTED},
            "stopping-fixed-point": {
                "simulate": "qms | mms",
                "fit": "fixed-point",
                "detect": "test",
                "which": "fixed-point",
                "replicates": "200",
                **_PAPER,
            },
        },
    ),
]
