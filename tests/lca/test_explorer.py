import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chronofit
from chronofit.analyses.lca.explorer import PRESETS, Exploration, preview
from chronofit.results import Section


def shown(topic, **values):
    return preview(None, Exploration(**values), Section(topic))


def numbers(section):
    return [float(text) for text in re.findall(r"\d+\.?\d*", section.findings[0].headline)]


def test_every_demonstration_has_sliders_figures_and_two_sentences():
    sections = chronofit.run("lca-explorer").sections
    assert [section.topic for section in sections] == list(PRESETS)
    for section in sections:
        assert section.sliders and section.figures
        assert len(re.findall(r"\.( |$)", section.findings[0].detail)) == 2


def test_a_head_start_gives_a_bias_that_falls_to_above_zero():
    start, steady, offset = (layer.y for layer in shown("Reward").figures[0].layers)
    assert (np.diff(start) <= 0).all() and start[-1] > 0.3
    assert steady[-1] > steady[0] and offset[-1] < 0.01


def test_correct_responses_to_the_go_cue_are_faster():
    correct, wrong, *_ = numbers(shown("Go cue"))
    assert correct < wrong - 30


def test_reports_have_two_modes_that_shift_with_the_evidence():
    modes = []
    for curve in shown("Report").figures[0].layers:
        sides = [curve.x < 0, curve.x > 0]
        modes.append([np.average(curve.x[side], weights=curve.y[side]) for side in sides])
        assert curve.y[np.abs(curve.x) < 1].max() < 0.05 * curve.y.max()
    assert (np.diff(modes, axis=0) > 0.1).all()


@pytest.mark.parametrize("topic", PRESETS)
@settings(max_examples=12)
@given(st.data())
def test_any_corner_of_the_sliders_can_be_drawn(topic, data):
    ends = {it.setting: (it.low, it.high, it.value) for it in shown(topic).sliders}
    section = shown(topic, **{name: data.draw(st.sampled_from(own)) for name, own in ends.items()})
    assert "nan" not in section.findings[0].headline.split()
    assert not any(np.isinf(layer.y).any() for figure in section.figures for layer in figure.layers)
