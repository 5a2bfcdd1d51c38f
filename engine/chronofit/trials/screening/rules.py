"""The screening settings."""

import shlex
from dataclasses import dataclass, replace
from typing import Literal

from chronofit.core.errors import Refusal
from chronofit.settings import AUTOMATIC, as_texts, setting
from chronofit.trials.screening.cutoffs import Cutoffs, Side, Where
from chronofit.trials.table import Trials

FASTEST_MS = 50.0
SLOWEST_IN_MEDIANS = 30.0
ALWAYS_POSSIBLE_MS = 10_000.0
"""So that a participant who mostly guesses fast does not lose their considered responses."""
MOST_LEVELS = 20
_ROWS_SAMPLED = 3000


def groupings(trials: Trials) -> list[str]:
    """The columns with few enough levels to be conditions, judged quickly from a sample."""
    sample = trials.frame.iloc[:: len(trials) // _ROWS_SAMPLED | 1]
    names = [*trials.conditions, *filter(trials.has, ("stimulus", "delay_ms"))]
    return [name for name in names if "," not in name and 1 < sample[name].nunique() <= MOST_LEVELS]


PARTICIPANT_RULES = (
    "least_accuracy", "most_omissions", "least_stop_rate", "most_stop_rate", "consensus_checks"
)  # fmt: skip
"""The settings that exclude whole participants."""


def _percentage(label: str, meaning: str) -> float | None:
    off = {AUTOMATIC: "off"}
    return setting(None, label, meaning, low=0, high=100, unit="%", captions=off, folded=True)


@dataclass(frozen=True)
class Screening:
    screening: Literal["default", "none"] = setting(
        "default",
        "All rules",
        "Unless more is asked for, screening excludes only what cannot be a response. "
        "'none' turns off every rule, and ignores reasons in the file's 'excluded' column.",
        captions={"default": "on", "none": "off"},
    )
    outlier_rule: Literal["none", "sd", "mad"] = setting(
        "none",
        "Outliers",
        "Excludes responses far from the mean (SD) or the median (MAD) of their participant, "
        "trial type and condition. Outliers widen the SD but hardly the MAD.",
        captions={"none": "off", "sd": "by SD", "mad": "by MAD"},
    )
    outlier_limit: float = setting(
        3.0,
        "SDs or MADs",
        "How far from the centre a response may lie. The MAD is scaled to equal a normal SD.",
        low=0.5,
        high=100,
    )
    ewma_rule: Literal["none", "sustained", "dmat"] = setting(
        "none",
        "Fast guesses",
        "Excludes the responses up to the RT at which accuracy rises above chance. 'sustained' "
        "needs the EWMA chart to stay above its limit; 'dmat' takes its first crossing, which "
        "three lucky guesses can make.",
        captions={"none": "off", "sustained": "EWMA", "dmat": "DMAT's EWMA"},
    )
    screen_within: tuple[str, ...] = setting(
        (),
        "Separately for each",
        "Columns within whose levels the SD, MAD and EWMA rules are applied.",
        options=groupings,
    )
    cutoff_fast_ms: float | None = setting(
        None,
        "Fast cut-off",
        f"Faster responses are excluded. Automatic: {FASTEST_MS:g} ms.",
        low=0,
        unit="ms",
        folded=True,
    )
    cutoff_slow_ms: float | None = setting(
        None,
        "Slow cut-off",
        f"Slower responses are excluded. Automatic: {SLOWEST_IN_MEDIANS:g} times the "
        f"participant's median, and at least {ALWAYS_POSSIBLE_MS / 1000:g} s.",
        low=1,
        unit="ms",
        folded=True,
    )
    own_cutoffs: Cutoffs = setting(
        Cutoffs(),
        "Own cut-offs",
        "Cut-offs in ms for single participants or conditions, which replace the general ones: "
        "participant=s01:200..1500; block=speed:..900",
        folded=True,
    )
    ewma_weight: float = setting(
        0.01,
        "EWMA weight",
        "The weight of the newest trial in the chart (lambda).",
        low=0.001,
        high=0.1,
        folded=True,
    )
    ewma_limit: float = setting(
        1.5,
        "EWMA limit",
        "The height of the control limit above chance, in SDs of the chart (L).",
        low=0.1,
        high=10,
        folded=True,
    )
    ewma_chance: float = setting(
        0.5,
        "Chance level",
        "The accuracy of guessing: 0.5 with two alternatives, 0.25 with four.",
        low=0.01,
        high=0.9,
        folded=True,
    )
    least_accuracy: float | None = _percentage(
        "Lowest accuracy", "Excludes participants with fewer correct responses on go trials."
    )
    most_omissions: float | None = _percentage(
        "Most omissions", "Excludes participants with more go trials that have no response."
    )
    least_stop_rate: float | None = _percentage(
        "Lowest P(respond | stop)", "Excludes participants who respond on fewer stop trials."
    )
    most_stop_rate: float | None = _percentage(
        "Highest P(respond | stop)", "Excludes participants who respond on more stop trials."
    )
    consensus_checks: bool = setting(
        False,
        "The consensus guide's checks",
        "Excludes participants whose failed stops are slower than their go responses, or whose "
        "P(respond | stop) is outside 25% to 75%, unless other limits are given.",
        folded=True,
    )

    def __post_init__(self) -> None:
        if (self.least_stop_rate or 0) > (
            100 if self.most_stop_rate is None else self.most_stop_rate
        ):
            raise Refusal("The lowest P(respond | stop) must not lie above the highest.")
        for name in ("least_accuracy", "least_stop_rate", "most_stop_rate"):
            if 0 < (percent := getattr(self, name) or 0) < 1:
                raise Refusal(f"'{name}' is in percent: write {100 * percent:g}, not {percent:g}.")
        cutoffs = {(item.where, item.side): item.ms for item in self.own_cutoffs.entries}
        for where, _ in cutoffs:
            _check_order(cutoffs.get((where, "fast")), cutoffs.get((where, "slow")))
        _check_order(self.cutoff_fast_ms, self.cutoff_slow_ms)

    def general(self, side: Side) -> float | None:
        return self.cutoff_fast_ms if side == "fast" else self.cutoff_slow_ms

    def cutoff(self, where: Where, side: Side) -> float | None:
        """The cut-off that holds for these trials as a whole, or None for the automatic one."""
        entries = self.own_cutoffs.entries
        covering = [item.ms for item in entries if item.side == side and item.where <= where]
        return covering[-1] if covering else self.general(side)

    def set_for(self, where: Where, side: Side) -> float | None:
        """The cut-off that was set for exactly these trials, if any."""
        cutoffs = {(item.where, item.side): item.ms for item in self.own_cutoffs.entries}
        return cutoffs.get((where, side)) if where else self.general(side)

    def with_cutoff(self, where: Where, side: Side, ms: float | None) -> "Screening":
        """With one cut-off set, or removed by None."""
        if where:
            return replace(self, own_cutoffs=self.own_cutoffs.changed(where, side, ms))
        if side == "fast":
            return replace(self, cutoff_fast_ms=ms)
        return replace(self, cutoff_slow_ms=ms)

    def as_options(self) -> str:
        """What to add to a command for the same rules."""
        usual = as_texts(Screening())
        pairs = [f"{name}={text}" for name, text in as_texts(self).items() if text != usual[name]]
        return " ".join(f"--set {_shell_word(pair)}" for pair in pairs or ["screening=default"])


def _check_order(fast: float | None, slow: float | None) -> None:
    if slow is not None and (fast or 0) >= slow:
        raise Refusal(
            f"The fast cut-off ({fast or 0:g} ms) must lie below the slow one ({slow:g} ms)."
        )


def _shell_word(text: str) -> str:
    """Double quotes where they are enough, since the Windows prompt knows no others."""
    quoted = shlex.quote(text)
    return f'"{text}"' if quoted != text and not set(text) & set('"$`\\!') else quoted
