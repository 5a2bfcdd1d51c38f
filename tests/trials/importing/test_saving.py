"""The ways in which one table gets saved all give the same trials."""

import gzip
import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chronofit.output.csv import DECIMAL_COMMA, write_table
from chronofit.trials.importing import delimited, import_data
from chronofit.trials.importing.side_tables import read_table
from tests.trials.importing.lookalikes import assert_reads_as_stop_task, refusal, session, write

TRUTH = session()
TABLE = pd.DataFrame(
    {
        "Subject": "001",
        "Trial type": TRUTH.trial_type,
        "SSD": TRUTH.delay_ms / 1000,
        "Reaction time": TRUTH.rt_ms / 1000,
        "Correct": TRUTH.correct,
        "Größe": "très grand",
    }
)


@pytest.fixture(params=["small", "large"])
def either_size(request, monkeypatch):
    """Large files take a faster path."""
    if request.param == "large":
        monkeypatch.setattr(delimited, "LARGE_BYTES", 0)


def text(frame=TABLE, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def with_row(row, at=5):
    lines = text().splitlines()
    return "\n".join([*lines[:at], row, *lines[at:]])


SAVED = {
    "semicolons and decimal commas": text(sep=";", decimal=",").encode("cp1252"),
    "quoted decimal commas": text(decimal=",").encode(),
    "tabs in UTF-16": text(sep="\t").encode("utf-16"),
    "byte-order mark and CRLF": text().replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac line ends": text().replace("\n", "\r").encode(),
    "a separator line": ("sep=;\n" + text(sep=";")).encode(),
    "titles": ("Study 1, day 2\nSubject:,001\n\n,,,,,\n" + text()).encode(),
    "a remark": ("# exported, unchanged\n" + text()).encode(),
    "spaces after commas": text().replace(",", ", ").encode(),
    "trailing separators": text().replace("\n", ",\n").encode(),
    "an empty row": with_row(",,,,,").encode(),
    "a remark between rows": with_row("# second block").encode(),
    "a repeated header": with_row(text().splitlines()[0]).encode(),
    "a row of units": with_row(",,(s),(s),,", at=1).encode(),
    "a last row that is cut off": (text() + "001,go,,0.1").encode(),
    "a total": (text() + "Total,,3.1,55.2,90,\n").encode(),
    "capitals": text(TABLE.rename(columns=str.upper)).replace("stop", "STOP").encode(),
    "words for missing": text(na_rep="NA").encode(),
    "R's row names": TABLE.to_csv(sep=" ", index_label=False, quoting=2, na_rep="NA").encode(),
    "accents typed apart": text().replace("è", "e\N{COMBINING GRAVE ACCENT}", 9).encode(),
    "no-break spaces": text().replace(" g", "\N{NO-BREAK SPACE}g", 9).encode(),
    "gzip": gzip.compress(text().encode()),
}


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize("way", SAVED)
def test_text(tmp_path, way):
    (tmp_path / "a.csv").write_bytes(SAVED[way])
    imported = import_data(tmp_path / "a.csv")
    assert_reads_as_stop_task(imported, TRUTH)
    assert list(imported.trials.people) == ["001"]
    assert set(imported.trials.frame.iloc[:, -1]) == {"très grand"}


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize(("mark", "separator"), [(",", ","), (".", ";"), (" ", ";")])
def test_grouped_thousands(tmp_path, mark, separator):
    times = (2 * TRUTH.rt_ms.dropna()).astype(int)
    cells = [f"{time:,}".replace(",", mark) for time in times]
    path = write(tmp_path / "a.csv", {"id": "a", "rt": cells}, sep=separator)
    assert import_data(path).trials.frame["rt_ms"].tolist() == times.tolist()


def test_a_workbook_with_titles_and_other_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the study"])
    book.active.append(["Run in", 2020])
    sheet = book.create_sheet("Trials")
    for row in [["Study 1"], [], list(TABLE), *TABLE.astype(object).to_numpy().tolist()]:
        sheet.append([None, *[None if cell != cell else cell for cell in row]])
    book.save(tmp_path / "a.xlsx")
    imported = import_data(tmp_path / "a.xlsx")
    assert_reads_as_stop_task(imported, TRUTH)
    assert list(imported.trials.people) == ["001"]
    sheet["E9"] = "slow"
    book.save(tmp_path / "a.xlsx")
    assert "a.xlsx (Trials), row 9, column Reaction time: 'slow'" in refusal(tmp_path / "a.xlsx")


@pytest.mark.usefixtures("either_size")
def test_faults_are_named(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("Title\n\n" + with_row("001,go,,0.4x,1,b"), encoding="utf-8")
    assert "a.csv, row 8, column Reaction time: '0.4x' is not a number" in refusal(path)
    path.write_text(with_row("001,go,,0,412,1,b"), encoding="utf-8")
    assert "has 7 cells" in refusal(path)
    path.write_text(text() * 3 + "001,go,,0,412,1,b", encoding="utf-8")
    assert "row 364 has 7 cells" in refusal(path)
    path.write_text(with_row("001,stpo,0.2,0.4,1,b"), encoding="utf-8")
    assert "'stpo'" in refusal(path)
    assert "a.csv, row 6, column Trial type" in refusal(path)
    path.write_text('rt\tword\n500\t"a\n510\tb\n520\tc"\n')
    assert "quotation mark in row 2" in refusal(path)
    path.write_text("1 1 0.51\n1 0.62\n2 0 0.73\n")
    assert "row 2 has fewer cells" in refusal(path)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no rows of data"),
        (b"rt,correct\n", "no rows of data"),
        (b"PK\x03\x04 and then nothing", "damaged"),
        (bytes(range(256)) * 9, "not text"),
        (b"MATLAB 7.3 MAT-file", "-v7"),
        (b"name,age\nAl,3\nBo,4\n", "No trials were recognised"),
    ],
)
def test_what_holds_no_trials_is_refused(tmp_path, content, cause):
    (tmp_path / "a.csv").write_bytes(content)
    assert cause in refusal(tmp_path / "a.csv")


