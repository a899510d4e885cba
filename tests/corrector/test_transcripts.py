"""What a whole document, a word list and the options for speech add to the language model's edits."""

import pytest
from samples import write

import tongyin
from tongyin import TongyinError
from tongyin.corrector.document import Document, sections, with_error_rate
from tongyin.corrector.listed_edits import set_phrase_edits
from tongyin.corrector.tidying import tidying_edits
from tongyin.phonetics.word_paths import get_word_list
from tongyin.tasks.correct import correction_of


def document(text):
    return Document(text, get_word_list("cmn"))


def test_a_clean_document_needs_more_evidence_than_a_noisy_one():
    doubtful, sure = with_error_rate([0.75, 0.999], 10_000)
    assert doubtful < 0.3 and sure > 0.9
    assert with_error_rate([0.75, *[0.95] * 100], 10_000)[0] == with_error_rate([0.75], 20)[0] == 0.75


def test_only_uses_outside_the_passage_speak_for_a_word():
    passage = "先看掩码"
    assert document(f"{passage}\n这个掩码很长").cache_odds("掩码", passage) > 1
    assert document(f"{passage}\n这个句子很长").cache_odds("掩码", passage) == 0


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("我住在青岚镇。青岚镇很美。明天去青兰镇看看", [("兰", "岚")]),
        ("今天讲信息茧房。很多人困在信息检方里", [("检方", "茧房")]),
        ("他的权利很多。他的权利很少。国家的权力很大", []),
    ],
)
def test_a_rare_spelling_is_a_variant_of_the_documents_own(text, found):
    variants = document(text).variants()
    assert [(text[v.start : v.end], text[v.source :][: v.end - v.start]) for v in variants] == found


def test_sections_lose_no_text():
    texts = ["好" * 900] * 50
    parts = list(sections(texts, len))
    assert len(parts) == 3 and [text for part in parts for text in part] == texts


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("按图所记", "按图索骥"),
        ("希望大家再接再励", "希望大家再接再厉"),
        ("希望大家再接再勵", "希望大家再接再厲"),
        ("你为什幺不早说", "你为什么不早说"),
        ("那幺妹呢", "那幺妹呢"),
    ],
)
def test_set_phrases(written, meant):
    assert correction_of(written, set_phrase_edits(written)).corrected == meant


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
    lines = ["明天下午开会讨伦", "今天天汽很好", "今天天气很很好", "我去图馆", "开会讨论"] * 2
    cues = (f"{n}\n00:{n:02}:00,000 --> 00:{n:02}:02,000\n{line}\n\n" for n, line in enumerate(lines, 1))
    path = write(tmp_path / "talk.srt", "".join(cues))
    assert [tongyin.correct_file(path, path, model=corrector).edits for _ in range(2)] == [8, 0]
