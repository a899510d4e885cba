"""What a whole document, a word list and the options for speech add to the language model's edits."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from samples import write

import tongyin
from tongyin import TongyinError
from tongyin.corrector.document import Document, sections
from tongyin.corrector.generation import without_halves
from tongyin.corrector.loading import corrector_parts
from tongyin.corrector.passages import KINDS, Candidate
from tongyin.corrector.ranking import Reading
from tongyin.corrector.ranking_features import add_error_rate_features
from tongyin.corrector.stand_ins import stand_in_edits
from tongyin.corrector.tidying import tidying_edits
from tongyin.corrector.word_lookup import idiom_spellings
from tongyin.phonetics.word_paths import get_word_list
from tongyin.tasks.correct import correction_of


def document(text, is_one_text=True):
    return Document([text], get_word_list("cmn"), is_one_text)


def test_only_a_long_document_full_of_errors_counts_as_noisy():
    def density(characters, errors):
        whole = document("好" * characters)
        whole.note_errors(errors)
        return whole.density

    assert density(20, 2) == density(15_000, 10) == density(15_000, 0) == 0
    assert 0 < density(15_000, 300) < density(15_000, 600)


def test_right_text_casts_doubt_on_a_swap_of_words_and_none_on_a_plain_typo():
    def cleanness(characters, breaks_word, hidden_written=-3):
        whole = document("好" * characters)
        whole.note_errors(1)
        features = {"makes_word": True, "breaks_word": breaks_word, "hidden_written": hidden_written}
        add_error_rate_features(Candidate(SimpleNamespace(document=whole), "wrong", 0, 1, "气", features))
        return features["cleanness"]

    assert cleanness(15_000, breaks_word=True) > cleanness(15_000, breaks_word=True, hidden_written=-12) == 0
    assert cleanness(15_000, breaks_word=False) == cleanness(20, breaks_word=True) == 0


def test_only_other_uses_speak_for_a_spelling(base):
    corrector = corrector_parts(base, threshold=0)[1]

    def uses(whole):
        (passages,) = corrector.passages(["天汽"], documents=[document(whole)])
        weights = replace(corrector.config.weights, worth_rereading=dict.fromkeys(KINDS, 1e-30))
        reading = Reading(list(passages), corrector.generator, weights)
        (features,) = (each.features for each in reading.shortlist(reading.candidates()) if each.meant == "气")
        return features["written_uses_2"] > 0, features["meant_uses_2"] > 0

    assert [uses(whole) for whole in ("天汽", "天汽，天汽", "天气，天汽")] == [(0, 0), (1, 0), (0, 1)]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("我住在青岚镇。青岚镇很美。明天去青兰镇看看", {("兰", "岚")}),
        ("今天讲信息茧房。很多人困在信息检方里", {("检方", "茧房"), ("检", "茧"), ("茧房", "检方"), ("茧", "检")}),
        ("他的权利很多。他的权利也少。国家的权力最大", set()),
    ],
)
def test_the_document_proposes_its_other_spellings_of_a_term(text, found):
    assert {(text[start:end], meant) for start, end, meant in document(text).other_spellings(text)} == found
    assert not list(document(text, is_one_text=False).other_spellings(text))


def test_a_listed_spelling_is_taken_whole_or_not_at_all():
    whole = Candidate(None, "wrong", 1, 3, "讨论", {"document_spelling": 1})
    half, beside = (SimpleNamespace(passage=None, start=at, written="套") for at in (1, 3))
    assert without_halves([half, beside], [whole]) == [beside]
    assert without_halves([half, beside], [replace(whole, features={})]) == [half, beside]


def test_sections_lose_no_text():
    texts = ["好" * 900] * 50
    parts = list(sections(texts, len))
    assert len(parts) == 3 and [text for part in parts for text in part] == texts


@pytest.mark.parametrize(
    ("text", "spellings"),
    [("按图所记", [(2, 4, "索骥")]), ("希望大家再接再励", [(7, 8, "厉")]), ("希望大家再接再厉", [])],
)
def test_an_idiom_is_proposed_for_what_sounds_like_it(text, spellings):
    assert list(idiom_spellings(text)) == spellings


@pytest.mark.parametrize(("written", "meant"), [("你为什幺不早说", "你为什么不早说"), ("那幺妹呢", "那幺妹呢")])
def test_whispers_stand_in(written, meant):
    assert correction_of(written, stand_in_edits(written, "cmn")).corrected == meant


@pytest.mark.parametrize(
    ("said", "tidy"),
    [
        ("那个那个他们他们昨天已经已经走了", "那个他们昨天已经走了"),
        ("嗯，我我们明天去", "我们明天去"),
        *((text, text) for text in ("我们研究研究", "你看看", "嗯", "他现在在家", "一个一个来")),
    ],
)
def test_tidying(said, tidy):
    assert correction_of(said, tidying_edits(said, "cmn")).corrected == tidy


def test_tidying_and_conversion_are_edits_into_the_callers_text(corrector):
    text = "嗯，明天下午開會讨伦"
    (result,) = tongyin.correct(text, model=corrector, tidy=True, script="traditional")
    assert result.corrected == "明天下午開會討論"
    assert correction_of(text, result.edits).corrected == result.corrected
    assert all(text[edit.start : edit.end] == edit.original for edit in result.edits)


def test_a_kept_term_keeps_its_script(corrector):
    (result,) = tongyin.correct("明天下午開會討論", model=corrector, script="simplified", keep=["開會"])
    assert result.corrected == "明天下午開會讨论"


def test_options_that_cannot_be_met_are_refused(corrector):
    with pytest.raises(TongyinError, match="keep-length"):
        tongyin.correct("好", model=corrector, tidy=True, keep_length=True)
    with pytest.raises(TongyinError, match="simplified"):
        tongyin.correct("好", model=corrector, script="pinyin")


def test_a_second_run_changes_nothing(corrector, tmp_path):
    lines = ["明天下午开会讨伦", "今天天汽很好", "今天天气很很好", "我去图馆", "开会讨论"]
    cues = (f"{n}\n00:{n:02}:00,000 --> 00:{n:02}:02,000\n{line}\n\n" for n, line in enumerate(lines, 1))
    path = write(tmp_path / "talk.srt", "".join(cues))
    assert [tongyin.correct_file(path, path, model=corrector).edits for _ in range(2)] == [4, 0]
