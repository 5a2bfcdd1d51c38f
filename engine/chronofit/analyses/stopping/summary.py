"""The first page of a selective-stopping job: one answer, from the verdicts of its other pages."""

from dataclasses import replace

from chronofit.analyses.stopping import overview, race_group
from chronofit.analyses.stopping.fixed_point import analysis as fixed_point
from chronofit.analyses.stopping.mixture import goodness
from chronofit.analyses.stopping.mixture.analysis import Mixtures
from chronofit.analyses.stopping.mixture.report import estimates_finding
from chronofit.analyses.stopping.selective_page import TOPIC as JOINT
from chronofit.core.figures import Figure
from chronofit.core.monitor import Monitor
from chronofit.core.words import capitalised, listed
from chronofit.inference.resampling import FEWEST_RESAMPLES
from chronofit.inference.statistics import LEVEL
from chronofit.models.mixture.settings import NAMES, TITLES
from chronofit.results import GROUP, Finding, Section, SmallTable

TOPIC, MIXTURE = "Summary", "Mixture"
_OF_JOINT = "This concerns the joint model, whose tab says more."
_IGNORE_ONLY = "These models are of go and ignore trials alone."
_TICKS = TITLES | {"constant": "Constant", "none": "None"}


class Summary:
    """Sees whatever is published through `monitor`, and sums it up when asked."""

    def __init__(self, monitor: Monitor) -> None:
        self._outside, self.monitor = monitor, replace(monitor, on_section=self._see)
        self._sections: dict[tuple[str, str], Section] = {}
        self.mixtures: Mixtures | None = None
        """Is set once their estimates are in."""

    def _see(self, section: Section) -> None:
        first = not self._sections
        self._sections[section.topic, section.participant] = section
        if first or (section.topic, section.participant) == (overview.TOPIC, GROUP):
            self.publish(section.participant)  # What is published first is the first tab.
        self._outside.on_section(section)

    def publish(self, whose: str = GROUP) -> None:
        """In the order in which a reader should ask: data, race, best account, its fit, values."""
        findings, figures = self._observed(whose)
        section = Section(TOPIC, whose, findings, figures)
        if self.mixtures:
            section = self._with_models(section, self.mixtures)
        rest = [*self._lead(MIXTURE, whose)]
        if whose == GROUP:
            rest += [replace(it, detail="") for it in self._lead(fixed_point.TOPIC, whose, True)]
        section = replace(section, findings=[*section.findings, *rest])
        self._outside.publish(self._with_joint_model(section))

    def _with_joint_model(self, section: Section) -> Section:
        """Its two times come first, and then whether to believe them."""
        page = self._sections.get((JOINT, section.participant))
        if page is None or not page.small_tables:
            later = self._lead(JOINT, section.participant)
            return replace(section, findings=[*section.findings, *later])
        times, *verdicts = page.findings
        brief = [
            replace(it, detail=_OF_JOINT if it.tone == "doubt" else "")
            for it in verdicts
            if "BIC" not in it.headline
        ]
        aligned = [replace(it, name=f"summary_{it.name}") for it in page.figures[:1]]
        # The tables move up, so a headline that only announces one would stand alone.
        announcing = [Finding(f"{table.caption}.") for table in section.small_tables]
        return replace(
            section,
            findings=[times, *brief, *(it for it in section.findings if it not in announcing)],
            figures=[*aligned, *section.figures],
            small_tables=[page.small_tables[0], *section.small_tables],
            opening=1 + len(brief),
        )

    def publish_participants(self) -> None:
        for topic, whose in list(self._sections):
            if topic == overview.TOPIC and whose != GROUP:
                self.publish(whose)

    def _lead(self, topic: str, whose: str, only_if_done: bool = False) -> list[Finding]:
        """A page's first finding, if it has been published."""
        if (section := self._sections.get((topic, whose))) is None:
            return []
        if section.skipped and not only_if_done:
            return [replace(section.findings[0], headline=f"{topic}: not analysed.")]
        return [] if section.skipped else list(section.findings[:1])

    def _observed(self, whose: str) -> tuple[list[Finding], list[Figure]]:
        findings, figures = [], []
        if page := self._sections.get((overview.TOPIC, whose)):
            verdicts = {test.verdict for test in page.tests}
            findings = [it for it in page.findings if it.headline in verdicts or it.tone == "doubt"]
            figures = [replace(it, name=f"summary_{it.name}") for it in page.figures[:1]]
        return [*findings, *self._lead(race_group.TOPIC, whose)], figures

    def _with_models(self, section: Section, mixtures: Mixtures) -> Section:
        whose, names = section.participant, list(mixtures.models)
        pages = {name: self._sections.get((TITLES[name], whose)) for name in names}
        fitted = {name: page for name, page in pages.items() if page and not page.skipped}
        if len(fitted) < len(names):
            return replace(
                section, findings=[*section.findings, *self._lead(TITLES[names[0]], whose)]
            )
        findings, figures, leading = list(section.findings), list(section.figures), names
        if ranking := mixtures.ranking if whose == GROUP else mixtures.ranking_of(whose):
            best, *doubts = ranking.verdict()
            findings += [replace(best, detail=f"{_IGNORE_ONLY} {best.detail}"), *doubts]
            title = "Accounts of ignore trials: lower is better"
            figures.append(ranking.figure("accounts", title, [_TICKS[name] for name in names]))
            leading = [names[ranking.best]]
        for name in leading:
            findings += _fit_and_values(name, fitted[name], mixtures, compared=bool(ranking))
        tables = [table for name in leading for table in _tables(fitted[name])]
        section = replace(section, small_tables=tables, opening=len(findings))
        if whose != GROUP:
            return replace(section, findings=findings, figures=figures)
        if ranking:
            cdfs = fitted[leading[0]].figures[0]
            title = f"{capitalised(NAMES[leading[0]])}: observed (solid), fitted (dashed)"
            figures.append(replace(cdfs, name="best_account_cdfs", title=title))
            section = replace(section, tables={"comparison": ranking.group_rows()})
        if unfitted := [NAMES[name] for name in mixtures.settings.models if name not in names]:
            findings.append(Finding("", f"Moments cannot fit {listed(unfitted)}."))
        if mixtures.late_signal:
            test, finding = mixtures.late_signal
            findings, section = [*findings, finding], replace(section, tests=[test])
        return replace(section, findings=findings, figures=figures)


