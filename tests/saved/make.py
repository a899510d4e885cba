"""Write a tiny file of each kind that users save, for the current format. Run it once for each new format version.

What it wrote for an earlier version is never written again: test_compatibility.py holds every later version to it.
"""

import json
import os
import shutil
import sys
from pathlib import Path

import torch
from transformers import BertConfig, BertForPreTraining

sys.path.insert(0, str(Path(__file__).parents[1]))

from accidents import stop_at
from home import HOME, NAMES
from logged import HOTWORDS, LOGS
from samples import INTENTS, MISSPELT, TAGGED, write, write_intents, write_tagged

import tongyin
from tongyin.restorer import lattice, lexicon
from tongyin.storage.migrations import FORMAT_VERSION

TEXTS = ["明天会下鱼吗", "播放音乐", "我想去深镇旅游", "明天下午开会讨伦", "", "呼叫章伟。", "选一个"]
# Two slots share their words here, and one value is not said.
IMPLYING = [
    {"text": "播放音乐", "commands": [{"label": "play", "slots": {"kind": "音乐", "app": "音乐", "order": "随机"}}]}
]


def main():
    os.environ |= {"TONGYIN_DEVICE": "cpu", "TONGYIN_PRECISION": "fp32"}
    (folder := Path(__file__).parent / f"format-{FORMAT_VERSION}").mkdir()
    os.chdir(folder)
    intents, tagged = write_intents(Path("intents.csv")), write_tagged(Path("tagged.jsonl"))
    pairs = write(Path("pairs.csv"), "source,target\n" + "".join(f"{a},{b}\n" for a, b in MISSPELT * 6))
    texts = [*(text for text, _ in INTENTS + TAGGED), *map("".join, MISSPELT), *(row["text"] for row in LOGS)]
    characters = sorted(set("".join(texts) + "".join(row.get("transcript", "") for row in LOGS)))
    # The real lists take megabytes.
    lexicon.word_counts = lambda _: dict.fromkeys([*characters, "下雨", "音乐"], 100)
    lattice.full_names = lambda: ["周明天"]
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *characters]
    torch.manual_seed(0)
    sizes = {"hidden_size": 24, "intermediate_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = BertConfig(vocab_size=len(vocabulary), max_position_embeddings=32, initializer_range=0.15, **sizes)
    BertForPreTraining(config).save_pretrained("stock")
    write(Path("stock/vocab.txt"), "\n".join(vocabulary) + "\n")

    tongyin.pretrain(intents, "pretrained", base="stock", recipe="markbert+pmbert", steps=5)
    fitting = {"epochs": 30, "batch_size": 8, "learning_rate": 5e-3}
    tongyin.train(intents, "classifier", base="pretrained", **fitting)
    tongyin.train(tagged, "tagger", base="stock", **fitting)
    tongyin.train(pairs, "corrector", base="stock", dev=pairs, **fitting | {"epochs": 80})
    tongyin.train(LOGS, "assistant", base="stock", hotwords=HOTWORDS, **fitting)
    tongyin.train(
        [{"text": t, "labels": [label, "any"]} for t, label in INTENTS], "labels", base="stock", plain=True, **fitting
    )
    tongyin.train(HOME, "templates", hotwords=NAMES)
    tongyin.train(LOGS + IMPLYING * 12, "commands", base="stock", **fitting)
    tongyin.export("classifier", "export", int8=True)
    many = [{"text": opening + text, "label": label} for opening in "我请帮想" for text, label in INTENTS]
    assert tongyin.train(many, "frozen", base="pretrained").training["choice"].startswith("Kept the frozen")
    tongyin.export("frozen", "frozen-export")
    tongyin.confusions(pairs, "confusions.tsv")
    models = ("classifier", "tagger", "corrector", "export", "assistant", "labels", "frozen", "frozen-export")
    expected = {name: [result.to_dict() for result in tongyin.load(name).predict(TEXTS)] for name in models}
    for entity in (entity for result in expected["assistant"] for entity in result["entities"]):
        # The matcher's own weights are not saved with a model, so its scores may improve.
        del entity["candidates"]
        entity["match"] = entity["match"] and {"id": entity["match"]["id"]}
    said = tongyin.load("templates").predict(["打开客厅的灯", "温度调到二十六度", "别开灯"])
    expected["templates"] = [{key: result.to_dict()[key] for key in ("text", "commands")} for result in said]
    for result in expected["assistant"]:  # nor is the way in which a request is judged
        for key in ("commands", "confidence", "reason", "unexplained", "suggestions"):
            del result[key]
    expected["fill"] = tongyin.fill("pretrained", "明[MASK]")

    expected["train"] = {"base": "stock", "plain": True, **fitting}
    expected["pretrain"] = {"base": "stock", "recipe": "pmbert", "steps": 6}
    for command, step in {"train": 208, "pretrain": 4}.items():
        with stop_at(step):
            getattr(tongyin, command)(intents, command, **expected[command])
    write(Path("expected.json"), json.dumps(expected, ensure_ascii=False, indent=1) + "\n")
    for curves in list(Path().rglob("tensorboard")):
        shutil.rmtree(curves)
    tagged.unlink()
    pairs.unlink()


if __name__ == "__main__":
    main()
