"""Lists whose fields are parted by bars, as CapsWriter's are."""

import pytest
from samples import write

from tongyin import Hotwords, TongyinError


def entry(name, *aliases, **context):
    return {"name": name, "aliases": list(aliases), "write": "name", **context}


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("Claude | cloud ~~~ weather", [entry("Claude", "cloud", unless_near="weather")]),
        ("Claude|cloud|克劳德~~~weather | 天气", [entry("Claude", "cloud", "克劳德", unless_near="weather|天气")]),
        ("句子~~~橘子", [{"name": "句子", "write": "name", "unless_near": "橘子"}]),
        ("撒贝宁|撒背宁", [entry("撒贝宁", "撒背宁")]),
        ("撒贝宁｜撒背宁\n北京大学|燕园", [entry("撒贝宁", "撒背宁"), entry("北京大学", "燕园")]),
        ("北京大学 | 燕园\n康辉|", [entry("北京大学", "燕园"), "康辉"]),
        ("iPhone 15 | 爱疯 15", [entry("iPhone 15", "爱疯 15")]),
        ("周杰伦|10", [{"name": "周杰伦", "weight": 10}]),
    ],
)
def test_a_line_is_a_name_its_aliases_and_the_words_that_forbid_it(tmp_path, text, rows):
    assert Hotwords(write(tmp_path / "hot.txt", text)).rows() == rows


@pytest.mark.parametrize(
    "text", ["北京|城市\n周杰伦|歌手", "张伟|c17", "张伟|同事\n李娜", "张伟|同事\n李娜|同事\n王芳"]
)
def test_the_columns_of_a_table_are_not_taken_for_aliases(tmp_path, text):
    with pytest.raises(TongyinError, match=r"line 1.*header"):
        Hotwords(write(tmp_path / "hot.txt", text))


def test_a_row_with_another_separator_than_its_header_is_refused(tmp_path):
    with pytest.raises(TongyinError, match=r"line 3.*separator"):
        Hotwords(write(tmp_path / "a.csv", "name,id\n李娜,c2\n张伟，c1\n"))
