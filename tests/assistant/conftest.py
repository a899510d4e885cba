import pytest
from home import WHOLE_HOME
from home_assistant_intents import get_intents

import tongyin
from tongyin.defaults import DEMO_DATA


@pytest.fixture(scope="session")
def model(templated):
    return tongyin.load(templated)


@pytest.fixture(scope="session")
def house():
    return tongyin.load(get_intents("zh-CN"), hotwords=WHOLE_HOME)


@pytest.fixture(scope="session")
def phone():
    return tongyin.load(DEMO_DATA / "requests.yaml", hotwords=DEMO_DATA / "names.csv")