WORDS = st.sampled_from(["001", "s 2", "=SUM(A1)", "-x", "@a", "Zoë", "a,b", 'q"t', "1.10", "1.1"])
NUMBERS = st.floats(1e-3, 1e5) | st.just(np.nan)


@given(st.lists(st.tuples(WORDS, NUMBERS, st.floats(-9, 9), WORDS), min_size=1, max_size=30))
def test_a_written_table_reads_back_exactly(tmp_path_factory, rows):
    frame = pd.DataFrame(rows, columns=["participant", "rt_ms", "stimulus", "excluded"])
    frame["=note"] = "+" + frame["excluded"] + "!"
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_table(frame, path)
    for source in path, frame:
        pd.testing.assert_frame_equal(import_data(source).trials.frame, frame, check_exact=True)


@pytest.mark.usefixtures("either_size")
def test_a_frame_gives_the_same_table_as_its_file(tmp_path):
    frame = TABLE.assign(
        Subject=7.0,
        Correct=TABLE["Correct"] == 1,
        level=np.float32(0.1),
        kind=pd.Categorical(TRUTH.due),
        count=pd.array([None, *range(1, len(TABLE))], dtype="Int64"),
        noise=np.random.default_rng(0).normal(size=len(TABLE)),
    )
    from_file = import_data(write(tmp_path / "a.csv", frame)).trials.frame
    pd.testing.assert_frame_equal(import_data(frame).trials.frame, from_file, check_exact=True)
    assert set(from_file["participant"]) == {"7"}


def test_a_table_that_is_not_trials_can_be_read_as_it_is(tmp_path):
    (tmp_path / "a.csv").write_text("Pulses\n\nsubject;llr\n001;0,5\n\n001;-1,25\n")
    expected = pd.read_csv(io.StringIO("subject,llr\n001,0.5\n001,-1.25"), dtype={"subject": "str"})
    pd.testing.assert_frame_equal(
        read_table(tmp_path / "a.csv", "table").frame.reset_index(drop=True), expected
    )


