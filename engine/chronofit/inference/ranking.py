"""Models in the order of AIC or BIC, and whether the first is clearly the best."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import nan

import numpy as np
from scipy import special

from chronofit.core.arrays import Floats
from chronofit.core.figures import Axis, Figure, layer
from chronofit.core.words import capitalised, listed, p_value
from chronofit.inference.statistics import LEVEL, signed_rank_p
from chronofit.results import Finding, Fit, Row

CLOSE = 2.0
"""Criteria that differ by less than this do not separate two models."""
FEWEST_TO_TEST = 5
"""With fewer participants, no outcome of the signed-rank test is significant."""
MANY_MISFITS = 1 / 3
POOR_FIT = "the model fits badly"
OWN, SHARED = "each participant's own parameters", "parameters shared by the group"
ACROSS = "p_across_participants"
CRITERIA = {"aic": "AIC", "aicc": "AICc", "bic": "BIC"}

Fits = Mapping[str, Fit]
"""By the model's label."""


def misfits(fit: Fit) -> bool:
    """Whether the model's own check of fit rejects it."""
    return any(flag == POOR_FIT or flag.startswith("the model misses") for flag in fit.flags)


def _scores(fit: Fit) -> Floats:
    """n, k, log-likelihood, AIC, AICc, BIC and the variance of the log-likelihood: all add up."""
    small_sample = 2 * fit.k * (fit.k + 1) / (fit.n - fit.k - 1) if fit.n > fit.k + 1 else nan
    return np.array(
        [fit.n, fit.k, fit.loglik, fit.aic, fit.aic + small_sample, fit.bic, fit.noise**2]
    )


