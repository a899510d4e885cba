import pytest

import tongyin


@pytest.fixture(scope="session")
def models(int8_classifier, tagger, corrector):
    return {
        "intents": tongyin.load(int8_classifier),
        "names": tongyin.load(tagger),
        "spelling": tongyin.load(corrector),
    }
