import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def real(shared):
    """The data sets as the reference values read them: magnitudes are shares of the largest."""
    folder = shared / "data/evidence"
    given = pd.read_csv(folder / "maniscalco.csv")
    signed = (2 * given["Stimulus"] - 1) * given["Contrast"] / given["Contrast"].max()
    tables = {"maniscalco": (given["Subj_idx"], signed, given["Response"], given["Confidence"])}
    given = pd.read_csv(folder / "shekhar.csv")
    tables["shekhar"] = given["subject"], given["stimuli"], given["choices"], given["confidence"]
    given = pd.read_csv(folder / "stine.csv")
    tables["stine"] = given["subject"], given["coherence"], np.abs(given["choice"])
    roles = "participant", "stimulus", "response", "confidence"
    return {name: pd.DataFrame(dict(zip(roles, it, strict=False))) for name, it in tables.items()}


@pytest.fixture(scope="session")
def reference(shared):
    return lambda name: pd.read_csv(shared / f"reference/evidence/{name}.csv")
