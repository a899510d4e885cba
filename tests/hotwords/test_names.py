import pytest

from tongyin.hotwords.names import Names

NAMES = Names("cmn", ["深圳", "深圳", "山西", "山西", "张伟"], ["刘倩", "柳茜", "瑞景豪庭小区", "万达广场二号门"])


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("深镇", "深圳"),
        ("陕西", None),  # a word in its own right
        ("张薇", None),  # 张伟 was seen only once
        ("牛倩", "刘倩"),  # a near sound
        ("柳茜", "柳茜"),
        ("刘健", None),  # a short name must match in every syllable
        ("瑞安花园小区", None),
        ("瑞景好听小区", "瑞景豪庭小区"),
        ("瑞景豪小区", "瑞景豪庭小区"),  # a dropped character
        ("万达广场三号门", None),
        ("Bob", None),
    ],
)
def test_names_are_matched_by_sound(written, meant):
    assert NAMES.match(written) == meant


def test_saved_names_match_as_before(tmp_path):
    NAMES.save(tmp_path)
    assert [Names.load(tmp_path, "cmn").match(name) for name in ("深镇", "牛倩")] == ["深圳", "刘倩"]
