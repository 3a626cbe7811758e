import pytest
from device.mock_collector import mock_collector


@pytest.fixture
def mock():
    with mock_collector() as server:
        yield server
