import pytest
from bundle.bundling import EXAMPLES
from collector.running import running
from device.mock_collector import mock_collector


@pytest.fixture
def mock():
    with mock_collector() as server:
        yield server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One real collector for both example apps."""
    surveys = EXAMPLES.glob("telemetry-*/survey.toml")
    folder = tmp_path_factory.mktemp("collector")
    with running(folder, *surveys, options=["--min-respondents", "1"]) as collector:
        yield collector
