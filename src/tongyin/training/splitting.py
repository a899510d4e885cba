"""Hold out dev data where the user gives none."""

import logging
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from random import Random

from tongyin.tasks.datasets import Dataset
from tongyin.tasks.examples import Example

log = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.1
MOST_HELD_OUT = 1000


def hold_out(dataset: Dataset, seed: int) -> tuple[Dataset, list[Example]]:
    """A share of each label's examples. Rare labels stay whole in training, and equal texts stay together."""
    task, keys = dataset.task, [dataset.task.split_key(example) for example in dataset.examples]
    groups: dict[Collection[str], dict[tuple[str, ...], None]] = defaultdict(dict)
    for group, key in keys:
        groups[group][key] = None
    share, random = min(HELD_OUT_SHARE, MOST_HELD_OUT / len(dataset.examples)), Random(seed)
    chosen = {key for group in groups.values() for key in random.sample(list(group), int(share * len(group)))}
    dev = [example for example, (_, key) in zip(dataset.examples, keys, strict=True) if key in chosen]
    rest = replace(
        dataset, examples=[e for e, (_, key) in zip(dataset.examples, keys, strict=True) if key not in chosen]
    )
    purpose = "fit the scores" if task.edits_text else "choose the best epoch"
    if not dev or not (task.edits_text or rest.labels() == dataset.labels()):
        log.warning("%s has too few examples to hold some out to %s.", dataset.path, purpose)
        return dataset, []
    log.info("Holding out %d examples to %s.", len(dev), purpose)
    return rest, dev
