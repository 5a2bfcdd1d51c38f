import json
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Mapping
from dataclasses import is_dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chronofit
from chronofit import cli
from chronofit.catalogue import ANALYSES, SIMULATORS
from chronofit.core.errors import Refusal
from chronofit.output.project import Mirror, Project, SavedJob, read_project, storage, write_project
from chronofit.output.project.plain import field_names
from chronofit.output.report.methods import methods_of
from chronofit.running.jobs import Job, Result
from chronofit.settings import as_texts, build
from chronofit.trials.attached import Attached
from chronofit.trials.screening import Screening
from chronofit.trials.table import Trials

FORMAT_1 = Path(__file__).with_name("format_1.chronofit")
QUICK = {"lca": {"method": "linear"}, "recovery": {"replicates": 2}, "power": {"replicates": 1}}
MODELS = {"lca": "diffusion"}


def assert_same(one, other):
    if isinstance(one, pd.DataFrame):
        pd.testing.assert_frame_equal(one.reset_index(drop=True), other, check_exact=True)
    elif isinstance(one, np.ndarray):
        np.testing.assert_array_equal(one, other)
    elif isinstance(one, Job):
        assert (one.analysis, as_texts(one.settings)) == (other.analysis, as_texts(other.settings))
        assert_same(*([job.data, job.results, job.seed, job.name] for job in (one, other)))
    elif is_dataclass(one):
        assert type(one) is type(other)
        for name in field_names(type(one)):
            assert_same(getattr(one, name), getattr(other, name))
    elif isinstance(one, Mapping):
        assert list(one) == list(other)
        assert_same(list(one.values()), list(other.values()))
    elif isinstance(one, list | tuple):
        for pair in zip(one, other, strict=True):
            assert_same(*pair)
    else:
        assert one == other or (one != one and other != other)


def reopened(project, folder):
    write_project(project, folder / "a.chronofit")
    return read_project(folder / "a.chronofit")


@cache
def simulated(model):
    trials = chronofit.simulate(model, participants=5, trials=300)
    return trials.assign(half=trials["trial"] % 2)


@cache
def example_of(name):
    """A small real result of any analysis in the catalogue."""
    analysis = ANALYSES[name]
    if analysis.takes == "nothing":
        return chronofit.run(name, settings=QUICK.get(name))
    if analysis.takes == "trials":
        models = sorted(SIMULATORS, key=lambda model: model != MODELS.get(name, name))
        trials = next(
            own
            for own in map(simulated, models)
            if not analysis.unmet(Trials(own.assign(excluded="")))
        )
        two = trials[trials["participant"] < "sim03"]
        return chronofit.run(name, two, QUICK.get(name), resamples=0)
    given = next(results for results in inputs_for_tools() if not analysis.unmet(results))
    return chronofit.run(name, given, resamples=0)


@cache
def inputs_for_tools():
    simple = {"sv": 0, "sw": 0, "st": 0, "resamples": 0}
    nested = [
        chronofit.run("diffusion", simulated("diffusion"), simple, v=design)
        for design in ("~ 1", "~ 0 + C(half)")
    ]
    split = chronofit.run("ssrt", simulated("mms"), by="half", resamples=0)
    return (split,), (nested[1],), tuple(nested)


@pytest.mark.parametrize("name", ANALYSES)
def test_every_analysis_comes_back_whole_and_has_its_methods(name, tmp_path):
    result = example_of(name)
    back = reopened(Project.of(result), tmp_path).queue[0].result
    assert_same(result, back)
    assert_same(result.tables, back.tables)
    paragraphs, references = methods_of(back)
    assert (paragraphs, references) == methods_of(result)
    assert result.job.analysis.about and result.job.analysis.summary not in paragraphs[-1]


