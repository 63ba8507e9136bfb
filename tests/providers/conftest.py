import pytest

from tests.fakes.anthropic import FakeAnthropic


@pytest.fixture
def fake():
    with FakeAnthropic() as server:
        yield server
