"""Documents of each format, with 汽 wherever an edit is due and 伦 wherever none may be, and a corrector of both."""

import json
import re

import openpyxl

from tongyin import Edit, Model
from tongyin.corrector.corrector import Corrector
from tongyin.corrector.rules import Rules
from tongyin.corrector.weights import CorrectorConfig
from tongyin.storage.manifest import Manifest
from tongyin.text.spans import Terms

_MISTAKE = re.compile(r"(汽)|(伦)|(?<=图)()(?=馆)|(?<=很)(很)|(?<=上)(?P<swap>海\s?京)")


def known_edits(text):
    for found in _MISTAKE.finditer(text):
        right = found[0][::-1] if found["swap"] else ("气", "论", "书", "")[found.lastindex - 1]
        others = {"器": 0.05, "": 0.01} if right == "气" else {}
        yield Edit(*found.span(), found[0], right, 0.9 if right == "气" else 0.7, others)


def corrector_parts_with(find=known_edits, keep=(), rules=None, script=None, tidy=False, **_):
    """The real corrector, with `find` in place of its language model."""

    class Stubbed(Corrector):
        language = "cmn"

        def _model_edits(self, texts, *_):
            return [list(find(text)) for text in texts]

    engine = Stubbed(None, CorrectorConfig(None), Terms(keep or ()), Rules(rules or {}), script=script, tidy=tidy)
    return Manifest(task="correct", language="cmn", vocabulary_size=0), engine


def corrector_with(*arguments, **options):
    return Model(*corrector_parts_with(*arguments, **options))


def use_corrector(monkeypatch, find=known_edits):
    monkeypatch.setattr(
        "tongyin.documents.correcting.open_corrector", lambda _, **options: corrector_parts_with(find, **options)
    )


MARKDOWN = r"""---
title: 讨伦
---
# 天汽 {#伦}

天汽**很好**，见[讨伦](http://例子/讨伦_(伦) "讨伦")、![伦](伦.png)、[讨伦][伦]和 `讨伦`，天*汽*不错[^伦]。
又见 https://example.org/讨伦 和 <span title="讨伦">天汽</span>，``含`伦`的
代码伦`` $伦^2$ \*天汽\* &amp; <!-- 伦 --> [[讨伦]] <code>伦</code> {{ 伦 }}。

> - 天汽
>
>   ```python
>   print("讨伦")
>   ```
> 1. 天汽
懒汽

    讨伦 = 1

~~~
讨伦

讨伦
~~~

<div>
讨伦
</div>

| 天汽 | `伦\|伦` |
| --- | --- |
| [伦](伦) | 天汽 |

天汽
===

[伦]: /讨伦 "讨伦"
[^伦]: 脚注里的天汽。
"""
SRT = """1
00:00:01,000 --> 00:00:02,000 X1:1
{\\an8}<font face="伦体">今天天汽</font>
The weather

2
00:00:02,000 --> 00:00:03,000
2024

3
00:00:03,000 --> 00:00:04,000
- 天<i>汽</i>很好
"""
VTT = """WEBVTT - 讨伦
Kind: 伦

NOTE 讨伦
还是讨伦

STYLE
::cue(.伦) { color: red }

讨伦一
00:01.000 --> 00:02.000 region:伦 align:start
<v 周杰伦>今天天汽 &amp; <c.伦>天<00:01.500>汽</c>

00:02.000 --> 00:03.000
\x20
<ruby>汽<rt>伦</rt></ruby>
"""
ASS = r"""[Script Info]
; 讨伦
Title: 讨伦

[V4+ Styles]
Format: Name, Fontname
Style: 伦,伦体

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Comment: 0,0:00:00.00,0:00:01.00,伦,,0,0,0,,讨伦
Dialogue: 0,0:00:01.00,0:00:02.50,伦,周杰伦,0,0,0,,{\pos(320,40)\fn伦体}今天天汽,很好\NThe weather
Dialogue: 0,0:00:03.00,0:00:04.00,伦,,0,0,0,,{讨伦}天{\k20}汽\h很好
"""
LRC = """[ti:讨伦]
[ar:周杰伦]
[00:01.00][01:01.00]今天天汽
[00:03.50]
[00:04:20]<00:04.20>天<00:04.60>汽
"""
WHISPER = {
    "text": "今天天汽 很好",
    "segments": [
        {"id": 0, "start": 0.0, "end": 1.10, "text": "今天天", "words": [{"word": "今天"}, {"word": "天"}]},
        {"id": 1, "start": 1.1, "end": 2, "text": "汽 很好", "tokens": [1, 2], "speaker": "伦",
         "words": [{"word": "汽", "start": 1.1}, {"word": " 很好"}]},
    ],
    "language": "伦",
}  # fmt: skip
DOCUMENTS = {
    "a.txt": "今天天汽很好\n\n  🎉𠮶 天 汽\u2028汽\t见 https://example.org/伦 \n最后一行汽",
    "a.md": MARKDOWN,
    "a.srt": SRT,
    "a.vtt": VTT,
    "a.ass": ASS,
    "a.ssa": ASS.replace("Layer", "Marked").replace(": 0,", ": Marked=0,"),
    "a.lrc": LRC,
    "a.json": json.dumps(WHISPER, ensure_ascii=False, indent=1),
    "array.json": '[{"id": 1e3, "text": "天汽", "note": "伦"},\n {"Text": "\\"汽\\"\\n"}, {"id": 1.50}]',
    "a.jsonl": '{"id":"007",  "text":"天汽\\/","伦":"伦"}\n\n{"text": null}\n{"meta":{"text":"伦"},"text":"汽"}\n',
    "a.csv": '讨伦表\nid,text,label\n007,天汽,伦\n"008","他说""天汽"",\n天汽","伦"\n,,\n1e3,"=IF(A1,""伦"")",=1+1\n',
    "semicolons.csv": "sep=;\n编号; 文本; 备注\n1; 天汽,很好; 伦\n",
    "a.tsv": 'source\ttarget\n"天汽"好\t伦\n天汽\t伦\n',
    "excel.txt": "text\tlabel\n天汽\t伦\n天汽\t伦\n",
}


def cues(*texts, ending="\n"):
    blocks = (f"{at}\n00:00:{at:02},000 --> 00:00:{at:02},900\n{text}\n\n" for at, text in enumerate(texts, 1))
    return "".join(blocks).replace("\n", ending)


def write_workbook(path):
    """The text of B2 is also the label of C2, and a workbook stores such a string once."""
    book = openpyxl.Workbook()
    for row in (["id", "text", "label", "length"], ["007", "天汽 <好>", "天汽 <好>", "=LEN(B2)"], [8, '="天汽"', "伦"]):
        book.active.append(row)
    book.active["B2"].font = openpyxl.styles.Font(bold=True)
    for title, rows in {"二": [["文本"], ["去图馆"]], "说明": [["天汽"]]}.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def workbook_cells(path):
    return {sheet.title: [list(row) for row in sheet.values] for sheet in openpyxl.load_workbook(path)}
