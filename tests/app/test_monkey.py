import pytest

from chronofit_app.engine_loader import EngineLoader
from tests.app.monkey import Monkey


@pytest.fixture
def monkey(qapp, tmp_path, monkeypatch):
    monkeypatch.setattr(EngineLoader, "_warm", lambda *_: None)
    with Monkey(1, tmp_path) as made:
        yield made


def test_200_jobs_survive_meddling_with_the_queue_the_data_and_the_project(monkey):
    monkey.storm(200)
    assert len(monkey.work()[2]) > 5


def test_random_clicks_break_nothing_and_lose_nothing(monkey):
    monkey.click(150)
    monkey.close_and_restore()
