"""Test effects: the study's design, tested on the participant-level values of any finished job."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import nan

import numpy as np

from chronofit.analyses.effects import correlations, pages
from chronofit.analyses.effects.differences import differences_in
from chronofit.analyses.effects.methods import EFFECTS_METHODS
from chronofit.analyses.effects.pages import DIFFERENCES, TOPIC
from chronofit.analyses.effects.quantities import (
    SHRUNKEN,
    Quantity,
    designs_of,
    parameter_titles,
    participant_estimates,
    quantities_of,
)
from chronofit.analyses.effects.sample import Sample, Traits, sample_of, split_is_paired
from chronofit.analyses.effects.wording import f_text
from chronofit.analyses.fit.hierarchical.methods import is_hierarchical
from chronofit.analyses.tools import contrasts
from chronofit.analyses.tools.between import BetweenSettings, compare_levels
from chronofit.analysis import Analysis
from chronofit.core.arrays import Floats
from chronofit.core.errors import Refusal
from chronofit.core.monitor import Monitor, checkpoint
from chronofit.core.words import listed, uncapitalised
from chronofit.inference.statistics import LEVEL
from chronofit.results import GROUP, Finding, Section
from chronofit.running.jobs import Result
from chronofit.settings import NONE, chosen, setting
from chronofit.trials.study_design import StudyDesign, design_of
from chronofit.trials.table import Trials, Use

MOST_GROUP_COLUMNS = 3
NOTHING = (
    "There is nothing to test: no estimate differs by condition, and the design has no groups or "
    "covariates. Let a parameter vary, split the job, or correct the design under Data > Design."
)


def _design(result: Result) -> StudyDesign:
    assert result.job.source is not None
    return design_of(result.job.source.chosen)


def _usual_traits(result: Result) -> dict[Use, list[str]]:
    """The groups and covariates of the study's design, and those in the job's formulas."""
    design = _design(result)
    usual: dict[Use, list[str]] = {"between": [*design.between], "covariate": [*design.covariates]}
    for variable in (it for formula in designs_of(result.job).values() for it in formula.variables):
        possible = design.possible.get(variable.column, ())
        if design.uses.get(variable.column) == "unused" and "within" not in possible:
            numeric = "covariate" in possible and not variable.factor
            usual["covariate" if numeric else "between"].append(variable.column)
    return usual


def _traits_setting(use: Use, label: str, meaning: str) -> tuple[str, ...]:
    return setting(
        (),
        label,
        f"{meaning} By default, those under Data > Design.",
        options=lambda results: _design(results[0]).allowing(use),
        usual=lambda results: _usual_traits(results[0])[use],
        of_results=True,
    )


def _measures(results: Sequence[Result]) -> dict[str, str]:
    titles = parameter_titles(results[0])
    names = (key.parameter for key in participant_estimates(results[0]))
    return {name: titles.get(name, name) for name in names}


@dataclass(frozen=True)
class EffectsSettings(BetweenSettings):
    groups: tuple[str, ...] = _traits_setting(
        "between", "Groups", "Columns that divide the participants. The conditions are the job's."
    )
    covariates: tuple[str, ...] = _traits_setting(
        "covariate", "Covariates", "Columns with one number for each participant, such as age."
    )
    measures: tuple[str, ...] = setting(
        (),
        "Measures",
        "By default, the main ones. Choosing only those that you planned to test makes the "
        "correction for many tests milder.",
        options=_measures,
        usual=lambda results: dict.fromkeys(it.key.parameter for it in quantities_of(results[0])),
        of_results=True,
    )
    adjust: bool = setting(
        True,
        "Adjust for the covariates",
        "Enters them, centred, into each ANOVA. Otherwise they are only correlated.",
        folded=True,
    )

    def __post_init__(self) -> None:
        if self.measures == (NONE,):
            raise Refusal("Choose at least one measure.")


def _unmet(results: Sequence[Result]) -> str:
    if len(results) != 1 or not results[0].job.data:
        return "Works on one analysis of trials at a time."
    if is_hierarchical(results[0].sections):
        advice = "Put the groups and conditions into its designs, and it tests them itself."
        return "" if _pages_with_tests(results[0]) else f"{SHRUNKEN} {advice}"
    return "" if participant_estimates(results[0]) else "Needs estimates for each participant."


def _pages_with_tests(result: Result) -> list[Section]:
    return [part for part in result.sections if part.participant == GROUP and part.tests]


def _traits_used(result: Result, settings: EffectsSettings) -> tuple[list[str], list[str]]:
    """The groups and covariates: those chosen, or those of the design and of the job's formulas."""
    design, usual = _design(result), _usual_traits(result)
    given: dict[Use, Sequence[str]] = {"between": settings.groups, "covariate": settings.covariates}
    for use, names in given.items():
        if wrong := [name for name in chosen(names, ()) if name not in design.allowing(use)]:
            needs = "number" if use == "covariate" else "of a few values"
            raise Refusal(
                f"'{wrong[0]}' is no column with one {needs} for each participant. "
                f"Those are: {', '.join(design.allowing(use)) or 'none'}."
            )
    covariates = [
        name
        for name in chosen(settings.covariates, usual["covariate"])
        if name not in settings.groups
    ]
    groups = [name for name in chosen(settings.groups, usual["between"]) if name not in covariates]
    groups, covariates = (
        [name for name in dict.fromkeys(names) if name != result.job.by]
        for names in (groups, covariates)
    )
    if len(groups) > MOST_GROUP_COLUMNS:
        raise Refusal(f"Choose at most {MOST_GROUP_COLUMNS} of the groups {listed(groups)}.")
    return groups, covariates


