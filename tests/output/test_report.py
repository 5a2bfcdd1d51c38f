"""One report for a study, its figures in panels, and wide.csv."""

import io
import re
import warnings
from dataclasses import replace
from html import escape

import docx
import numpy as np
import pandas as pd
import pytest
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath

import chronofit
from chronofit import cli
from chronofit.core.figures import Axis, Figure, layer
from chronofit.output.apa import ApaTable
from chronofit.output.figure_file import draw
from chronofit.output.figure_style import Lettered, Style
from chronofit.output.fonts import fonts_for, lacking
from chronofit.output.layouts import overlaid, side_by_side
from chronofit.output.report import Report
from chronofit.output.report.blocks import Heading, Picture, Table
from chronofit.output.report.html import page
from chronofit.output.report.word import write_word
from chronofit.results import Finding, SmallTable
from tests.links import link

NAMES = "患者 ひらがな 환자"


@pytest.fixture(scope="module")
def trials(hostile):
    trials = chronofit.simulate("diffusion", participants=4, trials=240, v=1.5)
    person = pd.factorize(trials["participant"])[0]
    return trials[["participant", "trial", "rt_ms", "response"]].assign(
        cue=np.where(trials["trial"] <= 120, hostile + "\x07", NAMES),
        group=np.where(person % 2, "patients", "controls"),
        age=20.0 + person,
        surname="Hopper",
    )


@pytest.fixture(scope="module")
def study(trials):
    fit = chronofit.run("diffusion", trials, method="ez", by="cue")
    return [chronofit.run("between", fit), fit]


def test_word_gets_chapters_in_order_real_tables_and_numbered_captions(study, tmp_path, hostile):
    chronofit.report(study, tmp_path / "study.docx", title="My study")
    document = docx.Document(tmp_path / "study.docx")
    chapters = [it.text for it in document.paragraphs if it.style.name in ("Title", "Heading 1")]
    assert chapters == [
        *("My study", "Participants and exclusions", "Descriptive statistics"),
        *("Diffusion model", "Effects"),
        *("Methods", "References", "Appendix"),
    ]
    captions = re.findall(r"SEQ (\w+) [^>]*>\s*<w:r>\s*<w:t>(\d+)", document.element.xml)
    for kind, items in ("Table", document.tables), ("Figure", document.inline_shapes):
        assert [int(n) for name, n in captions if name == kind] == [*range(1, len(items) + 1)]
    tables = [[[cell.text for cell in row.cells] for row in it.rows] for it in document.tables]
    (means,) = [it for it in tables if it[0][:2] == ["Cue", "Parameter"]]
    boundary = study[1].estimates.query("scope == 'group' and parameter == 'a'")
    assert [row[:3] for row in means if row[1].startswith("Boundary")] == [
        [cue, "Boundary separation (a)", f"{value:.2f}"]
        for cue, value in zip((hostile, NAMES), boundary["estimate"], strict=True)
    ]
    assert not re.search("Hopper|patients", document.element.xml)


def test_the_command_line_reports_a_run_with_its_tools_and_replaces_no_input(trials, tmp_path):
    trials.to_csv(data := tmp_path / "a.csv", index=False)
    run = f"run diffusion {data} --set method=ez --by cue --then between --out {tmp_path / 'out'}"
    assert cli.main([*run.split(), "--report", "--columns", "age"]) == 0
    assert "<h2>Effects</h2>" in (tmp_path / "out/report.html").read_text("utf-8")
    assert [*pd.read_csv(tmp_path / "out/wide.csv").columns[:2]] == ["participant", "age"]
    assert "Hopper" not in (tmp_path / "out/wide.csv").read_text("utf-8")
    report = ["report", str(tmp_path / "out"), "--out"]
    (tmp_path / "mine.html").write_text("mine")
    link(tmp_path / "link.html", tmp_path / "out/project.chronofit")
    assert cli.main([*report, str(tmp_path / "mine.html")]) == 2
    assert cli.main([*report, str(tmp_path / "link.html"), "--overwrite"]) == 2
    assert cli.main([*report, str(tmp_path / "a.txt")]) == 2
    assert cli.main([*report, str(tmp_path / "mine.html"), "--overwrite"]) == 0
    page = (tmp_path / "mine.html").read_text("utf-8")
    assert "<h2>Effects</h2>" in page and page.count("with the EZ equations") == 1


