from math import nan

import pytest

from chronofit.analyses.fit.small_tables import estimates_table
from chronofit.core.figures import RAMP, hex_of, level_colours
from chronofit.core.words import interval_text, number_text, p_text
from chronofit.output.project.plain import Packer, instance, unpacker
from chronofit.results import Estimate, Section, SmallTable

TITLES = {"a": "Boundary separation", "v": "Drift rate", "ter": "Non-decision time", "sv": "SD"}
ESTIMATES = [
    Estimate("m", "v", 3.0812, "easy", 0.1, 2.8, 3.3),
    Estimate("m", "v", nan, "hard", flags=("not determined by the data",)),
    Estimate("m", "a", 1.5, flags=("fixed",)),
    Estimate("m", "ter", 0.30049, "", 0.01, 0.28, 0.3209, "s"),
    Estimate("m", "sv", 0.0, flags=("fixed",)),
    Estimate("m", "unnamed", 7.0),
]


def test_estimates_are_laid_out_in_the_fields_words():
    table = estimates_table(ESTIMATES, TITLES, "Estimates")
    assert table.headings == ("Parameter", "Condition", "Estimate", "95% CI", "Remark")
    assert table.rows == (
        ("Boundary separation", "", "1.50", "", "fixed"),
        ("Drift rate", "easy", "3.08", "[2.80, 3.30]", ""),
        ("", "hard", "—", "", "not determined"),
        ("Non-decision time, in s", "", "0.300", "[0.280, 0.321]", ""),
    )
    assert table.numeric == [False, False, True, True, False]
    assert (
        str(table).split("\n")[3]
        == "  Drift rate               easy           3.08    [2.80, 3.30]"
    )


def test_numbers_are_rounded_for_a_reader():
    texts = [number_text(value) for value in (1234.5678, 212.4, -0.04567, 0.0)]
    assert texts == ["1,235", "212", "\N{MINUS SIGN}0.0457", "0"]
    assert interval_text(-0.0001, 1.2) == "[0.00, 1.20]"
    assert [p_text(p) for p in (0.0321, 1e-9, nan)] == [".032", "< .001", ""]


def test_a_table_is_saved_with_its_section():
    table = estimates_table(ESTIMATES, TITLES, "Estimates")
    saved = unpacker(bytearray())(Packer().line(Section("Fit", small_tables=[table])))
    assert instance(Section, saved).small_tables == (table,)


def test_rows_must_match_the_headings():
    with pytest.raises(ValueError, match="headings"):
        SmallTable("Ragged", ["one"], [["1", "2"]])


def test_levels_that_are_numbers_get_shades_in_their_order():
    colours = level_colours(["250 ms", "50 ms", "150 ms"])
    assert [hex_of(colour) for colour in colours.values()] == [RAMP[-1], RAMP[0], RAMP[2]]
    assert level_colours(["easy", "hard", "1"]) == {"easy": 0, "hard": 1, "1": 2}
