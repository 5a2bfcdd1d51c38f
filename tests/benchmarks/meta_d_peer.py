"""metadpy's side of `tests.benchmarks.meta_d`: a fit to each table of counts on standard input."""

import json
import sys
import time
import warnings

import numpy as np
from metadpy.mle import fit_metad

NAMES = "dprime", "meta_d", "m_ratio"


def fit(table):
    try:
        return fit_metad(*table, len(table[0]) // 2)
    except ZeroDivisionError:
        return dict.fromkeys(NAMES, np.nan)


warnings.simplefilter("ignore")
tables = np.array(json.load(sys.stdin))
fit(tables[0])  # It compiles on first use.
began = time.process_time()
fits = [fit(table) for table in tables]
answer = {name: [float(one[name]) for one in fits] for name in NAMES}
print(json.dumps(answer | {"seconds": time.process_time() - began}))
