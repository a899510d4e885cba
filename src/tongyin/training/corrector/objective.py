"""What a corrector minimises: naming the right character at every position of a text with errors in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from random import Random

import numpy as np
import torch
from torch.nn import functional

from tongyin.correction.language_model import EXTRA_FLAG, MISSING_FLAG, LanguageModel
from tongyin.correction.passages import passages_of
from tongyin.encoding.windows import Window
from tongyin.model.hardware import Hardware
from tongyin.model.networks import CorrectionNetwork
from tongyin.model.packing import pack, split_evenly
from tongyin.noising.confusions import Confusions
from tongyin.noising.generation import ERROR_SHARES, Noise
from tongyin.tasks.edits import differences, kind_of
from tongyin.tasks.examples import Example

# Without masks, a model learns which characters were wrong in its data, and not what fits a context.
MASKED_SHARE = 0.15
OWN_ERRORS_SHARE = 0.4  # of the times that a pair with errors is drawn; the other times its errors are generated
ERROR_RATES = (0.0, 0.1)


class GeneratedErrors:
    def __init__(self, language: str, confusions: Confusions | None) -> None:
        self._sources = [Noise(language, list(ERROR_SHARES), sharpness=sharpness) for sharpness in (0.6, 1.0)]
        if confusions:
            self._sources.append(Noise(language, confusions=confusions))

    def pair(self, target: str, rate: float, random: Random) -> Example:
        return Example(random.choice(self._sources).apply(target, rate, random).text, label=target)


@dataclass
class CorrectionObjective:
    network: CorrectionNetwork
    hardware: Hardware
    model: LanguageModel
    pairs: Sequence[Example]
    errors: GeneratedErrors | None  # None for ordinary fine-tuning, which has no masks either
    batch_size: int
    seed: int

    @property
    def steps_per_epoch(self) -> int:
        return ceil(len(self.pairs) / self.batch_size)

    def losses(self, step: int) -> Iterator[dict[str, torch.Tensor]]:
        epoch, within = divmod(step, self.steps_per_epoch)
        order = np.random.default_rng([self.seed, epoch]).permutation(len(self.pairs))
        random, device = Random(f"{self.seed} {step}"), self.hardware.device
        batch = (self.pairs[index] for index in np.array_split(order, self.steps_per_epoch)[within])
        items = [item for pair in batch for item in self._items(self._drawn(pair, random), random)]
        total = sum(len(targets) for _, targets in items)
        if not items:  # no Chinese in the whole batch
            yield {"task": 0 * self.network.cls["predictions"].get_parameter("bias").sum()}
        for part in split_evenly([len(window) for window, _ in items], self.hardware.tokens_per_pass):
            windows, targets = zip(*items[part], strict=True)
            logits, wanted = self.network(pack(windows, device)), torch.from_numpy(np.concatenate(targets)).to(device)
            yield {"task": functional.cross_entropy(logits, wanted % logits.shape[1], reduction="sum") / total}

    def _drawn(self, pair: Example, random: Random) -> Example:
        if self.errors is None or (pair.text != pair.label and random.random() < OWN_ERRORS_SHARE):
            return pair
        return self.errors.pair(pair.label, random.uniform(*ERROR_RATES), random)

    def _items(self, pair: Example, random: Random) -> Iterator[tuple[Window, np.ndarray]]:
        """Each passage's window, and the column that is wanted at each position that is read."""
        model, wrong = self.model, {}
        for change in differences(pair.text, pair.label):
            flags = {"extra": EXTRA_FLAG, "missing": MISSING_FLAG, "wrong": model.column.get(change.label)}
            wrong[change.start] = flags[kind_of(change)]
        nothing_kept = np.zeros(len(pair.text), dtype=bool)
        for passage in passages_of(pair.text, model.tokenizer, model.framer.longest, nothing_kept):
            ids, wanted = passage.ids.copy(), {}
            for at, offset in enumerate(passage.offsets.tolist()):
                if passage.editable[at] and (column := wrong.get(offset, model.column_of_id[ids[at]])) is not None:
                    wanted[at] = column
                    if self.errors and offset not in wrong and random.random() < MASKED_SHARE:
                        ids[at] = model.tokenizer.mask_id
            if wanted:
                yield model.framer.window(ids, list(wanted)), np.array(list(wanted.values()))
