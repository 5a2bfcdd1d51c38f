"""Takes the manual's pictures of the example. Run it on a display of at least 1366x768.

python -m tests.benchmarks.screenshot
"""

from PIL import Image

from chronofit_resources import FOLDER
from tests.benchmarks.window import Driver


def photograph(driver, widget, name):
    """In 256 colours, which makes the file a third of the size."""
    driver.wait(1)
    path = FOLDER / "manual" / name
    widget.grab().save(str(path))
    Image.open(path).convert("RGB").quantize(dither=Image.Dither.NONE).save(path, optimize=True)


if __name__ == "__main__":
    with Driver() as driver:
        window = driver.window
        window.welcome.example.click()
        driver.until(window.settings_panel.run.isEnabled)
        photograph(driver, window.screening, "screening.png")
        driver.show(driver.run("stopping"), "Summary")
        photograph(driver, window, "window.png")
