"""The simulator's step error, against plain Euler steps extrapolated to none.

python -m tests.benchmarks.lca_steps
"""

import numba
import numpy as np

import chronofit
from chronofit.models.lca.stepping import rates, states

STEPS = np.array([0.004, 0.001, 0.00025])


@numba.njit
def euler(inputs, leak, inhibition, threshold, longest, step, trials, random):
    """Each trial's time, winner and winning activation."""
    found = np.zeros((trials, 3))
    for trial in range(trials):
        x, taken, top = np.zeros(len(inputs)), 0, 0.0
        while top < threshold and taken < longest / step:
            total, top = x.sum(), 0.0
            for i in range(len(x)):
                drift = inputs[i] - leak * x[i] - inhibition * (total - x[i])
                x[i] = max(x[i] + drift * step + step**0.5 * random.standard_normal(), 0.0)
                top = max(top, x[i])
            taken += 1
        found[trial] = taken * step, float(x.argmax()), top
    return found


def report(title, measure, own):
    found = np.array([measure(step) for step in STEPS])
    limit = np.polyfit(np.sqrt(STEPS), found, 1)[1]
    print(title)
    for name, values in (*zip(STEPS, found, strict=True), ("limit", limit), ("default", own)):
        print(f"  {name}: {np.round(values, 4)}")


if __name__ == "__main__":
    random = np.random.default_rng(1)

    def free(step):
        time, winner, _ = euler(np.array([2.0, 1, 1]), 0.5, 0.5, 2.0, 60.0, step, 400_000, random).T
        return time.mean() + 0.3, (winner == 0).mean()

    data = chronofit.simulate("lca", trials=1_000_000)
    report("Mean RT, P(first)", free, [data["rt_ms"].mean() / 1000, data["correct"].mean()])

    def held(step):
        _, winner, top = euler(np.array([10.5, 9.5]), 2.0, 6.0, np.inf, 2.0, step, 40_000, random).T
        return top[winner == 0].mean(), top[winner == 1].mean()

    drive = np.array([[10.5], [9.5]])
    *_, x = states(np.zeros((2, 100_000)), lambda _: drive, rates(2, 6, 1, 0.01), 200, random)
    report(
        "The winner if correct, wrong", held, [x[0, x[0] > x[1]].mean(), x[1, x[1] > x[0]].mean()]
    )
