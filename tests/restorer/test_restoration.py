import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import INTENTS

from tongyin.names.index import Hotwords
from tongyin.phonetics.confusions import Confusions
from tongyin.restorer.lattice import path_sums
from tongyin.restorer.lexicon import NgramCounts
from tongyin.restorer.restorer import Restorer, RestorerFitter

OWN = ["打开岚汐模式"] * 5


@pytest.fixture(scope="module")
def fitter():
    own_counts = NgramCounts.count([*OWN, *(text for text, _ in INTENTS)] * 20)
    return RestorerFitter("cmn", own_counts, Confusions({"醒": {"星": 1, "桌": 5}}))


@pytest.fixture(scope="module")
def restorer(fitter):
    return fitter.restorer()


def restored(restorer, *texts):
    return [restoration.text for restoration in restorer.restore(texts)]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("今天天汽怎么样", "今天天气怎么样"),
        ("🎉 USB 拨放音乐！", "🎉 USB 播放音乐！"),
        ("設置鬧終", "設置鬧鐘"),
        ("提桌我开会", "提醒我开会"),  # no homophone, but on the user's list
    ],
)
def test_errors_are_restored(restorer, written, meant):
    assert restored(restorer, written) == [meant]


def test_clean_text_is_left_alone(restorer):
    texts = ["", "  ", "她说“再等等……”——然后走了", "我們明天去圖書館", "张倩和赵晖在公司", "🎉𠮶间铺喺旺角"]
    assert restored(restorer, *texts) == texts


def test_held_out_text_is_unknown(fitter, restorer):
    assert restored(restorer, "打开蓝西模式") == OWN[:1]
    assert restored(fitter.restorer(without=NgramCounts.count(OWN * 20)), "打开蓝西模式") != OWN[:1]


def test_a_corpus_teaches_phrases_and_does_not_drown_the_tasks_own_text():
    corpus = NgramCounts.count(["蓝西模式", "翠湖新苑"] * 5 + [text for text, _ in INTENTS] * 2000)
    own = NgramCounts.count(OWN * 20)
    assert restored(RestorerFitter("cmn", own).restorer(), "脆胡新苑") != ["翠湖新苑"]
    with_corpus = RestorerFitter("cmn", own, corpus=corpus).restorer()
    assert restored(with_corpus, "脆胡新苑", "兰汐模式") == ["翠湖新苑", "岚汐模式"]


def test_cantonese_words_are_known_without_any_text_of_the_users():
    restorer = RestorerFitter("yue", NgramCounts()).restorer()
    clean = ["佢哋聽日唔使返學", "呢間鋪啲嘢好好食", "我哋喺度等紧你 OK"]
    assert restored(restorer, *clean) == clean
    assert restored(restorer, "拒哋聽日唔使返學") == clean[:1]


@given(st.lists(st.text("今天汽怎么羊拨放音月張鬧 a\n🎉", max_size=20), min_size=1, max_size=4))
def test_a_text_keeps_its_length_and_does_not_depend_on_its_neighbours(restorer, texts):
    for text, together in zip(texts, restorer.restore(texts), strict=True):
        (alone,) = restorer.restore([text])
        assert len(together.text) == len(text)
        assert together.text == alone.text
        assert (together.probabilities.sum(axis=1) < 1.001).all()


def test_path_sums_equal_the_sum_over_all_segmentations():
    weights = np.random.default_rng(0).random((4, 2, 1))
    forward, backward = path_sums(np.log(weights), np.array([False, False, False, True]))
    (a, ab), (b, bc), (c, _) = weights[:3, :, 0]
    assert np.exp([forward[3, 0], backward[0, 0]]) == pytest.approx(a * b * c + ab * c + a * bc)


def test_a_saved_restorer_works_without_torch(restorer, tmp_path):
    restorer.save(tmp_path)
    assert restored(Restorer.load(tmp_path), "今天天汽怎么样") == ["今天天气怎么样"]
    program = (
        "import sys, pathlib; from tongyin.restorer.restorer import Restorer;"
        "Restorer.load(pathlib.Path(sys.argv[1])).restore(['天汽']); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program, tmp_path]).returncode == 0


def test_each_text_is_restored_by_its_own_hot_words(restorer):
    text = "去锐井豪亭看天汽"
    listed, unlisted = restorer.restore([text, text], [Hotwords(["瑞景豪庭"]), None])
    assert listed.text[:5] == "去瑞景豪庭" != unlisted.text[:5]


def test_traditional_text_is_restored_in_the_users_own_spelling(tmp_path):
    RestorerFitter("yue", NgramCounts.count(["我哋都係學生", "佢哋都係老師"] * 20)).restorer().save(tmp_path)
    (restored,) = Restorer.load(tmp_path).restore(["我哋都係學生，佢哋都閪老師"])
    assert restored.text.endswith("佢哋都係老師")
    assert chr(restored.alternatives[10, 0]) == "係"
