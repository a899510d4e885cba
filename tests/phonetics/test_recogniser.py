from tongyin.phonetics.error_counts import ErrorCounts


def test_only_swaps_in_pairs_that_can_be_aligned_are_confusions():
    pairs = [("选一个", "选第一个"), ("去红桥", "去虹桥"), ("嗯你好啊", "你好啊"), ("全然不同的话", "导航到虹桥机场去")]
    errors = ErrorCounts(pairs * 20)
    assert (errors.confusions().weights, errors.skipped) == ({"虹": {"红": 20}}, 20)