def test_a_formula_error_is_a_bad_cell_and_no_missed_response(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["participant", "rt_ms"])
    for row in range(30):
        book.active.append(["a", "#DIV/0!" if row == 4 else 400 + 7 * row])
    book.save(tmp_path / "errors.xlsx")
    assert "row 6, column rt_ms" in refusal(tmp_path / "errors.xlsx")


@pytest.mark.parametrize("name", ["simulated.xls", "simulated.ods"])
def test_workbooks_saved_by_libreoffice(name):
    """Speed is the formula 1/RT, except in one row that divides by zero."""
    path = Path(__file__).with_name(name)
    frame, rows = import_data(path).trials.frame, np.arange(40)
    assert frame["rt_ms"].tolist() == (400 + 37 * rows % 200).tolist()
    assert frame["correct"].tolist() == (rows % 9 > 0).tolist()
    assert set(frame["participant"]) == {"001"}
    assert frame["Größe"][:2].tolist() == ["малый", "très grand"]
    assert "(Trials), row 8, column Speed: '#DIV/0!'" in refusal(path, map={"rt_ms": "Speed"})


def test_a_stray_quotation_mark_does_not_swallow_rows(tmp_path):
    lines = text().splitlines()
    for at in 5, 9:
        lines[at] = lines[at].replace("très grand", '"')
    (tmp_path / "a.csv").write_text("\n".join(lines), encoding="utf-8")
    assert "quotation mark in row 6" in refusal(tmp_path / "a.csv")


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize("again", [slice(None), slice(30, 45)])
@pytest.mark.parametrize("with_header", [False, True])
def test_trials_pasted_twice_count_once(tmp_path, again, with_header):
    path = tmp_path / "a.csv"
    path.write_text(text() + text(TABLE[again], header=with_header), encoding="utf-8")
    imported, extra = import_data(path), len(TABLE[again])
    assert_reads_as_stop_task(imported, TRUTH)
    assert f"Set aside {extra} trials that seem pasted twice" in " ".join(imported.notes)
    assert f"a.csv, row {122 + with_header}." in " ".join(imported.notes)
    assert imported.recipe["assume"] == {"copies": "once"}
    assert len(import_data(path, assume={"copies": "all"}).trials) == len(TABLE) + extra


def test_rows_that_are_only_alike_are_no_copies():
    coarse = pd.DataFrame({"rt_ms": np.random.default_rng(0).choice([400, 450, 500], 5000)})
    ordered = TRUTH[["rt_ms"]].sample(5000, replace=True, random_state=0).sort_values("rt_ms")
    sessions = pd.concat([TABLE.assign(session=1), TABLE.assign(session=2)])
    for frame in coarse, ordered.dropna(), sessions:
        assert len(import_data(frame).trials) == len(frame)


def test_an_id_keeps_its_point_beside_decimal_commas(tmp_path):
    frame = pd.DataFrame({"participant": ["1.10", "1.1"], "rt_ms": [400.5, 500.5], "excluded": ""})
    write_table(frame, tmp_path / "a.csv", DECIMAL_COMMA)
    pd.testing.assert_frame_equal(import_data(tmp_path / "a.csv").trials.frame, frame)


def test_a_column_called_file_name_does_not_name_the_participant(tmp_path):
    pictures = np.where(TRUTH.due == "left", "cat.png", "practice.png")
    for name, shift in ("anna", 0), ("ben", 7):
        write(tmp_path / f"{name}.csv", {"file_name": pictures, "rt": TRUTH.rt_ms + shift})
    trials = import_data(tmp_path).trials
    assert list(trials.people) == ["anna", "ben"]
    assert trials.frame["file_name"].tolist() == [*pictures, *pictures]


@pytest.mark.usefixtures("either_size")
def test_ids_that_change_from_row_to_row_stay_as_written(tmp_path):
    ids = [f"1.{number}" for number in range(1, 121)]
    path = write(tmp_path / "a.csv", {"subject": ids, "rt": TRUTH.rt_ms})
    imported = import_data(path, assume={"size": "as-read"})
    assert imported.trials.frame["participant"].tolist() == ids
