import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chronofit
from chronofit.catalogue import ANALYSES
from chronofit.core.errors import Refusal
from chronofit.output.csv import write_table
from chronofit.settings import as_texts, build, describe
from chronofit.trials.dataset import Dataset
from chronofit.trials.screening import (
    Screening,
    exclusion_counts,
    methods_sentence,
    screen,
    table_to_save,
)
from chronofit.trials.screening.cutoffs import EVERYONE, SIDES
from chronofit.trials.screening.ewma import chart
from chronofit.trials.screening.limits import Limits
from chronofit.trials.screening.overview import overview
from chronofit.trials.screening.sheet import Sheet, subsets
from chronofit.trials.table import Trials

TOO_FAST, TOO_SLOW = "too fast to be a response", "too slow to be a response"


def table(rt_ms, **columns):
    frame = pd.DataFrame({"participant": "a", "rt_ms": np.array(rt_ms, float), "excluded": ""})
    return Trials(frame.assign(**columns))


def reasons(trials, marks=None, **settings):
    return list(screen(trials, build(Screening, settings), marks or {}).frame["excluded"])


def lost(trials, **settings):
    return [row for row, reason in enumerate(reasons(trials, **settings)) if reason]


def study(seed=0, people=3, size=300):
    """Simulated choices, with fast guesses, an accidental press and a long pause."""
    random = np.random.default_rng(seed)
    total = people * size
    guess, hard = random.random(total) < 0.1, random.random(total) < 0.5
    rt_ms = 350 + 200 * hard + random.lognormal(5, 0.6, total)
    rt_ms = np.where(guess, random.uniform(80, 300, total), rt_ms).round()
    rt_ms[[3, 7]] = 20, 1e6
    return table(
        rt_ms,
        participant=np.repeat([f"s{place}" for place in range(people)], size),
        correct=1.0 * (random.random(total) < np.where(guess, 0.5, 0.93)),
        level=np.where(hard, "hard", "easy"),
    )


@pytest.fixture(scope="module")
def lexical(shared):
    frame = pd.read_csv(shared / "data/choice/speed_acc.csv").query("response != 'error'")
    return table(
        1000 * frame["rt"],
        participant=frame["id"].astype(str).to_numpy(),
        correct=1.0 * (frame["response"] == frame["stim_cat"]).to_numpy(),
    )


def test_the_default_excludes_only_what_cannot_be_a_response():
    trials = table([20, 50, 120, 400, 450, 500, 550, 9000, 1e6, np.nan])
    assert reasons(trials) == [TOO_FAST, *[""] * 7, TOO_SLOW, ""]


def test_the_default_scales_to_slow_tasks_and_spares_a_guesser():
    assert lost(table([40_000, 60_000, 90_000, 1e6, 30_000, 2e7])) == [5]
    assert lost(table([90, 100, 110, 120, 130, 6000])) == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("zandbelt", 0),
        ("bissett_selective", 0),
        ("bissett_plain", 2),
        ("ucla", 1),
        ("eisenberg", 21),
    ],
)
def test_the_default_leaves_real_stop_signal_rts_alone(shared, name, expected):
    frame = pd.read_csv(shared / f"data/stopping/{name}.csv", dtype={"participant": str})
    screened = screen(Trials(frame.assign(excluded="")), Screening(), {})
    assert (~screened.kept).sum() == expected == (frame["rt_ms"] < 50).sum()


def test_the_default_on_lexical_decisions(lexical):
    counts = pd.DataFrame(exclusion_counts(screen(lexical, Screening(), {})))
    assert counts.groupby("reason")["trials"].sum().to_dict() == {TOO_FAST: 12, TOO_SLOW: 2}


def test_an_excluded_failed_stop_is_still_a_failed_stop():
    trials = table([20, np.nan, 400, 900], trial_type="stop", correct=[0.0, 1, 0, 0])
    screened = screen(trials, Screening(cutoff_slow_ms=800), {2: True})
    assert list(screened.kept) == [False, True, False, False]
    assert screened.frame.drop(columns="excluded").equals(trials.frame.drop(columns="excluded"))
    measures = {item.name: item.values[0] for item in overview(screened, Screening()).measures}
    assert measures["Stopped"] == 25


def test_none_turns_off_rules_and_the_files_reasons_but_not_marks():
    trials = table([20, 400, 500, 600], excluded=["", "sneezed", "", ""])
    found = reasons(trials, {3: True}, screening="none", cutoff_fast_ms=550)
    assert found == ["", "", "", "excluded by eye"]
    assert reasons(trials) == [TOO_FAST, "sneezed", "", ""]
    assert reasons(trials, {0: False, 1: False}) == [""] * 4


def test_a_labs_own_column_of_flags_excludes_only_the_flagged():
    assert lost(table([400] * 5, excluded=["0", "1", "FALSE", "TRUE", " "])) == [1, 3]


