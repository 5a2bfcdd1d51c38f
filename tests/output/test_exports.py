import csv
import io
import re
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import chronofit
from chronofit import cli
from chronofit.core.errors import Refusal
from chronofit.core.figures import Axis, Figure, layer
from chronofit.output.apa import apa_table
from chronofit.output.csv import table_text
from chronofit.output.figure_file import draw
from chronofit.output.figure_style import Style, Wording
from chronofit.output.report.methods import methods_of

FIGURE = Figure(
    "test",
    "Cost in $ and $",
    Axis("Time", "ms"),
    Axis("Share"),
    (
        layer("line", "_first", [0, 1, 2], [0, 1, 0], 0),
        layer("points", "second", [0, 1], [1, 0], 1, interval=([0.9, -0.1], [1.1, 0.1])),
        layer("band", "empty", [], [], 2, interval=([], [])),
    ),
)


@given(
    st.lists(st.tuples(st.floats(), st.floats(), st.integers(-9, 9), st.floats()), min_size=1),
    st.sampled_from([(",", "."), (";", ","), ("\t", ",")]),
)
def test_numbers_read_back_exactly(rows, marks):
    frame = pd.DataFrame(rows, columns=list("abcd"))
    cells = list(csv.reader(io.StringIO(table_text(frame, *marks)), delimiter=marks[0]))[1:]
    assert marks[1] == "." or "." not in "".join(map("".join, cells))
    back = [[float(cell.replace(",", ".") or "nan") for cell in row] for row in cells]
    np.testing.assert_array_equal(back, frame.to_numpy())


@given(st.lists(st.text('=+-@,;"\n\t aé'), min_size=1))
def test_text_stays_text(texts):
    written = table_text(pd.DataFrame({"=name": texts, "n": 1}))
    cells = [row[0] for row in csv.reader(io.StringIO(written))]
    assert [cell.removeprefix("'") for cell in cells] == ["=name", *texts]
    assert not [cell for cell in cells if re.match(r"\s*[=+\-@]", cell)]


