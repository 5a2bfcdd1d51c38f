"""Does the manual's worked examples in the window, and takes their pictures.

    python -m tests.benchmarks.screenshot [--say] [EXAMPLE ...]

Run it on a display of at least 1366x768. It names each number in an example's sentences for the
paper that the window did not show. `--say` prints all that the window said.
"""

import re
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from PySide6.QtGui import QDesktopServices

from chronofit_resources import FOLDER
from tests.benchmarks.reader import Reader

MANUAL = FOLDER / "manual"


def selective_stopping(reader):
    reader.press("Try the example")
    reader.until(reader.window.settings_panel.run.isEnabled)
    reader.settle()
    reader.photograph("screening", reader.window.screening)
    reader.press("Run")
    reader.photograph("window", reader.window)
    reader.tab("MMS")
    reader.photograph("stopping-good", plots=[0, 1])
    reader.tab("QMS")
    reader.photograph("stopping-bad", plots=[0, 1], text=True)
    for title in ("Overview", "Race check", "Fixed point", "Joint model"):
        reader.tab(title)
    with tempfile.TemporaryDirectory() as folder, patch.object(QDesktopServices, "openUrl"):
        reader.press("Report")
        reader.type("File", str(Path(folder, "study")))
        reader.press("Save")
        reader.until(lambda: not reader.window.exporter.busy)
        assert Path(folder, "study.docx").exists()


def stop_signal(reader):
    reader.example("Stop signal, two groups")
    reader.press("Next unusual (1)")
    reader.choose("Analysis", "SSRT")
    reader.press("Run")
    reader.choose("Participant", "Participant sim02")
    reader.photograph("ssrt-good", plots=[0, 1])
    reader.choose("Participant", "Participant sim40")
    reader.photograph("ssrt-bad")
    reader.choose("Participant", "Group")
    reader.press("Test effects")
    reader.press("Run")
    reader.photograph("ssrt-groups")
    reader.tab("Differences")
    reader.choose("Analysis", "Describe")
    reader.press("Run")


def diffusion(reader):
    reader.example("Speed and accuracy, two groups")
    reader.choose("Analysis", "Diffusion model")
    reader.choose("Boundary a", "by instruction")
    reader.press("Run")
    reader.photograph("diffusion-good", reader.window)
    reader.press("Test effects")
    reader.press("Run")
    reader.photograph("diffusion-effects", plots=[0, 1], text=True)
    reader.tab("Differences")
    reader.choose("Boundary a", "one value")
    reader.choose("Drift v", "by instruction")
    reader.press("Run")
    reader.photograph("diffusion-bad", plots=[0, 1])
    reader.press("Compare models")
    reader.press("Run")
    reader.choose("Boundary a", "by group and instruction")
    reader.choose("Drift v", "by group")
    reader.choose("Non-decision ter", "by group")
    reader.choose("Estimation", "hierarchical")
    reader.press("Run")
    reader.tab("Sampling")
    reader.tab("Effects")
    reader.photograph("diffusion-hierarchical", plots=[0, 1], text=True)


def flanker(reader):
    reader.example("Flanker task")
    reader.choose("Analysis", "Describe")
    reader.press("Run")
    reader.tab("Distributions")
    reader.choose("Analysis", "Conflict model (DMC)")
    reader.press("Run")
    reader.photograph("flanker-good", plots=[0, 1, 2, 3], text=True)
    reader.choose("Analysis", "Diffusion model")
    reader.choose("Drift v", "by congruency")
    reader.press("Run")
    reader.photograph("flanker-bad", plots=[0, 1])
    reader.press("Compare models")
    reader.press("Run")


def confidence(reader):
    reader.example("Stimulus strength and confidence")
    reader.choose("Analysis", "Linearity of evidence")
    reader.press("Run")
    reader.photograph("confidence-linearity", plots=[0, 1, 2, 3])
    reader.choose("Analysis", "Confidence model")
    reader.press("Run")
    reader.photograph("confidence-bad", plots=[])
    reader.press("Linearize")
    reader.press("Run")
    reader.photograph("confidence-good")
    reader.tab("Choices")
    reader.choose("Analysis", "Meta-d'")
    reader.press("Run")


def _stop_task(reader, ssrt):
    reader.choose("Model", "Ex-Gaussian race")
    reader.type("SSRT", ssrt)


def _analyse_by_ssrt(reader):
    reader.press("Add", beside="Analyse with")
    reader.choose("Analysis", "SSRT")
    reader.press("OK")


def planning(reader):
    reader.press("Power")
    for button, label, ssrt in (("Edit", "controls", "210+-30"), ("Add", "patients", "240+-30")):
        reader.press(button, beside="Simulate")
        _stop_task(reader, ssrt)
        reader.type("Label", label)
        reader.press("OK")
    _analyse_by_ssrt(reader)
    reader.type("Trials each", "200")
    reader.type("Participants", "10, 20, 30")
    reader.choose("Detected by", "a difference between groups")
    reader.press("More options")
    reader.type("Resamples", "0")
    reader.photograph("planning-form", reader.mouse.front)
    reader.press("Run")
    reader.photograph("planning-power")
    reader.press("Recovery")
    reader.press("Edit", beside="Simulate")
    _stop_task(reader, "210+-30")
    reader.press("OK")
    _analyse_by_ssrt(reader)
    reader.type("Trials each", "200")
    reader.press("Run")
    reader.photograph("planning-recovery")


EXAMPLES = {
    steps.__name__.replace("_", "-"): steps
    for steps in (selective_stopping, stop_signal, diffusion, flanker, confidence, planning)
}


def numbers(text):
    return set(re.findall(r"\d*[.,]?\d+", text))


if __name__ == "__main__":
    for name in [word for word in sys.argv[1:] if word != "--say"] or EXAMPLES:
        with Reader(MANUAL) as reader:
            EXAMPLES[name](reader)
        page = (MANUAL / f"example-{name}.md").read_text(encoding="utf-8")
        quoted, said = " ".join(re.findall(r"^> .*", page, re.MULTILINE)), "\n".join(reader.read)
        unseen = numbers(quoted) - numbers(said) - numbers(" ".join(reader.typed))
        if "--say" in sys.argv:
            print(said)
        print(f"{name}: not shown: {', '.join(sorted(unseen)) or 'none'}")
