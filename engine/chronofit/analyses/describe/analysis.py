"""Describe: what participants did in each cell of the design, with no model of how."""

from dataclasses import dataclass

from chronofit.analyses.describe import exgaussian
from chronofit.analyses.describe.measures import measures_of
from chronofit.analyses.describe.pages import Pages
from chronofit.analyses.describe.study import Study, columns_described
from chronofit.analyses.fit.methods import means, paragraph
from chronofit.analyses.stopping.methods import VERBRUGGEN
from chronofit.analysis import About, Analysis, Done
from chronofit.core.monitor import Monitor
from chronofit.core.words import listed
from chronofit.results import GROUP
from chronofit.settings import ExactSettings, setting
from chronofit.trials.study_design import conditions_and_groups
from chronofit.trials.table import Trials


@dataclass(frozen=True)
class DescribeSettings(ExactSettings):
    conditions: tuple[str, ...] = setting(
        (),
        "By",
        "The columns whose combinations are described. By default they are the within and "
        "between columns under Data > Design.",
        options=conditions_and_groups,
        usual=columns_described,
    )


def _unmet(trials: Trials) -> str:
    if not any(map(trials.has, ("rt_ms", "correct", "response"))):
        return trials.lacking("rt_ms")
    return trials.lacking_types("go")


def run_describe(trials: Trials, settings: DescribeSettings, monitor: Monitor) -> None:
    study = Study.of(trials, settings.conditions)
    for section in Pages(study, *measures_of(study)).sections():
        monitor.publish(section)


def _methods(done: Done) -> str:
    pages = [part for part in done.sections if part.participant != GROUP]
    names = {item.parameter for part in pages[:1] for item in part.estimates}
    figures = {figure.name for part in pages for figure in part.figures}
    by = listed(["participant", *columns_described(done.given, done.settings.conditions)])
    sentences = [f"We described the trials by {by}."]
    if "accuracy" in names:
        sentences.append("Accuracy is the share of responses that were correct.")
    if "tau" in names:
        responses = "correct responses" if "accuracy" in names else "responses"
        sentences.append(
            f"RT means, SDs and quantiles (by linear interpolation) are of {responses}, to which "
            "we also fitted ex-Gaussian distributions by maximum likelihood, allowing for any "
            f"cut-offs, in cells with at least {exgaussian.FEWEST_RESPONSES} responses."
        )
    if "delta_plot" in figures:
        sentences.append("Delta plots give the difference of deciles against their mean.")
    if "conditional_accuracy" in figures:
        sentences.append("Conditional accuracy is in five bins of RT with equal counts.")
    if "ssrt" in names:
        sentences.append(
            "Go RT is of all go responses. SSRT is by integration with replacement of omissions, "
            f"for those who passed the consensus checks ({VERBRUGGEN})."
        )
    return paragraph(*sentences, means(done))


DESCRIBE = Analysis(
    "describe",
    "Describe",
    "Mean RT, accuracy, quantiles and delta plots by group and condition, without a model.",
    DescribeSettings,
    run_describe,
    unmet=_unmet,
    warm=exgaussian.warm,
    about=About("describing.md#describe", _methods, (VERBRUGGEN,)),
    finds=lambda trials, settings: columns_described(trials, settings.conditions),
)