def test_the_narrowest_cutoff_holds():
    trials = table([30, 250, 250, 250, 250, 900], participant=[*"aaabbb"], block=[1.0, 1, 2] * 2)
    own = "participant=b&block=2:..800; participant=b:100..; block=2:260.."
    assert reasons(trials, cutoff_fast_ms=0, own_cutoffs=own) == [
        *["", "", "faster than 260 ms"],
        *["", "", "slower than 800 ms"],
    ]


@pytest.mark.parametrize("rule", ["sd", "mad"])
def test_spread_rules_match_a_plain_calculation(rule):
    trials = study()
    expected = [3, 7]
    for _, cell in trials.frame.drop(expected).groupby(["participant", "level"])["rt_ms"]:
        away = (cell - (cell.mean() if rule == "sd" else cell.median())).abs()
        scale = cell.std(ddof=1) if rule == "sd" else 1.4826 * away.median()
        expected += list(cell.index[away > 2.5 * scale])
    assert len(expected) > 10
    assert lost(trials, outlier_rule=rule, outlier_limit=2.5, screen_within="level") == sorted(
        expected
    )


def test_cells_without_a_usable_spread_are_spared_and_counted():
    trials = table([400, 401, 402, 900, *[500] * 11, 700], participant=[*"a" * 4, *"b" * 12])
    rules = Screening(outlier_rule="mad")
    screened = screen(trials, rules, {})
    assert screened.kept.all()
    assert "not applied to 16 responses" in methods_sentence(screened, rules)


def test_dmats_rule_matches_the_reference(shared, lexical):
    limits = Limits(lexical, Screening(ewma_rule="dmat"))
    screened = screen(lexical, Screening(ewma_rule="dmat", cutoff_slow_ms=1e9), {})
    for row in pd.read_csv(shared / "reference/diffusion/ewma_speed_acc.csv").itertuples():
        rows = lexical.people[str(row.id)]
        assert limits.guessing[rows] == pytest.approx(1000 * row.cutoff)
        assert (len(rows), (~screened.kept[rows]).sum()) == (row.n, row.removed)


def test_lucky_guesses_do_not_pass_the_sustained_rule():
    rt_ms = np.arange(1.0, 401)
    accuracy = np.r_[[1] * 4, [0] * 4, [0, 1] * 46, [1] * 150, [0, 1] * 25, [0] * 100]
    assert chart(rt_ms, accuracy, Screening(ewma_rule="dmat")).cutoff_ms == 2
    assert 100 < chart(rt_ms, accuracy, Screening(ewma_rule="sustained")).cutoff_ms < 115
    random, rules = np.random.default_rng(1), Screening(ewma_rule="sustained")
    guessers = [chart(rt_ms, 1.0 * (random.random(400) < 0.5), rules) for _ in range(300)]
    assert np.mean([np.isfinite(found.cutoff_ms) for found in guessers]) < 0.05


def test_a_participant_at_chance_loses_nothing_but_is_reported():
    trials = table(np.arange(300, 500), correct=[0.0, 1.0] * 100)
    rules = Screening(ewma_rule="sustained")
    screened = screen(trials, rules, {})
    assert screened.kept.all()
    assert "200 responses of 1 participant, where accuracy" in methods_sentence(screened, rules)
    assert overview(screened, rules).oddities(0) == "accuracy 50%"


def test_failed_stops_do_not_count_as_guesses_in_the_chart():
    kinds = ["stop"] * 50 + ["go"] * 50
    trials = table(np.arange(300, 400), trial_type=kinds, correct=[0.0] * 50 + [1.0] * 50)
    assert Limits(trials, Screening(ewma_rule="sustained")).guessing[0] == 351


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"own_cutoffs": "a:200..900"}, "cannot be read"),
        ({"own_cutoffs": "participant=a:900..200"}, "cannot be read"),
        ({"own_cutoffs": "participant=a:nan.."}, "cannot be read"),
        ({"own_cutoffs": "participant=z:200.."}, "no participant 'z'"),
        ({"own_cutoffs": "drug=1:200.."}, "no column 'drug'"),
        ({"screen_within": "drug"}, "no column 'drug'"),
        ({"cutoff_fast_ms": 900, "cutoff_slow_ms": 200}, "must lie below"),
        ({"ewma_rule": "dmat"}, "column for accuracy"),
    ],
)
def test_rules_that_cannot_be_meant_are_refused(settings, cause):
    with pytest.raises(Refusal, match=cause):
        reasons(table([400, 500]), **settings)


names = st.text("ab é.,;:&=%\"'$2", min_size=1, max_size=5)


