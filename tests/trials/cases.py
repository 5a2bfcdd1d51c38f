"""Random cases for whatever goes in or out as a file.

The tests run a few, and the fuzzing run many.
Each takes a `random.Random` and a scratch folder. Any error but `Refusal` is a fault.
"""

import json
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch
from xml.etree import ElementTree

import numpy as np
import pandas as pd

import chronofit
from chronofit import export
from chronofit.core.errors import Refusal
from chronofit.designs.design import Design
from chronofit.output.csv import DECIMAL_COMMA, PLAIN, write_table
from chronofit.output.project import read_project, write_project
from chronofit.trials.counts import count_trials
from chronofit.trials.dataset import Dataset
from chronofit.trials.importing import Recipe, delimited, import_data, interpret, load
from chronofit.trials.screening import table_to_save
from chronofit.trials.table import ROLES, TRIAL_TYPES, Trials
from tests.trials import generators as made
from tests.trials.importing.lookalikes import assert_reads_as_stop_task

FORMAT_1 = Path(__file__).parents[1] / "output" / "format_1.chronofit"


def either_size(random):
    """Large files take a faster path."""
    return patch.object(delimited, "LARGE_BYTES", random.choice([0, delimited.LARGE_BYTES]))


def saved(path, content):
    path.write_bytes(content)
    return path


def assert_usable(trials):
    """The table is as `table.py` promises, and can be screened, counted and described."""
    frame = trials.frame
    assert len(frame) and frame["participant"].notna().all() and frame["excluded"].notna().all()
    for role in set(ROLES) & set(frame) - {"participant", "trial_type", "response", "excluded"}:
        assert not np.isinf(frame[role]).any(), role
    assert not trials.has("trial_type") or frame["trial_type"].isin(TRIAL_TYPES).all()
    data = Dataset(trials)
    assert data.sentence and len(count_trials(data).people) == len(trials.people)
    return data


def likeliest(path):
    """The trials that the dialog shows, with each question answered in the first way."""
    reading = interpret(load(path), Recipe()).prepared()
    if reading.trials is None:
        raise Refusal(reading.problem)
    return reading.trials


def saved_any_way(random, folder):
    """Format, dialect, encoding and the order of the columns change nothing."""
    (table, truth), suffix = made.stop_task(random), random.choice([*made.SAVERS, "csv", "csv"])
    content = made.SAVERS[suffix](table[random.sample(list(table), table.shape[1])], random)
    try:
        with either_size(random):
            imported = import_data(saved(folder / f"a.{suffix}", content))
    except Refusal as refusal:
        raise AssertionError(refusal) from refusal
    assert_reads_as_stop_task(imported, truth)
    for ours, theirs in ("participant", "Subject"), ("trial", "Trial"), ("Size", "Size"):
        assert imported.trials.frame[ours].tolist() == table[theirs].tolist()


def damaged_file(random, folder):
    """Where the format has a checksum, what is still read is right."""
    (table, truth), suffix = made.stop_task(random), random.choice([*made.SAVERS, "xls"])
    whole = made.XLS.read_bytes() if suffix == "xls" else made.SAVERS[suffix](table, random)
    with either_size(random):
        imported = import_data(saved(folder / f"a.{suffix}", made.spoiled_bytes(whole, random)))
    assert_usable(imported.trials)
    if suffix in ("csv.gz", "xlsx", "ods"):
        assert_reads_as_stop_task(imported, truth)


