import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import FILLER, write

import tongyin
from tongyin import TongyinError
from tongyin.inference.loading import load_parts
from tongyin.io.synonyms import read_synonyms
from tongyin.nn.architectures import SHARING_POSITIONS, read_config
from tongyin.nn.tokens import Tokenizer
from tongyin.nn.windows import Choices, Markers, split_words
from tongyin.storage.folders import marker_kind
from tongyin.tasks.examples import Example


@pytest.fixture(scope="module")
def tokenizer(vocabulary):
    return Tokenizer([*vocabulary, "飲", "權"])


def words_of(text, tokenizer, language="cmn"):
    tokens = tokenizer.tokenize(text)
    lengths = split_words(tokens.ids, tokenizer, language).lengths
    return [
        text[tokens.starts[end - n] : tokens.ends[end - 1]] for n, end in zip(lengths, lengths.cumsum(), strict=True)
    ]


@pytest.mark.parametrize("language", ["cmn", "yue"])
def test_english_words_are_not_glued(tokenizer, language):
    assert words_of("我想飲iced lemon tea", tokenizer, language)[-3:] == ["iced", "lemon", "tea"]


def test_traditional_text_has_the_same_words(tokenizer):
    assert words_of("我的權利", tokenizer) == ["我", "的", "權利"]


@given(
    st.lists(st.sampled_from([*"我的天气参观博物馆飲嚿 a1，😀\n", "[unused1]"])).map("".join),
    st.sampled_from(["cmn", "yue"]),
)
def test_markers_come_out_again_exactly(tokenizer, text, language):
    markers = Markers(tokenizer, language, "plain")
    ids = tokenizer.tokenize(text).ids
    marked = markers.insert_choices(Choices.certain(ids)).ids[:, 0]
    assert np.array_equal(marked[~markers.is_marker(marked)], ids)
    assert markers.is_marker(marked).sum() == len(words_of(text, tokenizer, language))


def test_words_are_found_in_the_likeliest_spelling(tokenizer):
    ids = np.column_stack([tokenizer.tokenize(text).ids for text in ("博无馆", "博物馆")])
    markers = Markers(tokenizer, "cmn", "plain")
    marked = markers.insert_choices(Choices(ids, np.array([[0.2, 0.8]] * 3, dtype=np.float32)))
    assert markers.is_marker(marked.ids[:, 0]).tolist() == [False, False, False, True]


def test_offsets_never_show_markers_even_across_windows(train_tiny, tagged):
    folder = train_tiny(tagged, dev=tagged, markers=True, plain=True)
    texts = [FILLER[:at] + "深圳" + FILLER[:35] for at in range(0, 70, 7)]
    results = tongyin.load(folder).predict(texts)
    assert [[(e.start, e.text) for e in r.entities] for r in results] == [[(at, "深圳")] for at in range(0, 70, 7)]


def test_markers_can_be_turned_off_and_on(train_tiny, intents, plain_classifier, command):
    marked = train_tiny(intents, markers=True, plain=True, epochs=2)

    def answer(folder, *flags):
        return command("predict", folder, "明天会下雨吗", "--json", *flags)[1]

    assert answer(marked) == answer(marked, "--markers") != answer(marked, "--no-markers")
    assert answer(plain_classifier) == answer(plain_classifier, "--no-markers") != answer(plain_classifier, "--markers")


@pytest.mark.usefixtures("fp32")
def test_markers_on_a_base_that_never_saw_them_leave_the_characters_their_positions(train_tiny, intents, tmp_path):
    folder = train_tiny(intents, markers=True, plain=True, epochs=1)
    texts = ["我去博物馆", "明天会下雨吗"]
    labeller = load_parts(folder, backend="torch")[1]
    asked = []
    table = labeller.backend.network.bert.embeddings.position_embeddings
    table.register_forward_hook(lambda _, inputs, __: asked.extend(inputs[0].tolist()))
    list(labeller.predict([Example(texts[0])] * 2))
    assert asked == [0, 1, 1, 2, 2, 3, 4, 5, 5, 6] * 2
    tongyin.export(folder, tmp_path / "onnx")
    original = tongyin.load(folder, backend="torch")
    exported = tongyin.load(tmp_path / "onnx")
    for wanted, found in zip(original.predict(texts), exported.predict(texts), strict=True):
        assert found.scores == pytest.approx(wanted.scores, abs=1e-5)


@pytest.mark.parametrize("positions", ["own", "shared"])
def test_fine_tuning_places_markers_as_pretraining_did(base, corpus, train_tiny, intents, tmp_path, positions):
    recipe = write(tmp_path / "marked.toml", f'markers = {{kind = "plain", positions = "{positions}"}}')
    marked = tongyin.pretrain(corpus, tmp_path / "base", recipe=recipe, base=base, steps=1).path
    config = read_config(train_tiny(intents, base=marked, plain=True, epochs=1))
    assert bool(config[SHARING_POSITIONS]) == (positions == "shared")


def test_cilin_gives_only_its_synonyms(tmp_path):
    path = write(tmp_path / "a.txt", "Aa01A01= 人士 人物 人\r\nAa01A02# 老师 学生\r\nAa01A03@ 孤单\r\n", "gbk")
    synonyms = read_synonyms(path, "gbk")
    assert [list(synonyms(word)) for word in ("人士", "人", "老师")] == [["人物"], [], []]
    with pytest.raises(TongyinError, match="--synonyms-encoding"):
        read_synonyms(path)


@pytest.mark.parametrize("header", ["", "6 2\n"])
def test_word_vectors_give_the_nearest_by_cosine(tmp_path, header):
    rows = "高兴 1 0\n开心 9 1\n愉快 0.5 0.4\n难过 -1 0.1\n乐 1 0\nglad 1 0\n"
    assert read_synonyms(write(tmp_path / "a.vec", header + rows))("高兴") == ["开心", "愉快"]


@pytest.mark.parametrize(("content", "message"), [("高兴 1 0\n开心 1\n", "line 2"), ("one\ntwo\n", "no synonyms")])
def test_a_bad_synonym_file_is_refused(tmp_path, content, message):
    with pytest.raises(TongyinError, match=message):
        read_synonyms(write(tmp_path / "a.txt", content))


def test_a_base_that_others_pretrained_with_markers_can_keep_its_positions(train_tiny, intents, tmp_path):
    def sharing(**options):
        model = train_tiny(intents, plain=True, epochs=1, **options)
        assert marker_kind(model, None) == "plain"
        return read_config(model)[SHARING_POSITIONS]

    assert sharing(markers=True)
    assert not sharing(marker_positions="own")
    with pytest.raises(TongyinError, match="cannot go with --no-markers"):
        sharing(markers=False, marker_positions="own")