@given(st.lists(st.tuples(names, names, st.sampled_from(SIDES), st.floats(0, 500)), max_size=4))
def test_any_cutoffs_read_back_from_the_command_line(entries):
    rules = Screening()
    for column, name, side, ms in entries:
        where = frozenset({("participant", name), (column, name)})
        rules = rules.with_cutoff(where, side, ms + 501 * (side == "slow"))
    assert build(Screening, as_texts(rules)) == rules
    words = shlex.split(rules.as_options())[1::2]
    assert build(Screening, dict(word.split("=", 1) for word in words)) == rules


STRICT = {"outlier_rule": "sd", "ewma_rule": "sustained", "screen_within": "level"}


@pytest.mark.parametrize("settings", [{}, STRICT, {"own_cutoffs": "participant=s1:250..900"}])
def test_an_imported_table_screens_to_itself(tmp_path, settings):
    first = chronofit.import_trials(study().frame, **settings)
    write_table(first, tmp_path / "trials.csv")
    assert (first["excluded"] != "").any()
    for again in (settings, {}):
        second = chronofit.import_trials(tmp_path / "trials.csv", **again)
        assert list(second["excluded"]) == list(first["excluded"])


def test_a_saved_table_remembers_what_was_restored(tmp_path):
    rules = Screening(cutoff_fast_ms=0)
    screened = screen(study(), rules, {7: False, 9: True})
    write_table(table_to_save(screened, rules), tmp_path / "trials.csv")
    again = chronofit.import_trials(tmp_path / "trials.csv")
    assert list(np.flatnonzero(again["excluded"] != "")) == [9]
    plain = screen(study(), Screening(), {9: True})
    assert table_to_save(plain, Screening()).equals(plain.frame)


@given(st.integers(0, 1000))
def test_exclusions_depend_on_neither_other_participants_nor_marks(seed):
    trials = study(seed, size=80)
    together = reasons(trials, **STRICT)
    assert reasons(trials.take(trials.people["s1"]), **STRICT) == together[80:160]
    assert reasons(trials, {0: True}, **STRICT)[1:] == together[1:]


def test_the_sentence_accounts_for_every_trial():
    trials = table([20, 150, 400, 500, 600, 2000, 3000], excluded=["", "", "sneezed", *[""] * 4])
    rules = Screening(cutoff_fast_ms=200, cutoff_slow_ms=1500)
    assert methods_sentence(screen(trials, rules, {3: True, 6: False}), rules) == (
        "We excluded 5 of 7 trials (71.4%): responses faster than "
        "200 ms (n = 2), responses slower than 1,500 ms (n = 1), trials marked in the data file "
        "as 'sneezed' (n = 1) and trials picked out by eye (n = 1). "
        "After inspection we kept 1 trial that broke a rule."
    )
    none = Screening("none")
    assert "No screening rule" in methods_sentence(screen(trials, none, {}), none)


def test_the_overview_finds_planted_oddities_and_nobody_else():
    frame = study(people=12).frame
    own = {name: frame.index[frame["participant"] == name] for name in ("s2", "s4", "s6")}
    frame.loc[own["s2"][::4], "rt_ms"] = np.nan
    frame.loc[own["s4"][::3], "correct"] = 0.0
    frame.loc[own["s6"], "rt_ms"] *= np.linspace(0.7, 1.4, 300)
    found = overview(screen(Trials(frame), Screening(), {}), Screening())
    odd = {m.name: [found.people[at] for at in np.flatnonzero(m.odd)] for m in found.measures}
    assert {name: who for name, who in odd.items() if who} == {
        "Omissions": ["s2"],
        "Accuracy": ["s4"],
        "RT drift": ["s6"],
    }


@given(st.booleans(), st.booleans(), st.sampled_from(SIDES), st.integers(0, 500))
def test_the_preview_of_a_drag_is_what_dropping_gives(alone, subset, side, ms):
    trials = study(size=120)
    own = "level=hard:280..; participant=s0&level=easy:..700"
    rules = build(Screening, {"cutoff_fast_ms": 200, "cutoff_slow_ms": 900, "own_cutoffs": own})
    data = Dataset(trials, screening=rules, marks={3: False, 10: True})
    sheet = Sheet(data, "s0", subsets(trials)["level: easy"] if subset else EVERYONE, alone)
    ms += 600 * (side == "slow")
    dropped = screen(trials, rules.with_cutoff(sheet.scope, side, ms), data.marks)
    assert (sheet.excluded_at(sheet.cutoffs | {side: ms}) == ~dropped.kept[sheet.rows]).all()


def test_no_analysis_has_a_setting_of_the_same_name():
    theirs = {item.name for analysis in ANALYSES.values() for item in describe(analysis.settings)}
    assert not theirs & {item.name for item in describe(Screening)}


def test_importing_loads_neither_numba_nor_scipy():
    code = (
        "import sys, chronofit.trials.screening.sheet; print({'numba', 'scipy'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