def test_what_was_shared_is_shared_again(result, tmp_path):
    rules = build(Screening, {"outlier_rule": "mad", "own_cutoffs": "participant=sim02:200..900"})
    data = replace(
        result.job.data, screening=rules, marks={3: True, 5: False}, left_out=frozenset({"sim03"})
    )
    tool = Result(Job(ANALYSES["reliability"], ANALYSES["reliability"].settings(), None, (result,)))
    queue = SavedJob(result, 4, seconds=1.5), SavedJob(tool, 2, "failed", problem="Too few.")
    project = Project(data, queue, analysis="ssrt", shown=2)
    back = reopened(project, tmp_path)
    assert_same(project, back)
    assert back.queue[1].result.job.results[0] is back.queue[0].result
    assert back.data.trials is back.queue[0].result.job.data.trials
    assert back.data.recipe["map"]["rt_ms"] == ["rt_ms"]
    assert back.data.screened.frame.equals(data.screened.frame)


def test_an_attached_table_needs_its_file_no_more(result, tmp_path):
    (tmp_path / "pulses.csv").write_text("trial,size,side\n1,0.5,a\n2,-1.5,\n")
    analysis = ANALYSES["lca-pulses"]
    job = Job(analysis, build(analysis.settings, {"pulses": tmp_path / "pulses.csv"}))
    write_project(Project(forms=(job,)), tmp_path / "a.chronofit")
    (tmp_path / "pulses.csv").unlink()
    Attached._in_use.clear()
    assert_same(
        job.settings.pulses, read_project(tmp_path / "a.chronofit").forms[0].settings.pulses
    )


@given(st.lists(st.tuples(st.floats(), st.text() | st.none(), st.integers(-(2**63), 2**63 - 1))))
def test_any_cells_come_back(result, rows):
    frame = pd.DataFrame(rows, columns=["rt_ms", "participant", "$array"])
    frame = frame.astype({"rt_ms": float, "participant": "str", "$array": "int64"})
    data = replace(result.job.data, trials=Trials(frame.assign(excluded="")))
    with tempfile.TemporaryDirectory() as folder:
        assert_same(data, reopened(Project(data), Path(folder)).data)


def test_an_earlier_release_s_results_keep_its_name_and_its_method(tmp_path):
    """Release 0.2.0 always pooled the delays, and had no setting for that."""
    result = chronofit.run("ssrt", chronofit.simulate("mms", trials=300), resamples=0, pooled=True)
    write_project(Project.of(result), tmp_path / "new.chronofit")
    with (
        zipfile.ZipFile(tmp_path / "new.chronofit") as new,
        zipfile.ZipFile(tmp_path / "old.chronofit", "w") as old,
    ):
        manifest = json.loads(new.read("project.json")) | {"release": "0.2.0"}
        del manifest["results"][0]["release"], manifest["results"][0]["job"]["settings"]["pooled"]
        for name in new.namelist():
            old.writestr(name, json.dumps(manifest) if name == "project.json" else new.read(name))
    (saved,) = reopened(read_project(tmp_path / "old.chronofit"), tmp_path).queue
    text = " ".join(methods_of(saved.result)[0])
    assert saved.result.job.settings.pooled
    assert "minus the mean delay" in text and "Chronofit 0.2.0" in text
    earliest = " ".join(methods_of(read_project(FORMAT_1).queue[0].result)[0])
    assert "Chronofit 0.1.0" in earliest and "short delays" not in earliest


def test_the_saved_file_of_release_0_3_opens_whole():
    """Simulated data with ordered levels, fitted hierarchically. The file is never made again."""
    (item,) = read_project(FORMAT_1.with_name("format_1_release_0.3.chronofit")).queue
    (fit,) = item.result.job.results
    assert fit.job.data.trials.declared["condition"].levels == (("c1", "hard"), ("c2", "easy"))
    (effect,) = fit.tables["posterior_effects"].itertuples()
    draws = fit.tables["draws"]["effect:v[easy - hard]"]
    assert len(draws) > 1000 and draws.mean() == pytest.approx(effect.estimate, rel=0.02)
    assert any(section.small_tables for section in item.result.sections)