@pytest.fixture(scope="module")
def everything(result, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    extras = {"workbook": True, "report": True, "figures": "svg", "sheets": True}
    chronofit.export(result, folder, decimal_comma=True, **extras)
    return folder


def test_decimal_commas(result, everything):
    back = pd.read_csv(everything / "wide.csv", sep=";", decimal=",")
    wide = result.tables["wide"]
    np.testing.assert_allclose(back["integration_ssrt"], wide["integration_ssrt"], rtol=1e-14)


def test_the_workbook_holds_numbers_and_no_formula(result, everything, hostile):
    book = openpyxl.load_workbook(everything / "results.xlsx")
    assert book.sheetnames == list(result.tables)
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
    assert hostile in [cell.value for cell in book["estimates"]["B"]]
    numbers = np.array([cell.value for cell in book["estimates"]["F"][1:]], dtype=float)
    np.testing.assert_allclose(numbers, result.estimates["estimate"], rtol=1e-15)


def test_the_report_stands_alone_and_says_what_was_done(everything, hostile):
    page = (everything / "report.html").read_text(encoding="utf-8")
    assert hostile not in page
    assert not re.search(r'<script|href=|src="(?!data:)', page)
    for words in "We excluded 1 of 1,200", "50 resamples", "random seed 7", "consensus guide":
        assert words in page
    assert re.findall("<h2>(.*)</h2>", page)[1:3] == ["Descriptive statistics", "SSRT"]
    assert page.count("<img") == 3
    assert (everything / "report.pdf").read_bytes().count(b"/Subtype /Image") >= page.count("<img")


def test_a_sheet_names_every_participant(everything, hostile):
    sheet = ElementTree.parse(everything / "figures" / "inhibition_function_participants.svg")
    assert {hostile, "sim02", "sim03"} <= set(sheet.getroot().itertext())


def test_methods_follow_the_settings():
    trials = chronofit.simulate("diffusion", trials=300)
    (*_, text), cited = methods_of(chronofit.run("diffusion", trials, method="ez"))
    assert "EZ equations" in text and [entry[:11] for entry in cited] == ["Wagenmakers"]
    other = chronofit.run("diffusion", trials, sv=0, a="~ 0 + C(condition)", contaminants="none")
    (*_, text), cited = methods_of(other)
    assert all(it in text for it in ("sv at 0", "separation (a, by condition)", "No contaminants"))
    assert [entry[:8] for entry in cited] == ["Ratcliff"]


@pytest.mark.parametrize("kind", ["png", "tiff"])
def test_size_resolution_and_greyscale(kind):
    style = Style(kind, width=101.6, height=50.8, dpi=150)
    image = Image.open(io.BytesIO(draw(FIGURE, style)))
    assert image.size == (600, 300) and image.info["dpi"] == pytest.approx((150, 150), abs=0.1)
    grey = Image.open(io.BytesIO(draw(FIGURE, replace(style, greyscale=True))))
    spread = [np.ptp(np.array(it.convert("RGB")), axis=2).max() for it in (image, grey)]
    assert spread[0] > 100 and spread[1] == 0


def test_titles_and_ranges_can_be_edited_and_stay_text():
    wording = replace(Wording.of(FIGURE), y_label="Mine", x_range=(100, 300))
    svg = ElementTree.fromstring(draw(wording.applied(FIGURE), Style("svg")))
    texts = set(svg.itertext())
    assert {"Cost in $ and $", "Time (ms)", "Mine", "_first", "300"} <= texts
    assert "empty" not in texts
    assert b"/MediaBox [ 0 0 288 144 ]" in draw(FIGURE, Style("pdf", 101.6, 50.8))
    with pytest.raises(Refusal, match="million pixels"):
        draw(FIGURE, Style("png", 1000, 1000, 2400))


def test_apa_style():
    frame = pd.DataFrame(
        {
            "scope": ["participant", "group"],
            "participant": ["<s1>", ""],
            "condition": "",
            "estimate": [-1234.567, 0.004321],
            "lower": [1.5, np.nan],
            "upper": [2.25, np.nan],
            "df1": [7.0, 1.964],
            "df2": [np.nan, 13.7],
            "p": [0.0004, 0.0321],
            "flags": ["odd; rare", "rare"],
        }
    )
    table = apa_table(frame)
    assert table.plain_headings == ["Participant", "Estimate", "95% CI", "df", "p", "Flags"]
    assert table.rows == [
        ["<s1>", "\N{MINUS SIGN}1,234.57", "[1.50, 2.25]", "7", "< .001", "1, 2"],
        ["Group", "0.0043", "", "1.96, 13.70", ".032", "2"],
    ]
    assert table.note == "Flags: (1) odd. (2) rare." and "<s1>" not in table.html()


def test_an_export_replaces_its_own_files_and_no_others(result, tmp_path):
    chronofit.export(result, tmp_path, workbook=True)
    (tmp_path / "notes.csv").write_text("mine")
    chronofit.export(result, tmp_path)
    assert not (tmp_path / "results.xlsx").exists() and (tmp_path / "notes.csv").exists()
    for name in "estimates.csv", "project.chronofit", "results.xlsx":
        (tmp_path / name).write_text("mine")
        with pytest.raises(Refusal, match=name):
            chronofit.export(result, tmp_path, workbook=True)
        assert (tmp_path / name).read_text() == "mine"
    chronofit.export(result, tmp_path, overwrite=True)
    assert (tmp_path / "estimates.csv").read_text("utf-8-sig").startswith("scope,")
    assert (tmp_path / "results.xlsx").read_text() == "mine"


def test_simulate_replaces_only_its_own_table(tmp_path):
    command = ["simulate", "mms", "--trials", "20", "--out", str(tmp_path / "a.csv")]
    (tmp_path / "a.csv").write_text("participant,trial,rt_ms\ns1,1,400\n")
    assert [cli.main(command + more) for more in ([], ["--overwrite"], [])] == [2, 0, 0]


def test_the_command_line_makes_the_report_without_qt_and_loads_matplotlib_only_then(tmp_path):
    script = (
        "import sys; from chronofit.cli import main\n"
        "main('simulate mms --trials 300 --out a.csv'.split())\n"
        "main('run strategy a.csv --out out'.split()); assert 'matplotlib' not in sys.modules\n"
        "main('run strategy a.csv --out out --report'.split()); assert 'PySide6' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "out" / "report.pdf").read_bytes().startswith(b"%PDF")