def file_cut_short(random, folder):
    """The trials before the cut are right. The last may have lost the end of its last cell."""
    (table, truth), suffix = made.stop_task(random), random.choice([*made.SAVERS, "csv"])
    whole = made.SAVERS[suffix](table, random)
    content = whole[: random.randrange(len(whole) // 2, len(whole))]
    with either_size(random):
        imported = import_data(saved(folder / f"a.{suffix}", content))
    assert_reads_as_stop_task(imported, truth[: len(imported.trials)])


def damaged_inside(random, folder):
    """A workbook's XML or a JSON file's structure."""
    table, suffix = made.stop_task(random)[0], random.choice(["xlsx", "ods", "json"])
    content = made.SAVERS[suffix](table, random)
    if suffix == "json":
        content = made.spoiled_json(json.loads(content), random)
    else:
        members = made.unzipped(content)
        name = random.choice([*members, *[max(members, key=lambda own: len(members[own]))] * 9])
        content = made.zipped(members | {name: made.spoiled_bytes(members[name], random)})
    assert_usable(likeliest(saved(folder / f"a.{suffix}", content)))


def odd_cells(random, folder):
    """Whatever is read can be exported, and the export reads back as the same trials."""
    paths = []
    for name in random.choice(["a", "a", "ab"]):
        table = made.spoiled_cells(made.stop_task(random)[0], random)
        text = table.to_csv(index=False, header=random.random() < 0.9, sep=random.choice(",;\t "))
        paths.append(saved(folder / f"{name}.csv", text.encode()))
    with either_size(random):
        data = assert_usable(likeliest(paths))
    exported = table_to_save(data.screened, data.screening)
    write_table(exported, folder / "trials.csv", random.choice([PLAIN, DECIMAL_COMMA]))
    try:
        with either_size(random):
            back = import_data(folder / "trials.csv").trials.frame
    except Refusal:
        # A column of unusable RTs, kept as a condition, makes it a lab's table again.
        assert "rt_ms" not in exported
        raise
    assert (back["excluded"] == "").equals(exported["excluded"] == "")
    roles = [role for role in ROLES if role in exported and role != "excluded"]
    pd.testing.assert_frame_equal(back[roles], exported[roles], check_exact=True)


def large_as_small(random, folder):
    """The path for large files, which judges a column by its first rows, gives the same roles."""
    table = made.stop_task(random)[0]
    late = made.spoiled_cells(table, random).set_axis(list(table), axis=1)
    options = {"sep": random.choice(",;\t"), "decimal": random.choice(".,"), "index": False}
    text = pd.concat([table] * 7).to_csv(**options) + late.to_csv(header=False, **options)
    path, found = saved(folder / "a.csv", text.encode()), []
    for size in 0, delimited.LARGE_BYTES:
        with patch.object(delimited, "LARGE_BYTES", size), suppress(Refusal):
            found.append(import_data(path, assume={"copies": "all"}).trials.frame)
    if not found:
        raise Refusal("Both were refused.")
    large, small = (frame.filter(ROLES) for frame in found)
    pd.testing.assert_frame_equal(large, small, check_exact=True)


def spoiled_recipe(random, folder):
    table = made.stop_task(random)[0]
    recipe = import_data(table).recipe | {
        "keep": {"Trial": [">0"]},
        "drop": {"Size": ["small"]},
        "no_response": {"RT": [">=9000"]},
        "assume": {"delay": "as-shown"},
    }
    if random.random() < 0.4:
        source = random.choice([*ROLES, "expected", "side", "marker", "once", "rt_ms.stop"])
        recipe["map"][source] = random.sample([*table, "file_name"], random.choice([0, 1, 1, 2]))
        content = json.dumps(recipe).encode()
    elif random.random() < 0.8:
        content = made.spoiled_json(recipe, random)
    else:
        content = made.spoiled_bytes(json.dumps(recipe).encode(), random)
    again = folder / "again.json"
    imported = import_data(table, recipe=saved(folder / "a.json", content))
    again.write_text(imported.reading.recipe.as_text(), "utf-8", "backslashreplace")
    assert_usable(imported.trials)
    assert import_data(table, recipe=again).trials.frame.equals(imported.trials.frame)


def odd_formula(random, folder):
    """A design that is accepted has full rank, and its text reads back as the same design."""
    draw = np.random.default_rng(0)
    columns = {name: draw.choice(["x", "y", "z"], 90) for name in ("a", "b", "c d")}
    trials = Trials(pd.DataFrame(columns | {"x": draw.random(90), "n": draw.integers(3, size=90)}))
    names = ["a", "b", "`c d`", "x", "C(n)", "log(x)", "square(n)", "(a + b)", "0", "1"]
    words = [random.choice(names)]
    for _ in range(random.choice([0, 1, 2, 4, 11, 40])):
        words += [random.choice(["+", "+", "*", ":", "-", "/", "%in%"]), random.choice(names)]
    for _ in range(random.choice([0, 0, 1, 3])):
        odd = random.choice([made.ODD_TEXTS, [*"()[]{}`'~|^.", "**", "C(", "exit()", "log(n)"]])
        words.insert(random.randrange(len(words) + 1), random.choice(odd))
    design = Design.parse(random.choice(["~ ", ""]) + " ".join(words))
    assert Design.parse(str(design)) == design
    found = design.matrix(trials, "v")
    assert np.linalg.matrix_rank(found.matrix) == found.k <= 100


def spoiled_project(random, folder):
    """A project that opens can be screened, exported and saved again."""
    members = made.unzipped(FORMAT_1.read_bytes())
    name = random.choice([*members, *["project.json"] * 5])
    if name.endswith(".bin") or random.random() < 0.1:
        members[name] = made.spoiled_bytes(members[name] or b"0", random)
    else:
        lines = members[name].splitlines() if name.endswith("l") else [members[name]]
        at = random.randrange(len(lines))
        lines[at] = made.spoiled_json(json.loads(lines[at]), random)
        members[name] = b"\n".join(lines)
    project = read_project(saved(folder / "a.chronofit", made.zipped(members)))
    write_project(project, folder / "b.chronofit")
    assert len(read_project(folder / "b.chronofit").queue) == len(project.queue)
    if project.data:
        count_trials(project.data)
    for item in project.queue:
        export(item.result, folder / "export")


def odd_export(random, folder):
    """Odd names of people, columns and levels go through every kind of file that is written."""
    people, column, levels = (random.sample(made.ODD_TEXTS, size) for size in (2, 1, 2))
    table = pd.concat([made.stop_task(random)[0]] * 4)
    table["Subject"] = np.repeat([f"a{name}z" for name in people], len(table) // 2)
    table[f"b{column[0]}"] = np.repeat([f"{own}c" for own in levels * 2], len(table) // 4)
    frame = chronofit.import_trials(table)
    result = chronofit.run("ssrt", frame, by=frame.columns[-1], resamples=0, workers=1)
    extras = random.choice([{"report": True}, {"sheets": True, "figures": "svg"}, {}, {}])
    chronofit.export(result, folder, workbook=True, **extras)
    back = chronofit.open_project(folder / "project.chronofit")[0]
    assert back.estimates.equals(result.estimates)
    book = pd.read_excel(folder / "results.xlsx", engine="openpyxl")
    for read in book, pd.read_csv(folder / "estimates.csv"):
        np.testing.assert_allclose(read["estimate"], result.estimates["estimate"])
    for path in folder.glob("figures/*.svg"):
        ElementTree.parse(path)


CASES = {
    saved_any_way: 80,
    damaged_file: 150,
    file_cut_short: 60,
    damaged_inside: 50,
    odd_cells: 60,
    large_as_small: 30,
    spoiled_recipe: 40,
    odd_formula: 300,
    spoiled_project: 15,
    odd_export: 4,
}
"""With how many of each the tests run."""
