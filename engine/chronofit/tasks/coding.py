"""Which outcome each trial of a choice task had: which response, or whether it was correct."""

from dataclasses import dataclass

import numpy as np

from chronofit.core.arrays import Ints, Mask
from chronofit.core.errors import Refusal
from chronofit.core.words import listed
from chronofit.tasks.responses import OTHER_KEYS, Responses
from chronofit.trials.table import Trials

CORRECT = "correct"
MOST_ALTERNATIVES = 8
RARE = 0.01
"""A response given less often than this is a slip of the hand, not an alternative."""
MOST_LEFT_OUT = 0.1
"""The share of responses that may lie outside the alternatives of a race."""


@dataclass(frozen=True, eq=False)
class Coding:
    """By accuracy, the outcomes are error and correct, however many wrong responses there are."""

    outcomes: tuple[str, ...]
    choice: Ints
    """Each trial's outcome, or -1."""
    alternatives: int
    accuracy: bool
    silent: Mask
    """The trials on which no key is known to have been pressed."""
    scored: Ints | None = None
    """The coding by accuracy, if two responses are coded and the table has that too."""

    @property
    def of_accuracy(self) -> bool:
        """Whether the last outcome is the correct one, by the coding or by its name."""
        return self.accuracy or self.outcomes[1:] == (CORRECT,)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.outcomes if self.accuracy else tuple(f"Response {x}" for x in self.outcomes)

    @property
    def responses(self) -> tuple[str, ...] | None:
        return None if self.accuracy else self.outcomes

    def as_accuracy(self, rows: Ints, choice: Ints) -> Ints | None:
        """These outcomes of these rows as correct or not, if they are responses and that is known.

        With two alternatives either coding describes the same event, so likelihoods compare.
        """
        if self.scored is None or (self.scored[rows][choice >= 0] < 0).any():
            return None
        scored = self.scored[rows]
        return np.where(choice < 0, -1, np.where(choice == self.choice[rows], scored, 1 - scored))


def code(
    trials: Trials,
    upper: str | None,
    alternatives: int | None = None,
    *,
    race: bool,
    signed: bool = False,
    reads_stimulus: bool = True,
) -> Coding:
    """By accuracy if `upper` is 'correct', and by response if it is one.

    By default it is accuracy wherever the table has it. But a `race`, which has an accumulator for
    each response, keeps the responses if the evidence is `signed` or the stimulus is.
    `reads_stimulus` is whether the model tells trials with a stimulus of zero from the others.
    """
    responses = Responses(trials) if trials.has("response") else None
    if upper is None and trials.has("correct"):
        upper = (
            None if race and responses and (signed or _favours_one(trials, responses)) else CORRECT
        )
    named = responses is not None and CORRECT in responses.names
    if upper == CORRECT and not trials.has("correct") and not named:
        raise Refusal(trials.lacking("correct"))
    if upper == CORRECT and trials.has("correct"):
        choice, two = _scored(trials, responses, alternatives, reads_stimulus)
        silent = choice < 0 if responses is None else responses.codes < 0
        number = 2 if two or not race else alternatives or _offered(trials, responses)
        return Coding(("Errors", "Correct"), choice, number, accuracy=True, silent=silent)
    responses = responses or Responses(trials)
    advice = "Give a column for accuracy, or keep the trials of two."
    names = (
        _racing(responses, alternatives, upper)
        if race
        else responses.two(upper or (CORRECT if named else None), advice)
    )
    both = len(names) == 2 and trials.has("correct")
    scored = _scored(trials, responses, 2, reads_stimulus=True)[0] if both else None
    choice, silent = responses.places(names), responses.codes < 0
    return Coding(tuple(names), choice, len(names), accuracy=False, silent=silent, scored=scored)


def _favours_one(trials: Trials, responses: Responses) -> bool:
    """Whether the data say which response the evidence favours."""
    stimulus, correct = trials.numbers("stimulus"), trials.numbers("correct")
    right, wrong = (set(np.unique(responses.codes[correct == x]).tolist()) for x in (1, 0))
    one_answer = not right & wrong and CORRECT not in responses.names
    return bool(one_answer or ((stimulus < 0).any() and (stimulus > 0).any()))


def _scored(
    trials: Trials, responses: Responses | None, alternatives: int | None, reads_stimulus: bool
) -> tuple[Ints, bool]:
    """Each trial's accuracy, and whether the task has two responses.

    If it has, the same trials are used as by response. A third key is no error, and where a
    stimulus of zero leaves no right answer, the later of the two responses stands for it.
    """
    correct = trials.numbers("correct")
    choice = np.where(np.isnan(correct), -1, correct == 1)
    if responses is None or (alternatives or 2) > 2:
        return choice, False
    # Each participant may have had their own two keys.
    if not responses.counts.any() or responses.others(2, trials.person_of) > OTHER_KEYS:
        return choice, False
    places = responses.places_among_own_two(trials.person_of)
    choice[(places < 0) & (responses.codes >= 0) & (choice == 0)] = -1
    if reads_stimulus:
        zero = (trials.numbers("stimulus") == 0) & (places >= 0)
        neutral = zero & np.isnan(correct)
        # Some programs score both responses alike there.
        if len(set(correct[zero & ~neutral])) == 1 and len(set(places[zero & ~neutral])) == 2:
            neutral = zero
        choice[neutral] = places[neutral]
    return choice, True


def _offered(trials: Trials, responses: Responses | None) -> int:
    """How many responses there are, of which accuracy knows only right and wrong."""
    if responses is None:
        return 2
    judged = responses.codes[np.isfinite(trials.numbers("correct")) & (responses.codes >= 0)]
    if (
        number := int((np.bincount(judged) >= max(RARE * len(judged), 1)).sum())
    ) > MOST_ALTERNATIVES:
        raise Refusal(
            f"There are {number} responses, and at most {MOST_ALTERNATIVES} units can compete."
        )
    return max(number, 2)


def _racing(responses: Responses, alternatives: int | None, upper: str | None) -> list[str]:
    common = responses.counts >= max(1, RARE * responses.counts.sum())
    number = alternatives or max(2, int(common.sum()))
    names = responses.commonest(number)
    too_many = number > MOST_ALTERNATIVES or responses.others(number) > MOST_LEFT_OUT
    if len(names) < number or too_many:
        raise Refusal(
            f"The model takes {min(number, MOST_ALTERNATIVES)} different responses, and these "
            f"trials have: {listed(responses.names) or 'none'}."
        )
    if upper and upper not in names:
        raise Refusal(f"'{upper}' is not one of the responses, {listed(names)}.")
    return sorted(names, key=lambda name: name == upper and number == 2)
