"""A reading as controls. The form keeps no state: each edit reports what the user has now said."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QGridLayout, QMenu, QToolButton, QWidget

from chronofit.core.words import count, natural_order
from chronofit.trials.importing import Reading, Recipe
from chronofit.trials.importing.encodings import ENCODINGS
from chronofit.trials.importing.recipe import (
    ASSUMPTIONS,
    BY_TYPE,
    ROW_SOURCES,
    SCORES,
    SOURCES,
    TYPES,
    UNITS,
    Question,
)
from chronofit.trials.table import TRIAL_TYPES
from chronofit_app.importing.pickers import Choice, Ticks, column_menus
from chronofit_app.widgets import (
    STRETCH,
    button,
    column,
    holding,
    label,
    row,
    small_button,
    tooltip,
    unmarked,
)

USUAL = ("participant", "trial_type", "delay_ms", "rt_ms", "response", "correct", "expected")
RULES = {
    "keep": "Keep where",
    "drop": "Set aside where",
    "no_response": "No response where",
    "ignore": "Ignore signal where",
}
MOST_QUESTIONS = 6
MOST_BUTTONS, LONGEST_BUTTON = 3, 50
LABEL_WIDTH = 150


class RecipeForm(QWidget):
    edited = Signal(object)

    def __init__(self, reading: Reading) -> None:
        super().__init__()
        self._reading, self._given = reading, reading.given
        self._grid = QGridLayout(self)
        self._grid.setColumnStretch(1, 1)
        self._grid.setColumnMinimumWidth(0, LABEL_WIDTH)
        self._grid.setVerticalSpacing(4)
        self._add_questions()
        self._add_encoding()
        self._add_columns()
        self._add_meanings("types", "Trial types", TYPES)
        self._add_meanings("scores", "Accuracy", SCORES)
        self._add_rules()
        self._add_assumptions()
        self._grid.setRowStretch(self._grid.rowCount(), 1)

    def _say(self, given: Recipe) -> None:
        self._given = given
        self.edited.emit(given)

    def _set(self, option: str, key: str, value: object) -> None:
        entry: dict[str, Any] = {option: {key: value}}
        self._say(self._given | Recipe(**entry))

    def _set_columns(self, key: str, names: list[str]) -> None:
        """What was said of the old column's unit and values does not hold for the new one."""
        source, given, recipe = key.partition(".")[0], self._given, self._reading.recipe
        kept = {key: names for key, names in recipe.map.items() if key.partition(".")[0] == source}
        given = replace(
            given,
            units={role: unit for role, unit in given.units.items() if role != source},
            types={} if source == "trial_type" else given.types,
            scores={} if source == "correct" else given.scores,
        )
        self._say(given | Recipe(map=kept | {key: list(dict.fromkeys(filter(None, names)))}))

    def _add_across(self, widget: QWidget) -> None:
        self._grid.addWidget(widget, self._grid.rowCount(), 0, 1, 4)

    def _add_heading(self, text: str, menu: QMenu | None = None, action: str = "") -> None:
        line = row(label(text, bold=True, wrap=False), STRETCH)
        line.setContentsMargins(0, 8, 0, 0)
        if menu is not None:
            line.addWidget(_opener(menu, action, ""))
        self._add_across(holding(line))

    def _add_row(
        self, title: str, control: QWidget, unit: QWidget | None = None, end: QWidget | None = None
    ) -> None:
        at, caption = self._grid.rowCount(), label(title)
        caption.setFixedWidth(LABEL_WIDTH)
        caption.setToolTip(tooltip(title if len(title) > 20 else ""))
        self._grid.addWidget(caption, at, 0)
        self._grid.addWidget(control, at, 1, 1, 1 if unit else 2)
        for place, widget in (2, unit), (3, end):
            if widget is not None:
                self._grid.addWidget(widget, at, place)

    def _add_questions(self) -> None:
        if questions := self._reading.questions:
            box = QFrame()
            box.setProperty("notice", True)
            parts: list[QWidget] = [label(count(len(questions), "question"), bold=True)]
            for question in questions[:MOST_QUESTIONS]:
                parts += [label(question.text), *self._answers(question)]
            box.setLayout(column(*parts, margin=8))
            self._add_across(box)

    def _answers(self, question: Question) -> list[QWidget]:
        """A button for each of a few short answers, and otherwise a list."""
        texts, choose = question.answers, partial(self._answer, question)
        if len(texts) > MOST_BUTTONS or any(len(text) > LONGEST_BUTTON for text in texts):
            return [Choice(question.text, {text: text for text in texts}, "", choose)]
        buttons: list[QWidget] = [button(unmarked(text), partial(choose, text)) for text in texts]
        for answer in buttons:
            answer.setAccessibleDescription(question.text)
        return buttons

    def _answer(self, question: Question, text: str) -> None:
        self._say(self._given | question.answers[text])

    def _add_encoding(self) -> None:
        """Only files that are not Unicode have one to choose."""
        decodings = [sheet.decoding for sheet in self._reading.raw.sheets if sheet.decoding]
        if decodings:
            now = self._reading.recipe.encoding or decodings[0].encoding
            labels = {now: now} | {name: f"{title} ({name})" for name, title in ENCODINGS.items()}
            choice = Choice("Text encoding", labels, now, self._set_encoding)
            self._add_row("Text encoding", choice)

    def _set_encoding(self, name: str) -> None:
        self._say(self._given | Recipe(encoding=name))

    def _menu(self, keys: Iterable[tuple[str, str]]) -> QMenu:
        """Submenus that add a column to each of these sources."""

        def add(key: str, name: str) -> None:
            self._set_columns(key, [*self._reading.recipe.map.get(key, []), name])

        actions = [(title, partial(add, key)) for title, key in keys]
        return column_menus(QMenu(self), self._reading.raw.names, actions)

    def _add_columns(self) -> None:
        recipe = self._reading.recipe
        sources = [source for source in SOURCES if source not in ROW_SOURCES]
        shown = [source for source in sources if source in USUAL or recipe.columns(source)]
        others = [(SOURCES[source], source) for source in sources if source not in shown]
        self._add_heading("Columns", self._menu(others), "+ Another role")
        for source in shown:
            keys = [key for key in recipe.map if key.partition(".")[0] == source]
            entries = [(key, at) for key in keys for at in range(len(recipe.map[key]))]
            for place, (key, at) in enumerate(entries or [(source, 0)]):
                self._add_column(key, at, first=place == 0)

    def _add_column(self, key: str, at: int, first: bool) -> None:
        recipe, (source, _, trial_type) = self._reading.recipe, key.partition(".")
        names = recipe.map.get(key) or [""]
        title = f"{SOURCES[source]}, {trial_type}" if trial_type else SOURCES[source]
        title = ("  and" if source == "participant" else "  or") if at else title
        choice = Choice(
            title,
            {"": "(none)"} | {name: name for name in self._reading.raw.names},
            names[at],
            lambda name: self._set_columns(key, [*names[:at], name, *names[at + 1 :]]),
        )
        unit = more = None
        if first and source in recipe.units and recipe.columns(source):
            units = {unit: unit for unit in UNITS}
            set_unit = partial(self._set, "units", source)
            unit = Choice(f"{SOURCES[source]} unit", units, recipe.units[source], set_unit)
            unit.setToolTip(tooltip(f"The unit in the file. Mixed: {UNITS['mixed']}."))
        if first and (source in BY_TYPE or source == "participant"):
            extras = [("A further column", source)]
            if source in BY_TYPE:
                extras += [(f"On {kind} trials", f"{source}.{kind}") for kind in TRIAL_TYPES]
            more = _opener(self._menu(extras), "+", f"Add a column for {SOURCES[source].lower()}")
        self._add_row(title, choice, unit, more)

    def _add_meanings(self, option: str, heading: str, meanings: Mapping[str, str]) -> None:
        values: Mapping[str, str] = getattr(self._reading.recipe, option)
        if values:
            self._add_heading(heading)
        for value in sorted(values, key=natural_order):
            title = "any other value" if value == "*" else value[:60]
            chosen = partial(self._set, option, value)
            self._add_row(title, Choice(f"{heading}: {title}", meanings, values[value], chosen))

    def _add_rules(self) -> None:
        recipe, raw = self._reading.recipe, self._reading.raw

        def start(option: str, name: str) -> None:
            self._add_rule(option, name, getattr(recipe, option).get(name, [])).showMenu()

        menu = self._menu((SOURCES[source], source) for source in ROW_SOURCES)
        others = menu.actions()
        column_menus(
            menu, raw.names, [(text, partial(start, rule)) for rule, text in RULES.items()]
        )
        menu.addActions(others)
        self._add_heading("Rows and missed responses", menu, "+ A rule")
        self._rules = RuleList()
        for option in RULES:
            for name, values in getattr(recipe, option).items():
                if values:
                    self._add_rule(option, name, values)
        for source in ROW_SOURCES:
            if names := recipe.columns(source):
                chosen = partial(self._set_columns, source)
                ticks = Ticks(SOURCES[source], lambda: {n: n for n in raw.names}, names, chosen)
                self._rules.add(SOURCES[source], ticks, partial(chosen, []))
        self._add_across(self._rules)

    def _add_rule(self, option: str, name: str, values: list[str]) -> Ticks:
        def labels() -> dict[str, str]:
            counts = self._reading.raw[name].commonest(200)
            return {value: f"{value}  ({rows:,})" for value, rows in counts.items()} | {
                "*": "any value"
            }

        title, chosen = f"{RULES[option]} {name} is", partial(self._set, option, name)
        ticks = Ticks(title, labels, values, chosen, "Other, such as >=2000")
        self._rules.add(title, ticks, partial(chosen, []))
        return ticks

    def _add_assumptions(self) -> None:
        recipe = self._reading.recipe
        relevant = {
            "delay": recipe.columns("delay_ms"),
            "stop-rt": recipe.columns("delay_ms") and len(recipe.columns("rt_ms")) > 1,
            "negative-rt": any(
                (self._reading.raw[name].numbers < 0).any() for name in recipe.columns("rt_ms")
            ),
            "copies": len(self._reading.raw.sheets) > 1,
        }
        topics = [topic for topic in ASSUMPTIONS if relevant.get(topic) or topic in recipe.assume]
        if topics:
            self._add_heading("How it was logged")
        for topic in topics:
            chosen = partial(self._set, "assume", topic)
            self._add_across(Choice(topic, ASSUMPTIONS[topic], recipe.assumes(topic), chosen))


class RuleList(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(4)
        self._grid.setColumnStretch(0, 1)
        self._grid.setColumnMinimumWidth(1, 190)

    def add(self, title: str, values: Ticks, remove: Callable[[], object]) -> None:
        cross = small_button("\N{MULTIPLICATION SIGN}", remove, f"Remove the rule: {title}")
        caption, at = label(title), self._grid.rowCount()
        caption.setMinimumWidth(LABEL_WIDTH)
        for place, widget in enumerate([caption, values, cross]):
            self._grid.addWidget(widget, at, place)
            widget.show()
        self._grid.activate()


def _opener(menu: QMenu, text: str, tip: str) -> QToolButton:
    tool = small_button(text, bool, tip)
    tool.setMenu(menu)
    tool.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    return tool
