"""What screening excluded, as counts and in words."""

import numpy as np

from chronofit.core.words import count, listed, natural_order
from chronofit.results import Row
from chronofit.trials.screening.cutoffs import Side
from chronofit.trials.screening.limits import FEWEST_RESPONSES, Limits
from chronofit.trials.screening.reasons import BY_EYE, outlier_reason, rule_reasons
from chronofit.trials.screening.rules import (
    ALWAYS_POSSIBLE_MS,
    FASTEST_MS,
    SLOWEST_IN_MEDIANS,
    Screening,
)
from chronofit.trials.table import Trials

_AUTOMATIC = {
    "fast": f"{FASTEST_MS:g} ms",
    "slow": f"both {ALWAYS_POSSIBLE_MS / 1000:g} s and {SLOWEST_IN_MEDIANS:g} times the "
    "participant's median",
}


def exclusion_counts(screened: Trials) -> list[Row]:
    """How many trials each participant lost, for each reason."""
    lost = screened.frame.loc[~screened.kept, ["participant", "excluded"]]
    counts = lost.groupby(["participant", "excluded"]).size().reset_index()
    return [
        {"participant": name, "reason": reason, "trials": trials}
        for name, reason, trials in sorted(
            counts.itertuples(index=False), key=lambda row: natural_order(row[0])
        )
    ]


def share(part: int, whole: int) -> str:
    """'12.5%' or '0.04%'. A share that is not nothing never reads as 0%."""
    percent = 100 * part / max(whole, 1)
    if 0 < percent < 0.01:
        return "under 0.01%"
    return f"{percent:.2f}%" if 0 < percent < 1 else f"{percent:.1f}%".replace(".0%", "%")


def methods_sentence(screened: Trials, rules: Screening) -> str:
    """Which trials were excluded, worded for a methods section."""
    limits = Limits(screened, rules)
    expected, broken = rule_reasons(limits)
    reasons, lost = screened.frame["excluded"].to_numpy(), ~screened.kept
    by_rule, by_eye = lost & (reasons == expected), reasons == BY_EYE
    parts = [
        (words, int((broken[rule] & by_rule).sum()))
        for rule, words in (_rules_in_words(limits) if broken else {}).items()
    ]
    if (carried := lost & ~by_rule & ~by_eye).any():
        named = listed((f"'{text}'" for text in sorted(set(reasons[carried]))), most=4)
        parts.append((f"trials marked in the data file as {named}", int(carried.sum())))
    if by_eye.any():
        parts.append(("trials picked out by eye", int(by_eye.sum())))

    sentences = []
    whole, gone = count(len(screened), "trial"), int(lost.sum())
    if gone:
        each = listed(f"{words} (n = {number:,})" for words, number in parts)
        sentences.append(f"We excluded {gone:,} of {whole} ({share(gone, len(screened))}): {each}.")
    elif parts:
        sought = listed(words for words, _ in parts)
        sentences.append(f"We screened {whole} for {sought}, and excluded none.")
    else:
        sentences.append(f"No screening rule was applied to the {whole}.")
    if restored := int(((expected != "") & ~lost).sum()):
        sentences.append(f"After inspection we kept {count(restored, 'trial')} that broke a rule.")
    return " ".join(sentences + (_gaps(limits) if broken else []))


def _rules_in_words(limits: Limits) -> dict[str, str]:
    rules = limits.rules
    words = {
        "fast": f"responses faster than {_cutoff_in_words(limits, 'fast')}",
        "slow": f"responses slower than {_cutoff_in_words(limits, 'slow')}",
    }
    if not limits.absolute["fast"].any() and not (limits.rt_ms < 0).any():
        del words["fast"]
    if rules.ewma_rule != "none":
        crossing = "first crossing" if rules.ewma_rule == "dmat" else "first sustained crossing"
        words["guess"] = (
            f"fast guesses up to the {crossing} of an EWMA chart of accuracy for each "
            f"{listed(['participant', *rules.screen_within])}, with lambda = "
            f"{rules.ewma_weight:g}, L = {rules.ewma_limit:g} and chance = {rules.ewma_chance:g}"
        )
    if rules.outlier_rule != "none":
        kinds = ["trial type"] if limits.trials.has("trial_type") else []
        cell = listed(["participant", *kinds, *rules.screen_within])
        reason = outlier_reason(rules).replace("MADs", "scaled MADs")
        words["outlier"] = f"responses {reason} of their {cell}"
    return words


def _cutoff_in_words(limits: Limits, side: Side) -> str:
    general = limits.rules.general(side)
    usual = _AUTOMATIC[side] if general is None else f"{general:,.10g} ms"
    given = limits.given(side)
    particular = np.isfinite(given) & (given != general)
    if not particular.any():
        return usual
    columns = {
        column
        for item in limits.rules.own_cutoffs.entries
        if item.side == side
        for column, _ in item.where
    }
    ends = " to ".join(
        f"{ms:,.10g}" for ms in np.unique([given[particular].min(), given[particular].max()])
    )
    apart = f"{ends} ms"
    by = listed(sorted(column.replace("trial_type", "trial type") for column in columns))
    return (
        f"{apart}, set by {by}" if particular.all() else f"{usual} or, where set by {by}, {apart}"
    )


def _gaps(limits: Limits) -> list[str]:
    """Where a rule that was asked for found no limit."""
    rules, answered, sentences = limits.rules, np.isfinite(limits.rt_ms), []
    if rules.ewma_rule != "none" and (missed := answered & np.isnan(limits.guessing)).any():
        people = sum(bool(missed[rows].any()) for rows in limits.trials.people.values())
        sentences.append(
            f"The EWMA rule was not applied to {count(int(missed.sum()), 'response')} of "
            f"{count(people, 'participant')}, where accuracy never rose clearly above chance."
        )
    if rules.outlier_rule != "none" and (
        spared := int((limits.within_cutoffs & np.isnan(limits.spread[0])).sum())
    ):
        sentences.append(
            f"The {rules.outlier_rule.upper()} rule was not applied to {count(spared, 'response')} "
            f"in cells with fewer than {FEWEST_RESPONSES} responses or no spread."
        )
    return sentences