def test_the_saved_file_of_format_1_opens_whole():
    """Simulated data, saved by release 0.1.0. The file is never made again."""
    project = read_project(FORMAT_1)
    rows = [(item.number, item.result.job.analysis.name, item.state) for item in project.queue]
    assert rows == [
        (1, "stopping", "done"),
        (2, "compare", "done"),
        (3, "diffusion", "done"),
        (4, "ssrt", "waiting"),
    ]
    assert (len(project.data.trials), project.data.marks) == (900, {3: True})
    assert (project.data.left_out, project.data.screening.cutoff_fast_ms) == ({"sim03"}, 150)
    first, second, third = (item.result for item in project.queue[:3])
    assert second.job.results == (first,)
    assert str(third.job.settings.v) == "~ 0 + C(condition)"
    assert {job.analysis.name for job in project.forms} == set(FORMS_IN_FORMAT_1)
    with zipfile.ZipFile(FORMAT_1) as archive:
        saved = [json.loads(line) for line in archive.read("sections-2.jsonl").splitlines()]
    numbers = [row["estimate"] for section in saved for row in section["estimates"]]
    np.testing.assert_array_equal(first.estimates["estimate"], numbers)
    assert len(numbers) > 20 and len(first.points["densities"]) > 100


FORMS_IN_FORMAT_1 = (
    "stopping", "ssrt", "race-check", "fixed-point", "mixture", "strategy", "stop-race", "compare",
    "between", "reliability", "diffusion", "wald", "likelihood-ratio", "diffusion-explorer", "lca",
    "lca-time", "lca-pulses", "lca-explorer", "linearity", "psychometric", "confidence",
)  # fmt: skip


def edited(result, path, member, old, new):
    write_project(Project.of(result), path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert old in members[member]
    members[member] = members[member].replace(old, new)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_a_field_that_an_older_file_lacks_takes_its_default(result, tmp_path):
    path = edited(result, tmp_path / "a.chronofit", "sections-2.jsonl", b',"sliders":[]', b"")
    assert_same(result, read_project(path).queue[0].result)


@pytest.mark.parametrize(
    ("member", "old", "new", "message"),
    [
        ("project.json", b'"chronofit_project": 1', b'"chronofit_project": 2', "newer Chronofit"),
        ("project.json", b'"ssrt"', b'"os.system"', "newer.*os.system"),
        ("project.json", b'"resamples"', b'"novelty"', "newer.*novelty"),
        ("sections-2.jsonl", b'"sliders"', b'"novelty"', "newer.*novelty"),
        ("sections-2.jsonl", b'"<f8"', b'"|O8"', "damaged"),
        ("sections-2.jsonl", b'"topic":"SSRT"', b'"topic":7', "damaged"),
        ("sections-2.jsonl", b'"colour":"ink"', b'"colour":"x"', "damaged"),
        ("table-1.jsonl", b'"levels":[""', b'"levels":[[""]', "damaged"),
        ("project.json", b'"state": "done"', b'"state": "x"', "damaged"),
        ("project.json", b'"results": []', b'"results": [0]', "damaged"),
        ("project.json", b'"table-1"', b'"../table-1"', "damaged"),
    ],
)
def test_a_newer_or_damaged_file_is_refused_and_left(result, tmp_path, member, old, new, message):
    path = edited(result, tmp_path / "a.chronofit", member, old, new)
    before = path.read_bytes()
    with pytest.raises(Refusal, match=message):
        read_project(path)
    assert path.read_bytes() == before


def test_no_cut_or_flipped_byte_gives_other_numbers(result, tmp_path):
    path, random = tmp_path / "a.chronofit", np.random.default_rng(0)
    write_project(Project.of(result), path)
    whole, refused = path.read_bytes(), 0
    for place in [*random.integers(len(whole), size=40), *range(len(whole) - 320, len(whole), 8)]:
        for broken in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 85]) + whole[place + 1 :],
        ):
            path.write_bytes(broken)
            try:
                assert_same(result, read_project(path).queue[0].result)
            except Refusal:
                refused += 1
    assert refused > 120


