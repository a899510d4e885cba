"""Feed damaged files to each of tongyin's own parsers. Anything but a result or a TongyinError is a finding."""

import logging
import time
import traceback
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from random import Random

import tongyin
from tongyin.corpus.documents import read_documents
from tongyin.formats.synonyms import read_synonyms
from tongyin.formats.tables.writing import write_table
from tongyin.hotwords.files import read_hotwords
from tongyin.noising.confusions import read_confusions
from tongyin.tasks.datasets import read_dataset, read_inputs
from tongyin.training.pretrain.recipe_files import read_recipe

SLOW_SECONDS = 2
PIECES = [
    *"\"'\t\n\r,;|{}[]<>&=:#@*%+-_/\\ 09好𠮶，\ufeff\u2028\x00\x15²",
    *("{{", "}}", "[[", "]]", "{|", "==", "<ref>", "<!--", "&#xD800;", "&lt;", "[/]", "\\ud800", "null", "true", "NaN"),
    *("1e999", "inf", "nan", "-1", "9" * 5000, "[]", "{}", "[" * 3000, "{{" * 300, "text", "label", "B-", "O"),
]
WIKI = "'''蛋撻'''（{{lang|en|tart}}）係[[香港|港式]]點心<ref>書</ref>。\n== 歷史 ==\n* 賣{{formatnum:300}}個。"

Parser = Callable[[Path], object]


def _corpus(path: Path) -> object:
    return tongyin.build_corpus(path, path.with_name("corpus-out.txt"), language="yue")


TABLES: list[Parser] = [
    read_dataset,
    lambda path: read_dataset(path, "correct"),
    lambda path: read_dataset(path, columns="text,_,label"),
    lambda path: list(read_inputs(path)),
    lambda path: list(read_documents([path])),
    lambda path: tongyin.noise(path, path.with_name(f"noisy{path.suffix}")),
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
    "a.xlsx": ("", TABLES),
    "a.parquet": ("", TABLES),
    "confusions.txt": ("id,right,wrong,weight\n1,再,在,12\n2,权利,权力,3\n", [read_confusions, read_hotwords]),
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
    for _ in range(random.choice([1, 1, 2, 5])):
        start = random.randrange(len(content) + 1)
        piece = random.choice([random.choice(PIECES).encode(), b"", content[random.randrange(start + 1) : start]])
        content = content[:start] + piece + content[start + random.choice([0, 0, 1, 3, len(piece)]) :]
    return content


def main() -> None:
    arguments = ArgumentParser(description=__doc__)
    arguments.add_argument("--files", type=int, default=2000, help="for each format")
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--out", type=Path, default=Path("runs/fuzz"), help="where the findings are kept")
    options = arguments.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    logging.disable(logging.WARNING)
    random, findings = Random(options.seed), set[str]()
    for name, (text, parsers) in SAMPLES.items():
        path = options.out / name
        if not text:
            write_table(path, ["text", "label"], [{"text": "你好", "label": "a"}])
        sample = text.encode() or path.read_bytes()
        for _ in range(options.files):
            path.write_bytes(damaged(sample, random))
            started, finding = time.process_time(), ""
            try:
                random.choice(parsers)(path)
            except tongyin.TongyinError:
                pass
            except Exception as error:
                last = [frame for frame in traceback.extract_tb(error.__traceback__) if "tongyin" in frame.filename][-1]
                finding = f"{type(error).__name__} in {Path(last.filename).name}, line {last.lineno}"
            finding = finding or f"{name} is slow" * (time.process_time() - started > SLOW_SECONDS)
            if finding and finding not in findings:
                findings.add(finding)
                print(finding, path.rename(options.out / f"{len(findings)}-{name}"), sep=": ", flush=True)
    print(f"{len(findings)} findings in {options.files * len(SAMPLES):,} files")
    raise SystemExit(bool(findings))


if __name__ == "__main__":
    main()
