"""Rules that exclude whole participants: by accuracy, omissions, and how they stopped."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from chronofit.core.arrays import Floats, Mask
from chronofit.core.errors import Refusal
from chronofit.core.words import count, listed
from chronofit.trials.screening.reasons import by_rt_rule
from chronofit.trials.screening.rules import PARTICIPANT_RULES, Screening
from chronofit.trials.table import Trials

CONSENSUS_STOP_RATE = 25.0, 75.0
"""P(respond | stop) in percent, outside which SSRT is not estimated (Verbruggen et al., 2019)."""
SLOW_FAILURES = "failed stops slower than go responses"


@dataclass(frozen=True, eq=False)
class Performance:
    """Each array has a value for each participant, and NaN where they have no such trials.

    Trials that a rule about RTs excluded count in the percentages, so that a cut-off neither
    rescues nor condemns anyone. Trials excluded by eye or in the file do not.
    """

    accuracy: Floats
    """In percent of go responses."""
    omissions: Floats
    """In percent of go trials."""
    stop_rate: Floats
    """The percentage of stop trials with a response."""
    race_margin_ms: Floats
    """Mean go RT minus mean failed-stop RT. An independent race makes it positive."""

    @classmethod
    def of(cls, screened: Trials) -> "Performance":
        def mean(values: Floats | Mask, among: Mask) -> Floats:
            people, size = screened.person_of[among], len(screened.people)
            trials = np.bincount(people, minlength=size)
            return np.bincount(people, values[among], size) / np.where(trials, trials, np.nan)

        rt_ms, correct = screened.numbers("rt_ms"), screened.numbers("correct")
        counted, answered = screened.kept | by_rt_rule(screened), screened.answered
        go, stop = counted & screened.of_type("go"), counted & screened.of_type("stop")
        timed = screened.kept & np.isfinite(rt_ms)
        return cls(
            mean(100 * correct, go & answered & np.isfinite(correct)),
            mean(np.where(answered, 0.0, 100.0), go),
            mean(np.where(answered, 100.0, 0.0), stop),
            mean(rt_ms, go & timed) - mean(rt_ms, stop & timed),
        )


def _stop_rate_limits(rules: Screening) -> tuple[float | None, float | None]:
    low, high = CONSENSUS_STOP_RATE if rules.consensus_checks else (None, None)
    return (
        low if rules.least_stop_rate is None else rules.least_stop_rate,
        high if rules.most_stop_rate is None else rules.most_stop_rate,
    )


def _criteria(rules: Screening) -> dict[str, tuple[str, float, float]]:
    """By reason: the field of `Performance`, and the range that is allowed."""
    if rules.screening == "none":
        return {}
    criteria = {}
    low, high = _stop_rate_limits(rules)
    if (least := rules.least_accuracy) is not None:
        criteria[f"accuracy below {least:g}%"] = "accuracy", least, np.inf
    if (most := rules.most_omissions) is not None:
        criteria[f"more than {most:g}% omissions"] = "omissions", -np.inf, most
    if low is not None:
        criteria[f"responses on under {low:g}% of stop trials"] = "stop_rate", low, np.inf
    if high is not None:
        criteria[f"responses on over {high:g}% of stop trials"] = "stop_rate", -np.inf, high
    if rules.consensus_checks:
        criteria[SLOW_FAILURES] = "race_margin_ms", 0, np.inf
    return criteria


def ruled_out(screened: Trials, rules: Screening) -> dict[str, tuple[str, ...]]:
    """The rules that each participant breaks, for those who break any."""
    if not (criteria := _criteria(rules)):
        return {}
    performance = Performance.of(screened)
    broken = {}
    for reason, (measure, low, high) in criteria.items():
        values = getattr(performance, measure)
        broken[reason] = (values < low) | (values > high)
    reasons = {
        name: tuple(reason for reason, breaks in broken.items() if breaks[place])
        for place, name in enumerate(screened.people)
    }
    return {name: why for name, why in reasons.items() if why}


def applicable_rules(trials: Trials) -> list[str]:
    """Those of `PARTICIPANT_RULES` that these trials have the columns for."""
    accuracy, omissions, *stopping = PARTICIPANT_RULES
    names = [accuracy, omissions] if trials.has("correct") else [omissions]
    return names + stopping if trials.of_type("stop").any() else names


def rules_table(screened: Trials, rules: Screening) -> pd.DataFrame:
    """What the rules judge, with those who break one first."""
    performance, reasons = Performance.of(screened), ruled_out(screened, rules)
    table = pd.DataFrame(
        {
            "participant": list(screened.people),
            "accuracy (%)": performance.accuracy,
            "omissions (%)": performance.omissions,
            "P(respond) (%)": performance.stop_rate,
            "go - failed stop (ms)": performance.race_margin_ms,
            "excluded for": ["; ".join(reasons.get(name, ())) for name in screened.people],
        }
    )
    order = np.argsort(table["excluded for"] == "", kind="stable")
    return table.iloc[order].dropna(axis="columns", how="all").round(1).reset_index(drop=True)


def require_applicable(trials: Trials, rules: Screening) -> None:
    """A rule that could exclude nobody must not be reported as applied."""
    for reason, (measure, _, _) in _criteria(rules).items():
        lacking = trials.lacking("correct") if measure == "accuracy" else ""
        if measure in ("stop_rate", "race_margin_ms"):
            lacking = trials.lacking_types("stop")
        if lacking:
            raise Refusal(f"Participants cannot be excluded for {reason}. {lacking}")


def participants_sentence(
    rules: Screening, reasons: Sequence[Sequence[str]], people: int, kept_anyway: int = 0
) -> str:
    """For a methods section. `reasons` has those of each participant who is out, if any."""
    by_rule = [why for why in reasons if why]
    by_hand, sentences = len(reasons) - len(by_rule), []
    everyone, criteria = count(people, "participant"), _criteria(rules)
    if by_rule:
        tally: Mapping[str, int] = Counter(reason for why in by_rule for reason in why)
        each = listed(f"{reason} (n = {tally.get(reason, 0)})" for reason in {**criteria, **tally})
        several = sum(len(why) > 1 for why in by_rule)
        overlap = f"; {several} broke more than one rule" if several else ""
        sentences.append(f"We excluded {len(by_rule):,} of {everyone}, for {each}{overlap}.")
    elif criteria:
        sentences.append(f"We screened {everyone} for {listed(criteria)}, and excluded none.")
    if kept_anyway:
        sentences.append(f"We kept {count(kept_anyway, 'participant')} who broke a rule.")
    if by_hand:
        noun = "further participant" if by_rule else "participant"
        sentences.append(f"We left out {count(by_hand, noun)}.")
    return " ".join(sentences)
