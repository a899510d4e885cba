from collections import Counter
from zlib import crc32

from tongyin.phonetics.syllable_classifier import count_features


def test_features_have_the_hashes_that_saved_models_hold():
    exact = ["0 ^", "0 ba", "0 ba", "0 7", "0 $", "0 ^ ba", "0 ba ba", "0 ba 7", "0 7 $"]
    blurred = ["1 ^", "1 ba", "1 ba", "1 0", "1 $", "1 ^ ba", "1 ba ba", "1 ba 0", "1 0 $"]

    assert count_features("八 爸7", "cmn") == Counter(crc32(feature.encode()) for feature in exact + blurred)
