"""An assistant's logs, small enough for a tiny model."""

import json

from samples import write

PEOPLE = {"张伟": "章伟", "李明": "李名", "王芳": "王方", "刘洋": "刘阳"}  # what was said, and how it gets misheard
PLACES = {"虹桥机场": "红桥机场", "北京南站": "北京男站", "人民广场": "人名广场", "三号门": "山号门"}
_FRAMES = {
    ("call", "contact"): (PEOPLE, ["打电话给{}", "呼叫{}", "给{}打电话"]),
    ("navigate", "destination"): (PLACES, ["导航到{}", "我要去{}", "{}怎么走"]),
}
_SLOTLESS = ["今天天气怎么样", "明天会下雨吗", "气温多少度", "有没有大风"]

LOGS = [
    {
        "text": frame.format(heard),
        "transcript": frame.format(said),
        "label": label,
        "slots": [{"label": slot, "value": said}],
    }
    for (label, slot), (names, frames) in _FRAMES.items()
    for frame in frames
    for said, misheard in names.items()
    for heard in (said, misheard)
] + [{"text": text, "label": "weather"} for text in _SLOTLESS * 3]
LOGS += [
    {"text": "选一个", "transcript": "选第一个", "label": "navigate", "slots": [{"label": "rank", "value": "第一个"}]}
] * 6
HOTWORDS = [{"name": name, "id": f"c{at}", "label": "contact"} for at, name in enumerate(PEOPLE)]
HOTWORDS += [{"name": name, "id": f"p{at}", "label": "destination"} for at, name in enumerate(PLACES)]


def write_rows(path, rows):
    return write(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
