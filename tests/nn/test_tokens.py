import json
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tongyin.nn.tokens import Tokenizer
from tongyin.nn.windows import Choices, Windower


@pytest.fixture(scope="module")
def tokenizer(vocabulary):
    return Tokenizer(vocabulary)


def pieces(tokenizer, text):
    tokens = tokenizer.tokenize(text)
    return [text[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)]


def test_upper_case_latin_is_known_and_keeps_its_case(tokenizer):
    ids = tokenizer.tokenize("用USB线连接GPS").ids
    assert tokenizer.unknown_id not in ids
    assert ids[1] != ids[-1]
    assert pieces(tokenizer, "用USB线连接GPS") == ["用", "USB", "线", "连", "接", "GPS"]


def test_curly_quotes_ellipsis_and_dash_are_known(tokenizer):
    text = "她说“再等等……”——然后走了"
    assert tokenizer.unknown_id not in tokenizer.tokenize(text).ids
    assert "".join(pieces(tokenizer, text)) == text


def test_offsets_count_spaces_and_code_points(tokenizer):
    assert tokenizer.tokenize("明天 下午 开会讨伦").starts[-1] == 9
    assert tokenizer.tokenize("🎉𠮶间铺喺旺角").starts.tolist() == list(range(7))


def test_typed_special_tokens_are_text(tokenizer):
    ids = set(tokenizer.tokenize("模板里写了[SEP]和[MASK]").ids)
    assert not ids & {tokenizer.sep_id, tokenizer.mask_id, tokenizer.unknown_id}


def test_a_line_separator_in_the_vocabulary_moves_no_id(tokenizer, vocabulary, tmp_path):
    tokenizer.save(tmp_path)
    assert "\u2028" in vocabulary
    assert Tokenizer.load(tmp_path).vocabulary == vocabulary


@settings(max_examples=200)
@given(st.text(st.characters(codec="utf-8") | st.sampled_from("ab1 İßﬁ㍿天气#")), st.booleans())
def test_tokens_are_ordered_slices_of_the_text(vocabulary, text, spell_out):
    tokens = Tokenizer(vocabulary, spell_out).tokenize(text)
    edges = np.column_stack([tokens.starts, tokens.ends]).ravel().tolist()
    assert [0, *edges, len(text)] == sorted([0, *edges, len(text)])
    assert (tokens.starts < tokens.ends).all()


@pytest.mark.parametrize("length", [0, 1, 30, 31, 53, 500])
def test_windows_read_every_token_once(length):
    windows = Windower(32, -1, -2).for_tokens(Choices.certain(np.arange(length)))
    assert max(map(len, windows)) <= 32
    assert [token for window in windows for token in window.choices.ids[window.read, 0]] == list(range(length))


@pytest.mark.parametrize("lengths", [(3, 4), (100, 4), (4, 100), (100, 70), (0, 0)])
def test_no_part_of_a_long_pair_is_cut(lengths):
    left = np.arange(lengths[0])
    right = 1000 + np.arange(lengths[1])
    windows = Windower(32, -1, -2).for_text(Choices.certain(left), Choices.certain(right))
    assert max(map(len, windows)) <= 32
    assert {token for window in windows for token in window.choices.ids[:, 0]} == {-1, -2, *left, *right}


@pytest.mark.parametrize("unseen", "\u200b\ufeff\u00ad\u2060\ue000\uf8ff\U000f0000\u3164\u2800\u20e3")
def test_private_and_invisible_characters_have_no_token(tokenizer, unseen):
    assert pieces(tokenizer, f"{unseen}北京{unseen}usb{unseen}") == ["北", "京", "usb"]


def test_added_tokens_are_used_and_saved(vocabulary, tmp_path):
    Tokenizer(vocabulary).save(tmp_path)
    added = {token: index for index, token in enumerate(["嚿", "深圳湾", "wifi", "攰"], len(vocabulary))}
    (tmp_path / "added_tokens.json").write_text(json.dumps(added))
    (tmp_path / "config.json").write_text(json.dumps({"vocab_size": len(vocabulary) + 3}))  # 攰 was given no row
    again = tmp_path / "again"
    again.mkdir()
    Tokenizer.load(tmp_path).save(again)
    for tokenizer in (Tokenizer.load(tmp_path), pickle.loads(pickle.dumps(Tokenizer.load(again)))):
        assert tokenizer.tokenize("嚿深圳湾WiFi攰").ids.tolist() == [*list(added.values())[:3], tokenizer.unknown_id]
        assert pieces(tokenizer, "awifi") == list("awifi")
        assert pieces(tokenizer.spelling_out(), "深圳湾") == list("深圳湾")
