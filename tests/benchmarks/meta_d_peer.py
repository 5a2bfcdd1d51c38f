"""metadpy's side of `tests.benchmarks.meta_d`: a fit to each table of counts on standard input."""

import json
import sys
import time
import warnings

import numpy as np
from metadpy.mle import fit_metad

warnings.simplefilter("ignore")
tables = np.array(json.load(sys.stdin))
ratings = tables.shape[2] // 2
fit_metad(*tables[0], ratings)  # It compiles on first use.
began = time.process_time()
fits = [fit_metad(*table, ratings) for table in tables]
answer = {name: [float(fit[name]) for fit in fits] for name in ("dprime", "meta_d", "m_ratio")}
print(json.dumps(answer | {"seconds": time.process_time() - began}))