def _columns_read(results: Sequence[Result], settings: EffectsSettings) -> list[str]:
    return [name for names in _traits_used(results[0], settings) for name in names]


@dataclass(frozen=True, eq=False)
class Tester:
    result: Result
    settings: EffectsSettings
    trials: Trials
    traits: Traits

    @classmethod
    def of(cls, result: Result, settings: EffectsSettings) -> "Tester":
        assert result.job.source is not None
        trials = result.job.source.chosen
        return cls(result, settings, trials, Traits.of(trials, *_traits_used(result, settings)))

    def sample(self, quantity: Quantity, adjust: bool = True) -> Sample:
        settings = self.settings
        traits = self.traits if adjust and settings.adjust else replace(self.traits, covariates={})
        unpaired = bool(self.result.job.by) and not split_is_paired(quantity, settings.pairing)
        return sample_of(quantity, traits, unpaired_split=unpaired, everyone=settings.everyone)

    def sections(self, quantities: Sequence[Quantity], suffix: str) -> Iterator[Section]:
        """Of one model. `suffix` tells its topics from those of another."""
        borrowed = [uncapitalised(quantity.title) for quantity in quantities if quantity.borrowed]
        everything = [self.sample(quantity) for quantity in quantities if not quantity.borrowed]
        samples = [sample for sample in everything if sample.testable]
        if claims := pages.claims_of(samples):
            checkpoint()
            differences = [item for sample in samples for item in differences_in(sample)]
            tested = list(dict.fromkeys(claim.sample for claim in claims))
            notes = [*self._unadjusted(claims), *pages.left_out_findings(tested)]
            if untested := [
                uncapitalised(it.quantity.title) for it in everything if not it.testable
            ]:
                why = "Too few participants have an estimate in every condition."
                notes.append(Finding(f"Not tested: {listed(untested)}.", why, "doubt"))
            if borrowed:
                why = "Most estimates rest more on the whole study than on their own participant."
                notes.append(Finding(f"Not tested: {listed(borrowed)}.", why))
            yield pages.effects_page(TOPIC + suffix, claims, differences, notes, self.trials)
            if differences:
                yield pages.follow_up_page(DIFFERENCES + suffix, claims, differences)
        if self.traits.covariates:
            plain = [self.sample(sample.quantity, adjust=False) for sample in everything]
            pairs = [(sample, self._covariates(sample)) for sample in plain if sample.testable]
            yield from correlations.correlations_page(
                correlations.TOPIC + suffix, pairs, self.trials
            )

    def _covariates(self, sample: Sample) -> dict[str, Floats]:
        return {
            name: np.array([values.get(person, nan) for person in sample.participants])
            for name, values in self.traits.covariates.items()
        }

    def _unadjusted(self, claims: Sequence[pages.Claim]) -> Iterator[Finding]:
        """Says so wherever a conclusion rests on adjusting for the covariates."""
        if not (
            covariates := dict.fromkeys(it for claim in claims for it in claim.sample.covariates)
        ):
            return
        quantities = dict.fromkeys(claim.sample.quantity for claim in claims)
        samples = [self.sample(quantity, adjust=False) for quantity in quantities]
        adjusted = {(it.sample.quantity, it.effect.term): it.effect.robust.p for it in claims}
        changed = [
            f"{claim.phrase} is {f_text(claim.effect.robust)}"
            for claim in pages.claims_of([sample for sample in samples if sample.testable])
            if (p := adjusted.get((claim.sample.quantity, claim.effect.term), nan)) == p
            and (p < LEVEL) != (claim.effect.robust.p < LEVEL)
        ]
        if changed:
            detail = f"Without it, the effect of {listed(changed, 3)}."
            yield Finding(
                f"Adjusting for {listed(covariates)} changes a conclusion.", detail, "doubt"
            )


def run_effects(results: Sequence[Result], settings: EffectsSettings, monitor: Monitor) -> None:
    (result,) = results
    if is_hierarchical(result.sections):
        note = Finding("These are the hierarchical fit's own effects.", SHRUNKEN)
        for page in _pages_with_tests(result):
            monitor.publish(replace(page, findings=[*page.findings, note], fits=()))
        return
    models: dict[str, list[Quantity]] = defaultdict(list)
    for quantity in quantities_of(result, settings.measures):
        models[quantity.key.model].append(quantity)
    everything = [quantity for quantities in models.values() for quantity in quantities]
    if result.job.by and any(split_is_paired(it, settings.pairing) is None for it in everything):
        # As with patients on and off a drug, and controls. No ANOVA has such a factor.
        compare_levels(results, settings, monitor)
        return
    tester = Tester.of(result, settings)
    sections = [
        section
        for model, quantities in models.items()
        for section in tester.sections(quantities, f": {model}" if len(models) > 1 else "")
    ]
    for section in sections:
        monitor.publish(section)
    if sections:
        return
    if any(tester.sample(quantity).testable for quantity in everything):
        raise Refusal(NOTHING)
    if not any(fit.hypotheses for part in result.sections for fit in part.fits):
        raise Refusal("Too few participants have estimates for a test across participants.")
    contrasts.run_contrasts(results, contrasts.ContrastSettings(), monitor)


EFFECTS = Analysis(
    "effects",
    "Test effects",
    "ANOVAs, differences and correlations for a job's estimates, by condition and group.",
    EffectsSettings,
    run_effects,
    "results",
    _unmet,
    about=EFFECTS_METHODS,
    finds=_columns_read,
)
