"""No command changes a file that it was not told to replace."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest

import chronofit
from chronofit import Refusal
from chronofit.cli import main
from chronofit.output.project import Project, SavedJob, write_project
from chronofit.output.report import Report
from tests.links import link

RUN = "run ssrt "


def contents(folder=Path()):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def command(line):
    quick = ["--set", "resamples=0"] if line.startswith(RUN) else []
    return main([*line.split(), *quick])


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "data").mkdir()
    trials = chronofit.simulate("mms", participants=4, trials=200).assign(excluded="")
    for name, rows in trials.assign(half=trials["trial"] % 2).groupby("participant"):
        rows.to_csv(folder / "data" / f"{name}.csv", index=False)
    (folder / "data" / "diary.txt").write_text("Tested on Monday\n")
    (folder / "people.csv").write_text("participant,age,excluded\nsim01,20,\nsim02,30,\n")
    (folder / "lab.json").write_text('{"chronofit_recipe": 1}')
    (folder / "mine").mkdir()
    (folder / "mine" / "estimates.csv").write_text("my own")
    (folder / "mine" / "settings.json").write_text("{}")
    return folder


@pytest.fixture
def study(original, tmp_path, monkeypatch):
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    link(Path("soft.csv"), Path("data/sim01.csv"))
    Path("hard.csv").hardlink_to("data/sim02.csv")
    link(Path("linked"), Path("data"))


@pytest.mark.parametrize("seed", range(4))
def test_no_command_changes_a_file_that_it_was_not_told_to_replace(study, seed):
    choose, written, outcomes = random.Random(seed).choice, {}, set()
    files = ["a.csv", "a.csv", "b.json", "people.csv", "lab.json", "soft.csv", "hard.csv"]
    files += ["linked/sim03.csv", "data/../data/diary.txt", "out/wide.csv"]
    for _ in range(40):
        verb = choose(["import", "simulate mms --trials 20", RUN])
        target = choose(["out", "out", "mine", "data", "a.csv"] if verb == RUN else files)
        line, targets, inputs = verb, {Path(target): verb}, []
        if verb in ("import", RUN):
            data, extra = (
                choose(["data", "linked", "data/sim01.csv"]),
                choose(["", "join", "recipe"]),
            )
            inputs = [Path(data), *Path(data).glob("sim*"), *Path(data).glob("diary*")]
            line += f" {data}"
            if extra:
                inputs.append(Path({"join": "people.csv", "recipe": "lab.json"}[extra]))
                line += f" --{extra} {inputs[-1]}"
            if choose([True, False, False]) and (recipe := choose(files)) != target:
                line, targets[Path(recipe)] = f"{line} --save-recipe {recipe}", "recipe"
        line += f" --out {target}"
        overwrite = choose([True, False, False, False])
        before = contents()
        protected = {path: path.read_bytes() for path in inputs if path.is_file()}
        outcomes.add(command(line + (" --overwrite" if overwrite else "")))
        after = contents()
        assert {path: path.read_bytes() for path in protected} == protected, line
        for path in (path for path in after | before if before.get(path) != after.get(path)):
            place = path.resolve()
            kinds = [kind for to, kind in targets.items() if place.is_relative_to(to.resolve())]
            assert kinds, (line, path)
            untouched = written.get(path) in [(kind, before.get(path)) for kind in kinds]
            assert path not in before or overwrite or untouched, (line, path)
            written[path] = kinds[-1], after.get(path)
        if (
            choose([True, False, False])
            and written
            and (edited := choose(sorted(written))).exists()
        ):
            edited.write_bytes(edited.read_bytes().replace(b"1", b"2", 1))
    assert outcomes == {0, 2}


@pytest.mark.parametrize(
    "line",
    [
        "import --save-recipe data/sim01.csv data/sim02.csv data/sim03.csv --out new.csv",
        "import data --out data/sim01.csv",
        "import data --out data/diary.txt",
        "import data --out soft.csv",
        "import data --out hard.csv",
        "import linked --out data/sim01.csv",
        "import data --join people.csv --out people.csv",
        "import data --recipe lab.json --out lab.json",
        "import data --recipe lab.json --save-recipe lab.json --out new.csv",
        "run out/project.chronofit --out out",
        "simulate out/project.chronofit --out out/project.chronofit",
        RUN + "data --join out/wide.csv --out out",
    ],
)
def test_an_input_is_not_replaced_even_on_request(study, capsys, line):
    assert command(RUN + "data --out out") == 0
    before = contents()
    assert command(f"{line} --overwrite") == 2
    assert contents() == before
    assert "input" in (said := capsys.readouterr().err) or "one of the data files" in said


def test_python_keeps_the_same_rule(study):
    before = contents()
    with pytest.raises(Refusal, match="overwrite=True"):
        chronofit.import_trials("data", save_recipe="people.csv")
    assert contents() == before
    chronofit.export(chronofit.run("ssrt", "data", resamples=0), "out")
    (saved,) = chronofit.open_project("out/project.chronofit")
    with pytest.raises(Refusal, match="never replaces an input"):
        chronofit.export(saved, "out", overwrite=True)
    with pytest.raises(Refusal, match="is a saved project"):
        chronofit.run("recovery", resume="out/project.chronofit")


def test_only_an_unchanged_table_of_the_same_kind_is_replaced_unasked(study):
    line = "import data --save-recipe data/lab.json --out a.csv"
    assert [command(line), command(line + " --set cutoff_slow_ms=600")] == [0, 0]
    assert command("simulate mms --out a.csv") == 2
    Path("a.csv").write_text(Path("a.csv").read_text().replace("slower than 600 ms", "asleep", 1))
    assert [command(line), command(line + " --overwrite")] == [2, 0]


def test_a_new_export_leaves_nothing_stale_and_spares_what_is_not_its_own(study):
    assert command(RUN + "data --by half --then between --figures svg --out out") == 0
    assert command(RUN + "data --out out/separate") == 0
    separate = contents(Path("out/separate"))
    for copy in "out/kept", "paper/between":
        shutil.copytree("out/between", copy)
    assert [command(RUN + f"data --out {folder}") for folder in ("out", "paper")] == [0, 0]
    folders = {path.name for path in Path("out").iterdir() if path.is_dir()}
    assert folders == {"points", "separate", "kept"}
    assert contents(Path("paper/between"))
    assert contents(Path("out/separate")) == separate


def test_the_folders_of_a_projects_jobs_go_with_the_next_export(study):
    result = chronofit.run("ssrt", "data", resamples=0)
    write_project(Project(queue=(SavedJob(result), SavedJob(result, 2))), Path("a.chronofit"))
    for line, expected in ("run a.chronofit", {"1-ssrt", "2-ssrt"}), (RUN + "data", {"points"}):
        assert command(f"{line} --out out") == 0
        assert {path.name for path in Path("out").iterdir() if path.is_dir()} == expected


def test_the_subfolders_of_release_0_2_go_too(study):
    assert command(RUN + "data --by half --then between --out out") == 0
    for path in Path("out").rglob("settings.json"):
        record = json.loads(path.read_text())
        new = ("checksum", "subfolder", "parent_checksum")
        path.write_text(json.dumps({key: record[key] for key in record if key not in new}))
    assert command(RUN + "data --out out") == 0
    assert not Path("out/between").exists()


@pytest.mark.parametrize("trouble", ["report", "tool", "locked"])
def test_a_failed_export_costs_neither_the_earlier_one_nor_the_new_numbers(
    study, monkeypatch, capsys, trouble
):
    def fail(*_):
        raise OSError(28, "No space left on device")

    def replace_unless_locked(source, target):
        return fail() if source == Path("out/between/tests.csv") else os.rename(source, target)  # noqa: PTH104

    monkeypatch.setattr(Report, "write", lambda _, suffix, stream: stream.write(suffix.encode()))
    line = RUN + "data --then between --report --out out"
    assert command(f"{line} --by half") == 0
    before = contents()
    if trouble == "report":
        monkeypatch.setattr(Report, "write", fail)
    if trouble == "locked":
        monkeypatch.setattr(Path, "replace", replace_unless_locked)
    assert command(f"{line} --seed 2" + ("" if trouble == "tool" else " --by half")) == 2
    assert contents() == before
    refuge = capsys.readouterr().err.partition("finished are in ")[2].rpartition(", which")[0]
    assert chronofit.open_project(refuge)[0].job.seed == 2
