"""Training speed against the stock transformers Trainer: one epoch of the same sentences, at the same batch size."""

import time
from pathlib import Path
from random import Random

from harness import parser, print_header, print_row
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    DataCollatorWithPadding,
    Trainer,
    TrainingArguments,
)

import tongyin
from tongyin.defaults import DEFAULT_BASE
from tongyin.inference.folders import find_model
from tongyin.model.hardware import Hardware
from tongyin.tasks.datasets import read_dataset
from tongyin.text.table_writing import write_table

BATCH_SIZE = 32


def with_trainer(data: Path, out: Path, **options: object) -> None:
    dataset, base = read_dataset(data), find_model(DEFAULT_BASE)
    tokenizer, labels = AutoTokenizer.from_pretrained(base), dataset.labels()
    rows = [{**tokenizer(example.text), "label": labels.index(example.label)} for example in dataset.examples]
    model = AutoModelForSequenceClassification.from_pretrained(base, num_labels=len(labels))
    settings = TrainingArguments(
        out, per_device_train_batch_size=BATCH_SIZE, num_train_epochs=1, save_strategy="no", disable_tqdm=True,
        use_cpu=Hardware.detect().device.type == "cpu", **options,
    )  # fmt: skip
    trainer = Trainer(model, settings, data_collator=DataCollatorWithPadding(tokenizer), train_dataset=rows)
    trainer.train()
    trainer.save_model()


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sentences", type=int, default=1280)
    options = arguments.parse_args()
    folder = options.out / "speed"
    folder.mkdir(parents=True, exist_ok=True)
    examples = Random(0).sample(read_dataset(options.data / "noisy/smp2017/train.csv").examples, options.sentences)
    data, dev = folder / "train.csv", folder / "dev.csv"
    for path, part in ((data, examples), (dev, examples[:1])):  # with a dev file, nothing is held out of the epoch
        write_table(path, ["text", "label"], [{"text": example.text, "label": example.label} for example in part])

    def with_tongyin(plain: bool) -> None:
        tongyin.train(data, folder / "ours", dev=dev, plain=plain, epochs=1, batch_size=BATCH_SIZE)

    tuned = {"bf16": Hardware.detect().bfloat16, "train_sampling_strategy": "group_by_length"}
    runs = {
        "Trainer, stock": lambda: with_trainer(data, folder / "trainer"),
        "Trainer, our precision and batches by length": lambda: with_trainer(data, folder / "trainer", **tuned),
        "tongyin --plain": lambda: with_tongyin(True),
        "tongyin, which also reads a noisy copy": lambda: with_tongyin(False),
    }
    seconds = {}
    for name, run in runs.items():
        started = time.monotonic()
        run()
        seconds[name] = time.monotonic() - started
    print_header(["Loading, one epoch and saving", "Seconds", "Speed"])
    for name, taken in seconds.items():
        print_row(name, taken, f"{seconds['Trainer, stock'] / taken:.2f}×")


if __name__ == "__main__":
    main()
