import pytest

import chronofit

HOSTILE = '=1+1<b>&"x" $a_b$ é'


@pytest.fixture(scope="session")
def hostile():
    """A name that a spreadsheet, a browser and matplotlib would each take for their own markup."""
    return HOSTILE


@pytest.fixture(scope="session")
def result():
    trials = chronofit.simulate("mms", participants=3, trials=400)
    trials["participant"] = trials["participant"].replace({"sim01": HOSTILE})
    trials.loc[5, "rt_ms"] = 10.0
    return chronofit.run("ssrt", trials, resamples=50, seed=7)
