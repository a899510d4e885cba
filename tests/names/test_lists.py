"""Reading, changing and saving a list."""

import errno
import gzip
import json
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pyarrow
import pytest
from samples import write

from tongyin import Hotwords, TongyinError
from tongyin.names import entries
from tongyin.names.index import as_hotwords

ROWS = [
    {"name": "虹桥机场", "id": "007", "label": "place", "aliases": ["虹桥T2", "上海虹桥"], "weight": 3.0},
    {"name": "张三丰", "id": "2"},
]
TABLE = "name,id,label,aliases,weight\n虹桥机场,007,place,虹桥T2|上海虹桥,3\n张三丰,2,,,\n"


@pytest.mark.parametrize(
    "line",
    [
        "周杰伦 10 nr",
        "周杰伦 :10",
        "周杰伦\t10",
        "周杰伦 10",
        "周杰伦\t10?",
        "周 杰 伦 :10.0",
        "zh ōu j ié l ún :10 #0.6 @周杰伦",
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r", "\r\n"])
def test_lists_of_other_tools_load_with_their_weights(tmp_path, line, end):
    path = write(
        tmp_path / "a.txt", end.join(["\ufeff# singers", line, "", "蔡 依 林", "王菲 nr", "iPhone 15", "名称"])
    )
    assert Hotwords(path).rows() == [{"name": "周杰伦", "weight": 10}, "蔡依林", "王菲", "iPhone 15", "名称"]


def test_a_number_after_latin_text_is_a_weight_where_every_line_has_one(tmp_path):
    rows = Hotwords(write(tmp_path / "a.txt", "阿里巴巴 20\nhello world 40\niPhone 15 30\n")).rows()
    assert [(row["name"], row["weight"]) for row in rows] == [("阿里巴巴", 20), ("hello world", 40), ("iPhone 15", 30)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", TABLE),
        ("a.txt", TABLE.replace(",", "\t")),
        ("a.csv", "\ufeffContacts\r\n\r\n名称;ID;Label;别名;权重\r\n" + TABLE.replace(",", ";").partition("\n")[2]),
        ("a.json", json.dumps(ROWS)),
        ("a.jsonl", "\n".join(map(json.dumps, ROWS))),
    ],
)
def test_tables_are_read_however_they_were_saved(tmp_path, name, text):
    assert Hotwords(write(tmp_path / name, text)).rows() == ROWS


def test_other_sources(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(TABLE.encode("gbk")))
    assert Hotwords(tmp_path / "a.csv.gz", encoding="gbk").rows() == ROWS
    assert Hotwords(pyarrow.Table.from_pylist(ROWS)).rows() == ROWS
    mixed = write(tmp_path / "a.json", '["张倩", {"name": "李雷", "id": 7}]')
    assert Hotwords(mixed).rows() == ["张倩", {"name": "李雷", "id": "7"}]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "张倩\n李雷,13800\n", r"a\.txt, line 2.*several fields"),
        ("a.txt", "张倩\n" + "长" * 61, r"a\.txt, line 2.*at most 60"),
        ("a.txt", "# nothing\n", "lists no names"),
        ("a.csv", "name,weight\n张倩,1\n李雷,heavy\n", r"a\.csv, line 3.*weight"),
        ("a.csv", "name,weight\n张倩,-1\n", r"a\.csv, line 2.*weight"),
        ("a.csv", "name,id\n,4\n", r"a\.csv, line 2.*name is missing"),
        ("a.jsonl", '{"title": "张倩"}\n{"title": "李雷"}', "no name column"),
    ],
)
def test_a_bad_row_names_its_file_and_line(tmp_path, name, text, message):
    with pytest.raises(TongyinError, match=message):
        Hotwords(write(tmp_path / name, text))


@pytest.mark.parametrize("row", [7, {"id": "1"}, {"name": ["甲"]}, {"name": "甲", "aliases": [["乙"]]}, "\ud800"])
def test_a_bad_row_in_memory_is_named_and_changes_nothing(row):
    hotwords = Hotwords(["张倩"])
    with pytest.raises(TongyinError, match="row 1"):
        hotwords.add(["李雷", row])
    assert hotwords.rows() == ["张倩"]


def test_a_list_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(entries, "MAX_ENTRIES", 2)
    with pytest.raises(TongyinError, match="at most 2 entries"):
        Hotwords(iter("甲乙丙"))
    with pytest.raises(TongyinError, match="at most 2 entries"):
        Hotwords(["甲", "乙"]).add("丙")


