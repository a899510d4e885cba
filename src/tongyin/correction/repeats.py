"""Characters and words that stand twice in a row, by a slip or on purpose."""

import re
from collections.abc import Iterator

from tongyin.correction.passages import Passage

LONGEST_REPEAT = 4
# Verbs that are doubled to soften them, as in 研究研究, and what is doubled for stress, as in 很久很久.
_SOFTENED = (
    "研究|讨论|学习|考虑|商量|休息|介绍|了解|打听|活动|锻炼|收拾|整理|认识|熟悉|体验|感受|检查|放松|交流|参观|欣赏|"
    "打扫|分析|思考|准备|解释|比较|琢磨|溜达|高兴|热闹|暖和|凉快|沟通|请教|见识|打扮|教训|反省|切磋|调整|运动"
)
_ON_PURPOSE = re.compile(f"{_SOFTENED}|非常|特别|真的|许多|许久|谢谢|[很好一大].|.[着啊呀]|.一下|[哈呵嘿嘻啦]+")


def repeats_from(passage: Passage, at: int) -> Iterator[int]:
    """Where each second copy that starts at `at` ends."""
    text = passage.plain
    for size in range(1, LONGEST_REPEAT + 1):
        start, end = at - size, at + size
        if text[start:at] == text[at:end] and passage.is_open(start, end) and not _ON_PURPOSE.fullmatch(text, at, end):
            # 好的好的 and 对对对 are all that was said.
            before = passage.is_open(start - 1, end) and text[start - 1] != text[end - 1]
            if before or (passage.is_open(start, end + 1) and text[end] != text[at]):
                yield end


def is_in_repeated_word(text: str, at: int) -> bool:
    """There, a whole copy is extra or nothing is."""
    spans = (
        (start, size) for size in range(2, LONGEST_REPEAT + 1) for start in range(max(at - 2 * size + 1, 0), at + 1)
    )
    return any(text[start : start + size] == text[start + size : start + 2 * size] for start, size in spans)
