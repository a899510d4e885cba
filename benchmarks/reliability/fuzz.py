"""Feed damaged files to each of tongyin's own parsers, under a cap on time and memory.

Anything but a result or a TongyinError is a finding.
"""

import json
import logging
import resource
import signal
import traceback
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from random import Random
from typing import Any
from zipfile import ZipFile

import tongyin
from tongyin.corpus.documents import read_documents
from tongyin.io.outputs import Output
from tongyin.io.synonyms import read_synonyms
from tongyin.io.tables.writing import write_table
from tongyin.names.files import read_entries
from tongyin.phonetics.confusions import read_confusions
from tongyin.tasks.datasets import read_dataset, read_inputs
from tongyin.training.pretrain.recipe import read_recipe

MOST_SECONDS = 5  # of processor time, for one file
MOST_BYTES = 2 * 1024**3
PIECES = [
    *"\"'\t\n\r,;|{}[]<>&=:#@*%+-_/\\ 09好𠮶，\ufeff\u2028\x00\x15²",
    *("{{", "}}", "[[", "]]", "{|", "==", "<ref>", "<!--", "&#xD800;", "&lt;", "[/]", "\\ud800", "null", "true", "NaN"),
    *("1e999", "inf", "nan", "-1", "9" * 5000, "[]", "{}", "[" * 3000, "{{" * 300, "text", "label", "B-", "O"),
    *(
        "内容",
        "合计,",
        "-{",
        "}-",
        "](",
        "_xD800_",
        "#N/A",
        "&a ",
        "*a",
        " " * 9000,
        "\t" * 9000,
        "(" * 5000,
        "[:" * 2000,
    ),
]
VALUES: list[Any] = [
    None,
    True,
    -1,
    0.5,
    2**70,
    "",
    "好",
    "\ud800",
    "[1]",
    [],
    [[]],
    [None],
    ["a", 1],
    {},
    {"start": 0},
]
PLACE = {"start": 1, "end": 3, "text": "北京", "labels": ["L"]}
RESULTS = [{"from_name": "ner", "value": PLACE}, {"from_name": "kind", "value": {"choices": ["a", "b"]}}]
WIKI = "'''蛋撻'''（{{lang|en|tart}}）係[[香港|港式]]點心<ref>書</ref>。\n== 歷史 ==\n* 賣{{formatnum:300}}個。"
WIKI += "-{H|zh-hans:甲;zh-hant:乙}--{zh-hans:软件;zh-hant:軟件}-[[星球大戰:新希望]]"

Parser = Callable[[Path], object]


def _corpus(path: Path) -> object:
    return tongyin.build_corpus(path, path.with_name("corpus-out.txt"), language="yue")


TABLES: list[Parser] = [
    read_dataset,
    lambda path: read_dataset(path, "correct"),
    lambda path: read_dataset(path, columns="text,_,label"),
    lambda path: list(read_inputs(path)),
    lambda path: list(read_documents([path])),
    lambda path: tongyin.noise(path, path.with_name(f"noisy{path.suffix}"), errors="drop,insert"),
    lambda path: tongyin.noise(path, path.with_name("noisy.parquet"), rate=0),
]
SAMPLES: dict[str, tuple[str, list[Parser]]] = {
    "a.csv": ('Title\ntext,id,label\n"你好,""吗",1,a\n再见,2,b\n', TABLES),
    "a.tsv": ("source\ttarget\n在见\t再见\n你好\t你好\n", TABLES),
    "a.jsonl": ('{"text": "去北京", "entities": [{"start": 1, "end": 3, "label": "L", "text": "北京"}]}\n', TABLES),
    "a.json": (
        '[{"text": "他和她", "label": 1, "target": '
        '{"span1_index": 0, "span1_text": "他", "span2_index": 2, "span2_text": "她"}}]',
        TABLES,
    ),
    "a.conll": ("北0 B-L\n京1 I-L\n\n好0 O\n", TABLES),
    "index.txt": ("# id\n1 北 N B-L\n2 京 N I-L\n\n1 好 A O\n", TABLES),
    "table.txt": ("标题\n\n文本\t\t标签\n你好\t1\tL_1\n再见\t2\tL_2\n合计\t3\t\n", TABLES),
    "doccano.jsonl": ('{"id": 1, "data": "去北京", "label": [[1, 3, "L"]], "cats": ["a"]}\n' * 2, TABLES),
    "classes.jsonl": ('{"text": "去北京", "label": ["a", "b"]}\n{"text": "好", "label": ["a"]}\n', TABLES),
    "studio.json": (json.dumps([{"data": {"text": "去北京"}, "annotations": [{"id": 1, "result": RESULTS}]}]), TABLES),
    "studio-min.json": (json.dumps([{"text": "去北京", "ner": [PLACE], "annotator": 1, "annotation_id": 1}]), TABLES),
    "tokens.jsonl": ('{"tokens": ["去", "北京"], "ner_tags": ["O", "B-L"]}\n' * 2, TABLES),
    "log.jsonl": (
        '{"text": "去背景", "transcript": "去北京", "label": "go", "slots": [{"label": "L", "value": "北京"}], '
        '"hypotheses": [{"text": "去背景", "score": -1}]}\n',
        TABLES,
    ),
    "nlu.yml": (
        'nlu:\n- intent: go\n  examples: |\n    - 去[北京](L)\n    - [沪]{"entity": "L"}\n'
        "- intent: hi\n  examples:\n  - text: 好\n",
        TABLES,
    ),
    "names.txt": ("# 名单\n周杰伦 10 nr\n周 杰 伦 :10\r云鲸J4\t3\n", [read_entries, read_confusions]),
    "names.jsonl": ('{"name": "北京", "id": 1, "label": "L", "aliases": ["帝都"], "weight": 2}\n', [read_entries]),
    "a.xlsx": ("", TABLES),
    "a.parquet": ("", TABLES),
    "confusions.txt": ("id,right,wrong,weight\n1,再,在,12\n2,权利,权力,3\n", [read_confusions, read_entries]),
    "vectors.txt": ("2 2\n今天 0.1 0.2\n今日 0.1 0.3\n", [lambda path: read_synonyms(path)("今天")]),
    "a.toml": ('extends = ["pmbert"]\nbatch_size = 8\nwarmup = 0.1\n[masking]\nrate = 0.3\n', [read_recipe]),
    "a.cha": (
        "@UTF8\n@Languages:\tyue\n*CHI:\t<我要> [/] 我要 食@c (0.5) &-呀 xxx\n\t飯 [: 麵] .\n%x:\n",
        [_corpus],
    ),
    "a.xml": (
        f"<mediawiki><page><title>蛋撻</title><ns>0</ns><revision><text><![CDATA[{WIKI}]]></text></revision></page>"
        "</mediawiki>",
        [_corpus],
    ),
    "wiki_00": ('{"revid": "1", "title": "蛋撻", "text": "歷史.\\n蛋撻（，）係&amp;點心\\n，好食。"}\n', [_corpus]),
}


