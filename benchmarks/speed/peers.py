"""The same jobs with transformers alone. As a script: the pipeline's labels for a file of texts."""

import sys
from pathlib import Path
from typing import Any

import torch
import transformers

BATCH_SIZE = 32


def trainers(precision: str) -> dict[str, dict[str, Any]]:
    """The Trainer's options, as it comes and as a competent user would set them."""
    tuned = {"bf16": precision == "bf16", "fp16": precision == "fp16", "train_sampling_strategy": "group_by_length"}
    return {"Trainer, as it comes": {}, "Trainer, our precision and batches by length": tuned}


def _train(model: Any, rows: list[dict[str, Any]], collator: Any, out: Path, epochs: int = 1, **options: Any) -> None:
    settings = transformers.TrainingArguments(
        out,
        per_device_train_batch_size=BATCH_SIZE,
        num_train_epochs=epochs,
        save_strategy="no",
        disable_tqdm=True,
        use_cpu=not torch.accelerator.is_available(),  # without this, bf16 is refused on a processor
        **options,
    )
    trainer = transformers.Trainer(model, settings, data_collator=collator, train_dataset=rows)
    trainer.train()
    trainer.save_model()


def fine_tune(base: Path, texts: list[str], labels: list[int], out: Path, **options: Any) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    encoded = tokenizer(texts, truncation=True, max_length=512)["input_ids"]
    rows = [{"input_ids": ids, "label": label} for ids, label in zip(encoded, labels, strict=True)]
    model = transformers.AutoModelForSequenceClassification.from_pretrained(base, num_labels=max(labels) + 1)
    _train(model, rows, transformers.DataCollatorWithPadding(tokenizer), out, **options)


def pretrain(base: Path, texts: list[str], out: Path, **options: Any) -> None:
    tokenizer, model = (
        each.from_pretrained(base) for each in (transformers.AutoTokenizer, transformers.BertForMaskedLM)
    )
    rows = [{"input_ids": ids} for ids in tokenizer(texts)["input_ids"]]
    _train(model, rows, transformers.DataCollatorForLanguageModeling(tokenizer), out, **options)


def classifier(folder: Path) -> Any:
    return transformers.pipeline("text-classification", str(folder), dtype=torch.float32, device="cpu")


if __name__ == "__main__":
    lines = Path(sys.argv[2]).read_text(encoding="utf-8").splitlines()
    for result in classifier(Path(sys.argv[1]))(lines, batch_size=BATCH_SIZE):
        print(result)