@dataclass(frozen=True, eq=False)
class Ranking:
    """Everyone in `people` has a fit of every model."""

    people: Sequence[Fits]
    names: Mapping[str, str]
    """How each model is called in a sentence, by label."""
    criterion: str = "aic"
    shared: "Ranking | None" = None
    """Of the group's fits, if there are any."""

    @cached_property
    def labels(self) -> list[str]:
        return list(self.names)

    @cached_property
    def _each(self) -> Floats:
        """[participant, model, score]"""
        return np.array([[_scores(fits[label]) for label in self.labels] for fits in self.people])

    def values(self, criterion: str = "") -> Floats:
        """[participant, model]"""
        return self._each[..., 3 + list(CRITERIA).index(criterion or self.criterion)]

    def deltas(self, criterion: str = "") -> Floats:
        """Each model's sum over participants, above the least."""
        totals = self.values(criterion).sum(axis=0)
        return np.asarray(totals - totals.min())

    @cached_property
    def best(self) -> int:
        return int(np.argmin(self.deltas()))

    @cached_property
    def votes(self) -> list[int]:
        """For how many participants each model alone is the best."""
        lowest = self.values() < self.values().min(axis=1, keepdims=True) + 1e-9
        return [int(votes) for votes in lowest[lowest.sum(axis=1) == 1].sum(axis=0)]

    def rows(self, basis: str) -> list[Row]:
        """For comparison.csv."""
        n, k, loglik, *_, variance = self._each.sum(axis=0).T
        columns = {"n": n.astype(int), "k": k.astype(int), "loglik": loglik}
        for name in CRITERIA:
            columns[name] = self.values(name).sum(axis=0)
            columns[f"delta_{name}"] = self.deltas(name)
            columns[f"weight_{name}"] = special.softmax(-self.deltas(name) / 2)
        if variance.any():
            columns["loglik_simulation_sd"] = np.sqrt(variance)
        of_all = f" of {len(self.people)}: "
        rows: list[Row] = []
        for at, label in enumerate(self.labels):
            tally = Counter(flag for fits in self.people for flag in fits[label].flags)
            flags = [f"{times}{of_all}{flag}" for flag, times in tally.items()]
            values = {name: column[at].item() for name, column in columns.items()}
            text = "; ".join(flags if len(self.people) > 1 else tally)
            rows.append({"basis": basis, "model": label, **values, "flags": text})
        return rows

    def group_rows(self) -> list[Row]:
        rows: list[Row] = [
            {**row, "favoured_by": votes, ACROSS: self._p_across(at)}
            for at, (row, votes) in enumerate(zip(self.rows(OWN), self.votes, strict=True))
        ]
        return rows + (self.shared.rows(SHARED) if self.shared else [])

    def _p_across(self, rival: int) -> float:
        """One-sided, of the best model's doing no better than this one across participants."""
        if rival == self.best or len(self.people) < FEWEST_TO_TEST:
            return nan
        return signed_rank_p(self.values()[:, rival] - self.values()[:, self.best])

    def _noise(self, rival: int) -> float:
        """The SD that simulation alone gives the difference from the best model."""
        return 2 * float(np.sqrt(self._each[:, [self.best, rival], -1].sum()))

    def _beats(self, rival: int) -> bool:
        """In the sum, across participants, and with shared parameters too."""
        if self.deltas()[rival] < max(CLOSE, 2 * self._noise(rival)):
            return False
        if self.shared and self.shared.deltas()[rival] < self.shared.deltas()[self.best]:
            return False
        if len(self.people) < FEWEST_TO_TEST:
            return bool((self.values()[:, rival] > self.values()[:, self.best]).all())
        return self._p_across(rival) < LEVEL

    @cached_property
    def contenders(self) -> list[int]:
        """The best model, and after it those that it does not clearly beat."""
        order = np.argsort(self.deltas(), kind="stable").tolist()
        return [at for at in order if at == self.best or not self._beats(at)]

    def _name(self, at: int) -> str:
        return self.names[self.labels[at]]

    def verdict(self) -> list[Finding]:
        """Which is best, and whether the other criterion agrees."""
        title = CRITERIA[self.criterion]
        if np.isnan(self.deltas()).any():
            return [Finding(f"{title} needs more trials than parameters.", tone="doubt")]
        winner = capitalised(self._name(self.best))
        headline = f"{winner} is the best of these models."
        if rivals := [self._name(at) for at in self.contenders[1:]]:
            headline = (
                f"{winner} has the lowest {title}, but does not clearly beat {listed(rivals)}."
            )
        elif len(self.people) == 1:
            headline = f"{winner} has the lowest {title}."
        findings = [Finding(headline, self._evidence())]
        other = "aic" if self.criterion == "bic" else "bic"
        if self.deltas(other)[self.best] >= CLOSE:
            favourite = self._name(int(np.argmin(self.deltas(other))))
            detail = (
                f"{CRITERIA[other]} favours {favourite}, by {self.deltas(other)[self.best]:,.1f}. "
                "BIC charges more for each parameter."
            )
            findings.append(Finding(f"{title} and {CRITERIA[other]} disagree.", detail, "doubt"))
        return findings

    def _evidence(self) -> str:
        title, people = CRITERIA[self.criterion], len(self.people)
        second = next(at for at in np.argsort(self.deltas()).tolist() if at != self.best)
        whose = f"Summed over {people:,} participants, its" if people > 1 else "Its"
        text = (
            f"{whose} {title} is {self.deltas()[second]:,.1f} below that of {self._name(second)}."
        )
        if self._noise(second):
            text += f" Simulation alone moves that by about {self._noise(second):.1f} (SD)."
        if people > 1:
            rivals = [at for at in range(len(self.labels)) if at != self.best]
            text += f" It is the best for {self.votes[self.best]} of them"
            if people < FEWEST_TO_TEST:
                text += f". A test across participants needs {FEWEST_TO_TEST} or more."
            else:
                p = max(map(self._p_across, rivals))
                holds = "holds" if p < LEVEL else "does not clearly hold"
                text += f", and its advantage {holds} across participants ({p_value(p)})."
        if self.shared and self.shared.deltas()[self.best] > 0:
            text += f" With shared parameters, {self._name(self.shared.best)} has the lowest."
        return text

    def rejection(self) -> list[Finding]:
        """Says so if the best model fails its own check of fit."""
        label, people = self.labels[self.best], len(self.people)
        rejected = sum(misfits(fits[label]) for fits in self.people)
        beyond_chance = people == 1 or special.bdtrc(rejected - 1, people, LEVEL) < LEVEL / 5
        in_group = self.shared and misfits(self.shared.people[0][label])
        if not (in_group or (rejected > MANY_MISFITS * people and beyond_chance)):
            return []
        detail = "Being the best of these models does not make it right."
        if people > 1:
            detail = f"Its check of fit fails for {rejected} of {people} participants. {detail}"
        return [Finding(f"Even {self._name(self.best)} fits badly.", detail, "doubt")]

    def figure(self, name: str, title: str, ticks: Sequence[str] = ()) -> Figure:
        ticks = tuple(ticks or self.labels)
        dots = (
            layer("points", tick, at, delta, at, interval=(0, delta), legend=False)
            for at, (tick, delta) in enumerate(zip(ticks, self.deltas(), strict=True))
        )
        above = Axis(f"{CRITERIA[self.criterion]} above the best")
        return Figure(name, title, Axis("Model", ticks=ticks), above, tuple(dots))