def damaged(content: bytes, random: Random) -> bytes:
    """Most damage to the bytes of JSON or of a workbook would never get past the library that unpacks them."""
    if content.startswith((b'{"', b"[{")) and random.random() < 0.6:
        lines = [json.dumps(_with_other_values(json.loads(line), random)) for line in content.splitlines()]
        return "\n".join(lines).encode()
    if content.startswith(b"PK") and random.random() < 0.8:
        copy = BytesIO()
        with ZipFile(BytesIO(content)) as book, ZipFile(copy, "w") as written:
            for name in book.namelist():
                written.writestr(name, _spliced(book.read(name), random) if "sheets/" in name else book.read(name))
        return copy.getvalue()
    return _spliced(content, random)


def _with_other_values(value: Any, random: Random) -> Any:
    if random.random() < 0.08:
        return random.choice(VALUES)
    if isinstance(value, dict):
        return {key: _with_other_values(item, random) for key, item in value.items() if random.random() > 0.04}
    return [_with_other_values(item, random) for item in value] if isinstance(value, list) else value


def _spliced(content: bytes, random: Random) -> bytes:
    for _ in range(random.choice([1, 1, 2, 5])):
        start = random.randrange(len(content) + 1)
        # Most cuts fall between characters, or nearly every file would be refused for its encoding.
        while start < len(content) and content[start] & 0xC0 == 0x80 and random.random() < 0.95:
            start += 1
        piece = random.choice([random.choice(PIECES).encode(), b"", content[random.randrange(start + 1) : start]])
        content = content[:start] + piece + content[start + random.choice([0, 0, 1, 3, len(piece)]) :]
    return content


class TooSlow(BaseException):
    """No parser catches this."""


def _interrupt(*_: object) -> None:
    raise TooSlow


def fault_of(parser: Parser, path: Path) -> str | None:
    usual = signal.signal(signal.SIGPROF, _interrupt)
    signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
    try:
        parser(path)
    except tongyin.TongyinError:
        pass
    except (Exception, TooSlow) as error:
        frames = traceback.extract_tb(error.__traceback__)
        last = next((frame for frame in reversed(frames) if "/tongyin/" in frame.filename), frames[-1])
        return f"{type(error).__name__} in {Path(last.filename).name}, line {last.lineno}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, usual)
    return None


def findings(files: int, seed: int, folder: Path) -> Iterator[str]:
    """Each kind of fault once, with the file that shows it."""
    random = Random(seed)
    seen = set[str]()
    for name, (text, parsers) in SAMPLES.items():
        path = folder / name
        if not text:
            write_table(Output(path), ["text", "label"], [{"text": "你好", "label": "a"}])
        sample = text.encode() or path.read_bytes()
        for _ in range(files):
            path.write_bytes(damaged(sample, random))
            fault = fault_of(random.choice(parsers), path)
            if fault and fault not in seen:
                seen.add(fault)
                yield f"{fault}: {path.rename(folder / f'{len(seen)}-{name}')}"


def main() -> None:
    arguments = ArgumentParser(description=__doc__)
    arguments.add_argument("--files", type=int, default=2000, help="for each format")
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--out", type=Path, default=Path("runs/fuzz"), help="where the findings are kept")
    options = arguments.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    logging.disable(logging.WARNING)
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    count = 0
    for finding in findings(options.files, options.seed, options.out):
        print(finding, flush=True)
        count += 1
    print(f"{count} findings in {options.files * len(SAMPLES):,} files")
    raise SystemExit(bool(count))


if __name__ == "__main__":
    main()
