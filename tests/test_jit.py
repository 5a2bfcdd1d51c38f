import os
import subprocess
import sys
from pathlib import Path

SCRIPT = """
import chronofit

for analysis, model, settings in [
    ("diffusion", "diffusion", {}),
    ("stopping", "mms", {"resamples": 20}),
    ("stop-race", "stop-race", {}),
    ("lca", "lca", {"effort": 0.1, "leak": 1, "inhibition": 1}),
    ("lca-time", "lca-time", {}),
]:
    result = chronofit.run(analysis, chronofit.simulate(model, trials=420), settings)
    print(result.estimates["estimate"].tolist(), result.fits["loglik"].tolist())
"""


def test_the_run_that_compiles_gives_the_digits_of_later_runs(tmp_path):
    """It needs an empty cache. If NUMBA_CACHE_DIR names one, that is left filled for others."""
    named = Path(os.environ.get("NUMBA_CACHE_DIR", tmp_path))
    cache = tmp_path if named.exists() else named
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    first, later = (
        subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True)
        for _ in range(2)
    )
    assert first.splitlines() == later.splitlines() and len(first.splitlines()) == 5
    assert any(cache.rglob("*.nbc"))
