import pytest

import tongyin


@pytest.fixture(scope="session")
def model(templated):
    return tongyin.load(templated)
