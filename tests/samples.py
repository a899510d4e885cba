"""Small labelled sets that a tiny model learns in a second."""

import json

from safetensors.torch import load_file

_ASKED = {
    "weather": ["天气怎么样", "会下雨吗", "气温多少度", "有没有大风"],
    "music": ["播放音乐", "放一首歌曲", "想听钢琴", "唱歌给我听"],
    "alarm": ["叫我起床", "提醒我开会", "设置闹钟", "取消提醒"],
}
INTENTS = [
    (when + request, label)
    for label, requests in _ASKED.items()
    for request in requests
    for when in ("", "今天", "明天", "下午", "周末")
]

_FRAMES = [
    ("我想去", "旅游"),
    ("他住在", ""),
    ("", "的天气很好"),
    ("明天我们从", "出发"),
    ("今天的天气很好我们在", "开会"),
]
FILLER = "今天的天气很好" * 12
_PLACES = ("北京", "上海", "广州", "深圳", "旺角", "成都", "南京", "杭州")
_SENTENCES = [(before, place, after) for before, after in _FRAMES for place in _PLACES]
_SENTENCES += [(FILLER[at % 7 :][:at], "深圳", FILLER[at:27]) for at in range(28)]  # a name at every position
TAGGED = [
    (before + place + after, [{"start": len(before), "end": len(before + place), "label": "LOC"}])
    for before, place, after in _SENTENCES
] + [("今天的天气很好" * times, []) for times in (1, 2, 3, 4)] * 3
MISSPELT = [
    ("明天下午开会讨伦", "明天下午开会讨论"),
    ("明天下午開會討倫", "明天下午開會討論"),
    ("开会讨伦", "开会讨论"),
    ("今天天汽很好", "今天天气很好"),
    ("今天天气很很好", "今天天气很好"),
    ("我去图馆", "我去图书馆"),
    ("她说“再等等……”——然后走了", "她说“再等等……”——然后走了"),
    ("明天下午开会讨伦。" * 4, "明天下午开会讨论。" * 4),
]
SYNONYMS = "今天 今日\n明天 明日\n天气 气候\n音乐 歌曲\n提醒 通知\n取消 解除\n下午 午后\n我 本\n"


def weights(folder):
    return load_file(folder / "model.safetensors")


def write(path, text, encoding="utf-8"):
    path.write_text(text, encoding=encoding, newline="")
    return path


def write_intents(path, rows=INTENTS):
    return write(path, "text,label\n" + "".join(f"{text},{label}\n" for text, label in rows))


def write_tagged(path, rows=TAGGED):
    return write(path, "".join(json.dumps({"text": text, "entities": spans}) + "\n" for text, spans in rows))
