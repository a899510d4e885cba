"""Write the demo's logs. A language model wrote these requests, and Whisper hears them as synthesised speech."""

import re
from argparse import ArgumentParser
from itertools import cycle
from pathlib import Path
from random import Random

from benchmarks.assistant.baselines import Row, write_rows
from benchmarks.assistant.spoken import heard_again
from tongyin.defaults import DEMO_DATA
from tongyin.io.outputs import Output
from tongyin.io.tables.writing import write_table

REQUESTS = {
    "call": "打电话给[contact] 给[contact]打个电话 帮我呼叫[contact] 拨打[contact]的手机 打给[contact]",
    "message": "发短信给[contact] 给[contact]发条消息 告诉[contact]我快到了 跟[contact]说我晚点来 回复[contact]",
    "navigate": "导航到[destination] 我要去[destination] 带我去[destination] [destination]怎么走 去[destination]堵不堵",
    "alarm": "[time]叫我起床 定一个[time]的闹钟 [time]提醒我开会 取消[time]的闹钟 把闹钟改到[time]",
    "weather": "[date]天气怎么样 [date]会下雨吗 [date]要带伞吗 查一下[date]的天气 外面冷不冷 现在气温多少度",
}
# For training, and then for testing: a list changes, so most of the test's names are new.
VALUES = {
    "contact": (
        "妈妈 陈老师 李经理 小周 老郑 舅舅 何医生 刘师傅 表姐 阿杰",
        "姥爷 邵律师 小芮 老阚 覃教练 堂哥 翟会计 小周",
    ),
    "destination": (
        "虹桥机场 人民广场 北京南站 中山公园 徐家汇 国贸大厦 三里屯 市图书馆 五棵松 万达广场",
        "莘庄地铁站 漕河泾 亦庄桥 芍药居 蓟门桥 陆家嘴 望京西园 虹桥机场",
    ),
    "time": ("七点 早上六点半 下午三点 明早八点 晚上十点 中午十二点", "九点 下午四点半 明早七点"),
    "date": ("今天 明天 后天 周末 下周一 今晚", "明天 周五 这两天"),
}
OUT_OF_SCOPE = "股票今天涨了吗 讲个笑话吧 红烧肉怎么做 把客厅的灯关掉 我的快递到哪了 放一首摇滚乐"
ROWS_FOR_EACH = (40, 9)
HEARD_IN_TRAINING = 30


def requests(part: int, random: Random) -> list[Row]:
    values = {slot: cycle(lists[part].split()) for slot, lists in VALUES.items()}
    rows: list[Row] = []
    for label, frames in REQUESTS.items():
        for frame in random.choices(frames.split(), k=ROWS_FOR_EACH[part]):
            slots = {slot: next(values[slot]) for slot in re.findall(r"\[(\w+)]", frame)}
            text = frame.replace("[", "{").replace("]", "}").format(**slots)
            rows.append({"text": text, "label": label, "slots": [{"label": k, "value": v} for k, v in slots.items()]})
    unique = list({row["text"]: row for row in rows}.values())
    return random.sample(unique, len(unique))


def for_templates(row: Row) -> Row:
    """The demo's templates tell cancelling an alarm from setting one, and take a message as free text."""
    messages = [{"label": "message", "value": each} for each in re.findall("我快到了|我晚点来", row["transcript"])]
    label = "cancel_alarm" if row["transcript"].startswith("取消") else row["label"]
    return row | {"label": label, "slots": row["slots"] + messages}


def main() -> None:
    arguments = ArgumentParser(description=__doc__)
    arguments.add_argument("voices", type=Path, help="the voices folder of the npm package kokoro-js")
    arguments.add_argument("--out", type=Path, default=Path("runs/benchmarks"), help="where what was heard is kept")
    options = arguments.parse_args()
    random = Random(0)
    options.out.mkdir(parents=True, exist_ok=True)
    train = requests(0, random)
    test = requests(1, random)
    test = [row for row in test if row not in train]
    test += [{"text": text, "label": "out_of_scope", "slots": []} for text in OUT_OF_SCOPE.split()]
    heard = heard_again(test + train[:HEARD_IN_TRAINING], options.out / "demo-spoken.jsonl", options.voices)
    write_rows(DEMO_DATA / "test.jsonl", map(for_templates, heard[: len(test)]))
    write_rows(DEMO_DATA / "logs.jsonl", heard[len(test) :] + train[HEARD_IN_TRAINING:])
    names = [
        {"name": name, "id": f"{slot[0]}{number}", "label": slot}
        for slot in ("contact", "destination")
        for number, name in enumerate(dict.fromkeys(" ".join(VALUES[slot]).split()), 1)
    ]
    write_table(Output(DEMO_DATA / "names.csv"), ["name", "id", "label"], names)


if __name__ == "__main__":
    main()
