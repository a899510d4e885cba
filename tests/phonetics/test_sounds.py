from typing import get_args

import pytest
from pypinyin.constants import PINYIN_DICT
from pypinyin.contrib.tone_convert import to_normal

from tongyin.nn.networks import MASKED_SOUND, NO_SOUND, sound_ids
from tongyin.phonetics.homophones import get_homophones
from tongyin.phonetics.languages import Representation, get_language, toneless
from tongyin.text.script import is_han


def syllables(text, language="cmn"):
    return [toneless(syllable) for syllable in get_language(language).readings(text)]


def test_listed_readings_are_those_of_pypinyin():
    for code, listed in PINYIN_DICT.items():
        if is_han(chr(code)):
            expected = dict.fromkeys(map(to_normal, listed.split(",")))
            assert get_language("cmn").listed_readings(chr(code)) == list(expected)


def test_every_character_has_a_slot():
    assert syllables("买3kg米！！") == ["mai", "", "", "", "mi", "", ""]
    assert len(syllables("🎉𠮶间铺喺旺角")) == len(syllables("🎉𠮶间铺喺旺角", "yue")) == 7


def test_archaic_readings_give_no_homophones():
    assert set(get_language("cmn").everyday_readings("能")) == {"neng"}
    assert not {"台", "熊"} & set(get_homophones("cmn").exact("能"))


@pytest.mark.parametrize(("character", "language"), [("嗯", "cmn"), ("唔", "yue")])
def test_a_syllabic_nasal_has_a_reading_and_a_final(character, language):
    sounds = get_language(language)
    assert sounds.split(sounds.main_reading(character))[1]
    assert syllables(character, language)[0]


def test_both_scripts_read_alike():
    assert syllables("睡覺") == syllables("睡觉") == ["shui", "jiao"]
    assert syllables("佢哋听日返学", "yue") == syllables("佢哋聽日返學", "yue")
    assert syllables("佢哋听日返学", "yue") == ["keoi", "dei", "ting", "jat", "faan", "hok"]


@pytest.mark.parametrize(("one", "other"), ["四十", "牛刘", "陈程"])
def test_near_sounds_are_apart_from_exact_ones(one, other):
    assert other in get_homophones("cmn").near(one)
    assert other not in get_homophones("cmn").exact(one)


def test_words_have_homophones():
    assert "权力" in get_homophones("cmn").words("权利")


@pytest.mark.parametrize(("one", "other"), ["你李", "牛歐", "國角", "陳層", "八百", "唔五"])
def test_near_sounds_follow_cantonese_habits(one, other):
    sounds = get_language("yue")
    assert sounds.main_reading(other) in sounds.near(sounds.main_reading(one))


def test_a_cantonese_character_may_have_several_everyday_readings():
    assert {"hang", "hong"} <= set(get_language("yue").everyday_readings("行"))


@pytest.mark.parametrize("representation", get_args(Representation))
@pytest.mark.parametrize(("character", "language"), [("嗯", "cmn"), ("唔", "yue")])
def test_a_syllabic_nasal_has_an_id_in_every_representation(character, language, representation):
    nasal, comma = sound_ids([character, "，"], 2, get_language(language), representation)
    assert (nasal > MASKED_SOUND).all()
    assert (comma == NO_SOUND).all()


def test_a_character_alone_is_read_as_pypinyin_reads_it():
    mandarin = get_language("cmn")
    characters = ["的", "嗯", "绿", "發", "a", "。", *map(chr, range(0x4E00, 0x9FFF, 37))]
    assert list(map(mandarin.reading_alone, characters)) == [mandarin.readings(each)[0] for each in characters]