def test_a_bomb_is_refused_but_a_dull_table_is_not(result, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "FREE_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "bomb.chronofit", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("project.json", b" " * 10**6)
    with pytest.raises(Refusal, match="would unpack"):
        read_project(tmp_path / "bomb.chronofit")
    dull = pd.DataFrame({"participant": "a", "excluded": "", "rt_ms": np.zeros(10**5)})
    data = replace(result.job.data, trials=Trials(dull))
    assert_same(data, reopened(Project(data), tmp_path).data)


def test_a_mirror_writes_only_what_is_new(result, tmp_path):
    mirror = Mirror(tmp_path / "copy")
    mirror.update(Project.of(result))
    table = (mirror.folder / "table-1.bin").stat().st_ino
    mirror.update(Project(replace(result.job.data, by="trial_type")))
    assert (mirror.folder / "table-1.bin").stat().st_ino == table
    assert not list(mirror.folder.glob("sections*"))
    assert read_project(mirror.folder).data.by == "trial_type"


SAVE_UNDER_A_LIMIT = """
import os, resource, sys
from pathlib import Path
from chronofit import Refusal, export
from chronofit.output.project import Project, read_project, write_project
folder, limit = Path(sys.argv[1]), sys.argv[2]
project = read_project(Path(sys.argv[3]))
export(project.queue[0].result, folder)
if limit == "full":
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
else:
    folder.chmod(0o555)
    if not os.getuid():
        os.setuid(65534)
for write in (
    lambda: write_project(Project(project.data), folder / "project.chronofit"),
    lambda: export(project.queue[0].result, folder),
):
    try:
        write()
    except Refusal as refusal:
        print(refusal)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits")
@pytest.mark.parametrize("limit", ["full", "read-only"])
def test_a_full_disk_or_a_read_only_folder_leaves_the_old_files_whole(result, limit, tmp_path):
    def contents(folder):
        return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}

    with tempfile.TemporaryDirectory() as name:
        chronofit.export(result, name)
        before = contents(Path(name))
        (copy := tmp_path / "a.chronofit").write_bytes(before[Path(name, "project.chronofit")])
        command = [sys.executable, "-c", SAVE_UNDER_A_LIMIT, name, limit, copy]
        said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        assert said.count("Could not write to") == 2
        assert contents(Path(name)) == before


def test_running_an_exported_project_reproduces_its_files(tmp_path, capsys):
    chronofit.export(example_of("between"), tmp_path / "first")
    project = str(tmp_path / "first" / "project.chronofit")
    assert cli.main(["run", project, "--out", str(tmp_path / "again"), "--workers", "1"]) == 0
    assert "are exactly as saved" in capsys.readouterr().out
    for path in (tmp_path / "first").glob("*.*"):
        assert (tmp_path / "again" / path.name).read_bytes() == path.read_bytes()
    assert cli.main(["run", project, "--out", str(tmp_path / "again"), "--seed", "3"]) == 2


def test_running_a_project_computes_afresh_and_says_so(result, tmp_path, capsys):
    forged = Result(replace(result.job, seed=8), result.sections)
    queue = SavedJob(forged), SavedJob(Result(result.job), 2, "waiting")
    write_project(Project(result.job.data, queue), tmp_path / "a.chronofit")
    assert cli.main(["run", str(tmp_path / "a.chronofit"), "--out", str(tmp_path)]) == 0
    assert "are NOT exactly as saved" in capsys.readouterr().out
    (exported,) = chronofit.open_project(tmp_path / "2-ssrt" / "project.chronofit")
    assert_same(exported.sections, result.sections)