def test_a_page_takes_no_name_for_markup(hostile):
    table = Table(hostile, ApaTable.of(SmallTable("", [hostile], [[hostile]], hostile)))
    text = page(hostile, [Heading(hostile), hostile, Finding(hostile, hostile), table])
    assert text.count(escape(hostile)) == 9 and hostile not in text


def test_word_s_columns_hold_their_numbers_in_a_wider_font(tmp_path):
    rows = [["inexperienced", "16", "[\N{MINUS SIGN}0.0844, \N{MINUS SIGN}0.0429]"]]
    body = ApaTable.of(SmallTable("", ["group", "n", "95% CI"], rows))
    with (path := tmp_path / "a.docx").open("wb") as stream:
        write_word("", [Table("", body)], stream)
    font = FontProperties(family="DejaVu Serif", size=9.5)
    for column, text in zip(docx.Document(path).tables[0].columns, rows[0], strict=True):
        needed = TextToPath().get_text_width_height_descent(text, font, ismath=False)[0]
        assert column.width.pt - docx.shared.Mm(3.8).pt > needed


def test_wide_has_one_row_a_person_with_their_columns_also_after_a_split(study, trials):
    wide, long = study[1].tables["wide"], study[1].estimates.query("scope == 'participant'")
    assert [*wide.columns[:4]] == ["participant", "group", "age", "surname"]
    assert wide["age"].tolist() == [20, 21, 22, 23]
    known = long.query("cue == @NAMES and parameter == 'a'")["estimate"]
    assert wide[f"ez_a_{NAMES}"].tolist() == known.tolist()
    wide = chronofit.run("diffusion", trials, method="ez", by="group").tables["wide"]
    assert [*wide.columns[:3]] == ["group", "participant", "age"] and len(wide["ez_a"]) == 4


def curve(height, label="Mean"):
    return Figure("f", "Curve", Axis("x"), Axis("y"), (layer("line", label, [0, 1], [0, height]),))


def test_levels_are_overlaid_in_their_own_colours_or_share_a_range():
    levels = {"young": curve(1), "old": curve(3)}
    assert [(it.label, it.colour) for it in overlaid(levels).layers] == [("young", 0), ("old", 1)]
    assert overlaid(levels | {"other": replace(curve(1), y=Axis("z"))}) is None
    beside = side_by_side(levels, "age")
    assert {figure.y.span for figure in beside} == {(0, 3)}
    svg = draw(Lettered(beside), Style("svg", 160, 60)).decode()
    assert "A  Curve (age young)" in svg and "B  Curve (age old)" in svg


def test_east_asian_names_are_drawn_with_an_installed_font(study, monkeypatch):
    if len(fonts_for(lacking(NAMES))) < len(lacking(NAMES)):
        pytest.skip("No font for Chinese, Japanese and Korean is installed.")
    monkeypatch.setattr(warnings, "filterwarnings", lambda *_: None)
    with warnings.catch_warnings(action="error"):
        assert draw(curve(1, NAMES), Style("png", dpi=50)) != draw(
            curve(1, NAMES[::-1]), Style("png", dpi=50)
        )


def test_the_pdf_has_a_further_font_for_east_asian_names(study):
    report, stream = Report(study[1:]), io.BytesIO()
    report.write("pdf", stream)
    assert {Picture, Table} <= set(map(type, report.blocks))
    fonts = re.findall(rb"/BaseFont /(\S+)", stream.getvalue())
    assert [name for name in fonts if not re.search(b"DejaVu|Helvetica", name)]