def test_entries_come_and_go():
    hotwords = Hotwords([*ROWS, *"甲乙丙丁戊己庚辛"])
    hotwords.add("瑞景豪庭", id=5)
    assert hotwords.lookup("锐景豪亭").match.id == "5"
    hotwords.add({"name": "浦东机场", "id": "007"})
    assert (hotwords.lookup("虹桥机场").match, hotwords.lookup("普东机场").match.id) == (None, "007")
    assert [hotwords.remove(each) for each in (5, "张三丰", "张三丰", ["甲", {"name": "乙"}])] == [1, 1, 0, 2]
    assert (len(hotwords), "007" in hotwords, "张三丰" in hotwords) == (7, True, False)
    assert hotwords.lookup("瑞景豪庭").candidates == []


def test_a_saved_or_pickled_list_answers_alike(tmp_path):
    hotwords = Hotwords([*ROWS, "銅鑼灣", "旺角"], language="yue")
    hotwords.remove("旺角")
    hotwords.save(tmp_path / "a.safetensors")
    for copy in (Hotwords(tmp_path / "a.safetensors"), pickle.loads(pickle.dumps(hotwords))):
        assert (copy.language, copy.rows()) == ("yue", [*ROWS, "銅鑼灣"])
        assert copy.lookup("同罗湾") == hotwords.lookup("同罗湾")
        copy.add("旺角")


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-9] + bytes(9)])
def test_a_damaged_index_is_refused(tmp_path, damage):
    path = tmp_path / "a.safetensors"
    Hotwords(ROWS).save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(TongyinError, match="damaged"):
        Hotwords(path)


def test_a_list_follows_the_language_of_its_model():
    hotwords = Hotwords(["尖沙咀"])
    assert as_hotwords(hotwords, "yue") is as_hotwords(hotwords, "yue")
    hotwords.add("荔枝角")
    assert as_hotwords(hotwords, "yue").lookup("例之各").match.name == "荔枝角"


def test_threads_read_while_others_write():
    hotwords = Hotwords(ROWS)

    def work(number):
        hotwords.add(f"第{number}分店", id=f"shop{number}")
        return hotwords.lookup("红桥机场").match.id

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(40))) == {"007"}
    assert len(hotwords) == 42


@pytest.mark.parametrize(
    ("text", "line"),
    [("小米 14\n小米 13", 2), ("张伟\n阿莫西林 100 drug", 2), ("Word\nExcel", 1), ("张伟\nhello world 40", 2)],
)
def test_a_line_with_two_meanings_is_refused(tmp_path, text, line):
    with pytest.raises(TongyinError, match=f"line {line}: .*Put "):
        Hotwords(write(tmp_path / "names.txt", text))


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('"小米 14"\n小米 :13', [{"name": "小米 14"}, {"name": "小米", "weight": 13}]),
        ("name\nWord", [{"name": "Word"}]),
        ("阿里巴巴 20\nhello world 40", [{"name": "阿里巴巴", "weight": 20}, {"name": "hello world", "weight": 40}]),
        ('{"阿里巴巴":20}', [{"name": "阿里巴巴", "weight": 20}]),
        ("name,aliases\n张伟,老张、小张", [{"name": "张伟", "aliases": ["老张", "小张"]}]),
    ],
)
def test_a_settled_line_is_read_as_meant(tmp_path, text, rows):
    assert Hotwords(write(tmp_path / "names.txt", text)).rows() == Hotwords(rows).rows()


def test_too_long_a_file_is_refused_before_it_is_held(tmp_path, monkeypatch):
    monkeypatch.setattr("tongyin.io.tables.lists.MAX_ENTRIES", 100)
    path = write(tmp_path / "names.txt", "虹桥机场\n" * 500_000)
    tracemalloc.start()
    with pytest.raises(TongyinError, match="at most 100 entries"):
        Hotwords(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 2


def test_an_index_is_saved_through_a_link_and_a_full_disk_keeps_the_old_one(command, tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    link = tmp_path / "link.safetensors"
    index = tmp_path / "index.safetensors"
    link.symlink_to(index)
    Hotwords(["旺角"]).save(link)
    monkeypatch.setattr("os.fsync", fail)
    assert "Free some space" in command("lookup", "--hotwords", write(tmp_path / "a.txt", "北京"), "--save", link)[0]
    assert link.is_symlink()
    assert Hotwords(index).lookup("旺角").match
