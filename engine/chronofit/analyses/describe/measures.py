"""What is described: each measure for every participant and condition."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from chronofit.analyses.describe import exgaussian
from chronofit.analyses.describe.study import Study
from chronofit.analyses.stopping.ssrt import plain_estimates
from chronofit.core.arrays import Floats, Mask
from chronofit.core.monitor import checkpoint
from chronofit.inference.fitted import AT_LIMIT, NOT_DETERMINED
from chronofit.inference.left_out import LEFT_OUT
from chronofit.tasks.description.distributions import DECILES, Cells, Distributions, SortedTimes
from chronofit.tasks.responses import OTHER_KEYS, Responses
from chronofit.trials.screening import kept_range
from chronofit.trials.screening.reasons import by_rt_rule

OBSERVED, EXGAUSSIAN = "observed", "ex-gaussian"
TOO_FEW = f"fewer than {exgaussian.FEWEST_RESPONSES} responses"
TITLES = {
    "trials": "Trials",
    "mean_rt": "Mean RT",
    "median_rt": "Median RT",
    "sd_rt": "SD of RT",
    **{f"rt_q{percent}": f"RT at {percent}%" for percent in (10, 30, 50, 70, 90)},
    "error_rt": "Mean error RT",
    "accuracy": "Accuracy",
    "omissions": "Omissions",
    "mean_confidence": "Mean confidence",
    "go_rt": "Go RT",
    "go_errors": "Go errors",
    "p_respond": "P(respond | stop)",
    "mean_delay": "Mean delay",
    "failed_stop_rt": "Failed-stop RT",
    "ssrt": "SSRT",
    "mu": "Mu",
    "sigma": "Sigma",
    "tau": "Tau",
}
SHARES = ("accuracy", "omissions", "choice_share", "go_errors", "p_respond")


@dataclass(frozen=True, eq=False)
class Measure:
    name: str
    values: Floats
    """[participant, condition], or one column if it is not split by condition."""
    unit: str = ""
    model: str = OBSERVED
    flags: Mapping[tuple[int, int], tuple[str, ...]] = field(default_factory=dict)
    """By participant and condition."""
    label: str = ""

    @property
    def title(self) -> str:
        return self.label or TITLES[self.name]

    @property
    def valid(self) -> Floats:
        """NaN where a value is in no result of the group."""
        values = self.values.copy()
        for place, flags in self.flags.items():
            if LEFT_OUT in flags:
                values[place] = np.nan
        return values


def measures_of(study: Study) -> tuple[dict[str, Measure], Distributions | None]:
    """By name, and the distributions for the plots if there are RTs."""
    trials = study.trials
    counted = (trials.kept | by_rt_rule(trials)) & study.placed
    go = trials.of_type("go") & study.placed
    measures, distributions = [*_choices(study, go & trials.kept, go & counted)], None
    if trials.has("rt_ms"):
        rt_ms, correct = trials.numbers("rt_ms"), trials.numbers("correct")
        times = SortedTimes.of(study.cells, rt_ms, correct, go & trials.kept)
        distributions, not_wrong = Distributions.of(times), times.only(times.correct != 0)
        checkpoint()
        measures[1:1] = _times(times, not_wrong, distributions)
        measures += _exgaussians(study, not_wrong, go)
        checkpoint()
        if trials.of_type("stop").any():
            measures += _stopping(study)
    return {measure.name: measure for measure in measures}, distributions


def _choices(study: Study, kept: Mask, counted: Mask) -> Iterator[Measure]:
    """A trial whose RT a rule excluded was still no omission, so `counted` has those too."""
    trials, cells, answered = study.trials, study.cells, study.trials.answered
    yield Measure("trials", cells.counts(kept).astype(float))
    if trials.has("correct"):
        correct = trials.numbers("correct")
        yield Measure("accuracy", cells.means(correct, kept & answered & np.isfinite(correct)))
    elif trials.has("response") and (responses := Responses(trials)).others(2) <= OTHER_KEYS:
        for upper in responses.commonest(2)[-1:]:
            chosen = responses.places([upper]) == 0
            shares = cells.means(chosen, kept & (responses.codes >= 0))
            yield Measure("choice_share", shares, label=f"Share of '{upper}'")
    yield Measure("omissions", cells.means(~answered, counted))
    if trials.has("confidence"):
        confidence = trials.numbers("confidence")
        yield Measure("mean_confidence", cells.means(confidence, kept & np.isfinite(confidence)))


def _times(times: SortedTimes, not_wrong: SortedTimes, plotted: Distributions) -> Iterator[Measure]:
    cells, wrong = Cells(times.cell, times.shape), times.correct == 0
    yield Measure("mean_rt", cells.means(times.rt_ms, ~wrong), "ms")
    yield Measure("median_rt", not_wrong.quantiles(np.array([0.5]))[..., 0], "ms")
    yield Measure("sd_rt", cells.sds(times.rt_ms, ~wrong), "ms")
    for place in range(0, len(DECILES), 2):
        yield Measure(f"rt_q{10 * (place + 1)}", plotted.deciles_ms[..., place], "ms")
    if wrong.any():
        yield Measure("error_rt", cells.means(times.rt_ms, wrong), "ms")


def _exgaussians(study: Study, times: SortedTimes, go: Mask) -> Iterator[Measure]:
    trials, cells = study.trials, study.cells
    low_ms, high_ms = np.full(cells.size, -np.inf), np.full(cells.size, np.inf)
    if trials.kept_ms is not None or trials.has("deadline_ms"):
        low, high = kept_range(trials)
        low_ms, high_ms = -low_ms, -high_ms
        np.minimum.at(low_ms, cells.of_trial[go], low[go])
        np.maximum.at(high_ms, cells.of_trial[go], np.fmin(high, trials.numbers("deadline_ms"))[go])
        sizes = np.diff(times.starts)
        # A cell with a later response had no such deadline.
        slowest = times.rt_ms[times.starts[1:][sizes > 0] - 1]
        high_ms[np.flatnonzero(sizes)[slowest > high_ms[sizes > 0]]] = np.inf
    values, status = exgaussian.fit_exgaussians(times.rt_ms, times.starts, low_ms, high_ms)
    too_few = np.diff(times.starts) < exgaussian.FEWEST_RESPONSES
    flags = {}
    for cell in np.flatnonzero(status != exgaussian.INSIDE).tolist():
        reason = AT_LIMIT if status[cell] == exgaussian.AT_LIMIT else NOT_DETERMINED
        flags[divmod(cell, cells.shape[1])] = (TOO_FEW if too_few[cell] else reason,)
    for name, column in zip(("mu", "sigma", "tau"), values.T, strict=True):
        yield Measure(name, column.reshape(cells.shape), "ms", EXGAUSSIAN, flags)


def _stopping(study: Study) -> list[Measure]:
    """What the consensus guide asks for (Verbruggen et al., 2019), with SSRT as `ssrt` gives it."""
    trials, cells, placed = study.trials, study.cells, study.placed
    rt_ms, delay_ms, correct = map(trials.numbers, ("rt_ms", "delay_ms", "correct"))
    go = trials.of_type("go") & placed & trials.kept & trials.answered
    measures = [Measure("go_rt", cells.means(rt_ms, go), "ms")]
    if trials.has("correct"):
        measures.append(Measure("go_errors", cells.means(1 - correct, go & np.isfinite(correct))))
    stop = trials.of_type("stop")
    if placed[stop].mean() < 0.5:
        # The conditions are those of go trials alone.
        cells, placed = Cells(trials.person_of, (cells.shape[0], 1)), np.ones_like(placed)
    stop = stop & placed & (trials.kept | by_rt_rule(trials))
    measures += [
        Measure("p_respond", cells.means(trials.answered, stop)),
        Measure("failed_stop_rt", cells.means(rt_ms, stop & trials.kept & trials.answered), "ms"),
    ]
    if trials.has("delay_ms"):
        stop &= np.isfinite(delay_ms)
        measures += [Measure("mean_delay", cells.means(delay_ms, stop), "ms")]
        measures += [_ssrt(study, cells.shape, stop)]
    return measures


def _ssrt(study: Study, shape: tuple[int, int], stop: Mask) -> Measure:
    values, flags = np.full(shape, np.nan), {}
    places = {name: place for place, name in enumerate(study.trials.people)}
    for condition in range(shape[1]):
        rows = (study.conditions.codes == condition) | (shape[1] == 1)
        if (stop & rows).any():
            trials = study.trials if rows.all() else study.trials.take(rows)
            for name, item in plain_estimates(trials).items():
                values[places[name], condition] = item.estimate
                flags[places[name], condition] = item.flags
    return Measure("ssrt", values, "ms", flags=flags)