def _tables(page: Section) -> list[SmallTable]:
    """They may stand above the verdict on their model, so their caption carries a rejection."""
    if any(test.test == goodness.TEST and test.p < LEVEL for test in page.tests):
        return [replace(it, caption=f"{it.caption}, which fits badly") for it in page.small_tables]
    return list(page.small_tables)


def _fit_and_values(name: str, page: Section, mixtures: Mixtures, compared: bool) -> list[Finding]:
    """Whether a model fits, and only then what it estimates, with the doubts of its page."""
    test = next((test for test in page.tests if test.test == goodness.TEST), None)
    if test is None:
        settings = mixtures.settings
        coming = settings.resamples >= FEWEST_RESAMPLES and settings.method == "likelihood"
        state = "is being tested" if coming else "was not tested"
        findings = [Finding(f"The fit of {NAMES[name]} {state}.")]
    else:
        findings = [item for item in page.findings if item.headline == test.verdict]
        if test.p < LEVEL and compared:
            findings = [replace(findings[0], headline=f"Even {NAMES[name]} fits badly.")]
        if page.small_tables:
            findings.append(estimates_finding(name, test.p < LEVEL))
    doubts = [item for item in page.findings if item.tone == "doubt"]
    return findings + [item for item in doubts if not test or item.headline != test.verdict]
