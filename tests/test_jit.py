import os
import subprocess
import sys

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
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, later = (
        subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True)
        for _ in range(2)
    )
    assert first.splitlines() == later.splitlines() and len(first.splitlines()) == 5
    assert any(tmp_path.rglob("*.nbc"))
