import chronofit


def run(analysis, data, **settings):
    return chronofit.run(
        analysis, data, {"screening": "none", "resamples": 0} | settings, workers=1
    )


def own(result, column="estimate"):
    """The first participant's values, by parameter."""
    rows = result.estimates.query("scope == 'participant'")
    first = rows[rows["participant"] == rows["participant"].iloc[0]]
    return first.drop_duplicates("parameter").set_index("parameter")[column]


def curve(result):
    rows = result.estimates
    return rows["condition"].astype(float).to_numpy(), rows["estimate"].to_numpy()
