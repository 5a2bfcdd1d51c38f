"""Extensions of the release model that were tried. `selective_race ideas` fits them."""

from functools import partial

import numpy as np
import pandas as pd

from chronofit.core.errors import Refusal
from chronofit.designs.design import Design
from chronofit.designs.parameters import Parameter
from chronofit.inference.objective import Objective
from chronofit.inference.optimise import maximise
from chronofit.models.stopping.parameters import rate, time
from chronofit.models.stopping.selective import Release
from chronofit.tasks.stop_signal.study import DelaySettings
from chronofit.tasks.stop_signal.task import StopSignal

extra_time = partial(time, "extra", "Extra")


class Extended(Release):
    """One field of the process gains `extra` times a weight for each trial."""

    def __init__(self, field, weight, extra):
        self.field, self.weight = field, weight
        self.parameters = (*Release.parameters, extra)

    def processes(self, values, points):
        (process,) = super().processes(values, points)
        moved = getattr(process, self.field) + values["extra"] * self.weight(points)
        return [process._replace(**{self.field: moved})]


class TwoGoModes(Release):
    parameters = (
        *Release.parameters,
        rate("share", "Share", default=0.1, high=0.5),
        extra_time(low=-400, high=600),
    )

    def processes(self, values, points):
        (process,) = super().processes(values, points)
        second = process._replace(share=values["share"], go_mu=values["go_mu"] + values["extra"])
        return [process._replace(share=1 - values["share"]), second]

    def starts(self, data):
        return [start | {"extra": ms} for start in super().starts(data) for ms in (-100, 150)]


IDEAS = {
    "a freer shape of go times": TwoGoModes(),
    "wrong releases at their own time": Extended(
        "release_mu", lambda at: at.stop, extra_time(low=-500, high=500)
    ),
    "a hold as well as a release": Extended(
        "hold", lambda _: 1, extra_time(attainable=(0,), default=30)
    ),
    "ignore signals halt at their own time": Extended(
        "latency", lambda at: at.ignore, extra_time(low=-300, high=300)
    ),
    "the time to halt changes with the delay": Extended(
        "latency",
        lambda at: at.delay_ms - at.usual_delay_ms,
        Parameter("extra", "Extra", "", -1, 1, 0.4, (-1, 1)),
    ),
}


def _aics(model, trials):
    task = StopSignal(
        trials, model, {it.name: Design() for it in model.parameters}, DelaySettings()
    )
    for rows in trials.people.values():
        try:
            likelihood = task.likelihood(rows)
            yield 2 * (likelihood.layout.k - maximise(Objective(likelihood)).loglik)
        except Refusal:
            yield np.nan


def gains(trials):
    """[participant, idea]: the AIC, less that of the release model."""
    table = pd.DataFrame({name: [*_aics(model, trials)] for name, model in IDEAS.items()})
    return table.sub([*_aics(Release(), trials)], axis=0)
