"""What one run of `train` works from: its settings, its tokenizer, its dev data and the rest."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from math import ceil
from pathlib import Path
from random import Random
from typing import Any

from tongyin.assistant.template_reader import TemplateReader
from tongyin.names.index import Hotwords
from tongyin.nn.tokens import Tokenizer, missing_characters, tokens_to_add
from tongyin.phonetics.confusions import Confusions
from tongyin.restorer.lexicon import NgramCounts
from tongyin.storage.folders import marker_kind
from tongyin.storage.manifest import loading_from
from tongyin.tasks.datasets import Dataset
from tongyin.tasks.examples import Example
from tongyin.tasks.ner import cuts_a_token
from tongyin.tasks.task import Labels
from tongyin.text.normalising import Normaliser

log = logging.getLogger(__name__)

# Added weights start from nothing, so they need to move faster than pretrained ones.
NEW_WEIGHTS_RATE = 1e-3
# Lower layers hold what is general, and move this much less than the layer above.
LAYER_DECAY = 0.9
LEAST_STEPS = 300
CORRECTOR_TOKENS = 300_000
CORRECTOR_RATE = 5e-5  # a corrector lives on what the base knows, so it must forget less
ASSISTANT_LAYERS = 4
ASSISTANT_EPOCHS = 4
# So shallow a network learns large logs only with larger steps than a whole BERT would bear. Small logs lose by them.
LARGE_LOGS = 100_000  # tokens
LARGE_LOGS_RATE = 4e-4
HEADS_FACTOR = 12.5  # by which an assistant's heads outpace its layers, up to the next rate
MOST_HEADS_RATE = 5e-3


@dataclass(frozen=True, kw_only=True)
class Settings:
    epochs: int
    batch_size: int
    learning_rate: float

    @classmethod
    def choose(
        cls,
        data: Sequence[Example],
        epochs: int | None,
        batch_size: int | None,
        learning_rate: float | None,
        corrects: bool = False,
        is_shallow_assistant: bool = False,
    ) -> "Settings":
        """Choose batches that are worth an optimiser step, and more epochs where there would be too few steps."""
        examples = len(data)
        tokens = sum(len(side) + 1 for example in data for side in example.texts)
        worth_a_step = max(300 * examples // tokens, examples // 200, 8)
        batch_size = batch_size or max(2, min(worth_a_step, 32, examples // 25))
        if corrects:  # each epoch brings new errors and masks, so more of them go on helping
            epochs = epochs or min(max(round(CORRECTOR_TOKENS / tokens), 1), 12)
            learning_rate = learning_rate or CORRECTOR_RATE
        if is_shallow_assistant and tokens >= LARGE_LOGS:
            learning_rate = learning_rate or LARGE_LOGS_RATE
        least_epochs = ASSISTANT_EPOCHS if is_shallow_assistant else 3
        epochs = epochs or min(max(least_epochs, round(LEAST_STEPS / ceil(examples / batch_size))), 10)
        return cls(epochs=epochs, batch_size=batch_size, learning_rate=learning_rate or 1e-4)

    def rate_of(self, name: str, layers: int, finds_clauses: bool = False) -> float:
        if name.startswith(("classifier", "pooler")):
            return min(HEADS_FACTOR * self.learning_rate, MOST_HEADS_RATE) if finds_clauses else NEW_WEIGHTS_RATE
        if name.startswith("bert.embeddings"):
            return self.learning_rate * LAYER_DECAY**layers
        layer = re.search(r"\.layer\.(\d+)", name)
        return self.learning_rate * (LAYER_DECAY ** (layers - 1 - int(layer[1])) if layer else 1)


# Past this share of entities that end inside a Latin word or a number, such words are read letter by letter.
CUT_TOKENS_SHARE = 0.005


def normaliser_for(examples: Sequence[Example], language: str) -> Normaliser | None:
    """Written text is only ever simplified, since the other direction has to guess, and either harms Cantonese."""
    are_logs = any(example.transcript or example.hypotheses or example.slots for example in examples)
    normaliser = Normaliser.fit([example.transcript or example.text for example in examples], are_logs)
    return normaliser if normaliser.spoken or (language, normaliser.script) == ("cmn", "simplified") else None


def tokenizer_for(
    base: Path, examples: Sequence[Example], grown: bool = False, normaliser: Normaliser | None = None
) -> Tokenizer:
    with loading_from(base):
        tokenizer = Tokenizer.load(base)
    if grown:
        texts = ([normaliser(text).text if normaliser else text for text in example.texts] for example in examples)
        missing = missing_characters(texts, tokenizer)
        learnable = [character for character, count in missing.items() if count > 1]
        log.debug("Fine-tuning adds %d characters to the vocabulary.", len(learnable))
        tokenizer = tokenizer.extended(tokens_to_add(learnable, tokenizer))
    tokenized = ((example, tokenizer.tokenize(example.text)) for example in examples if example.spans)
    cuts = [cuts_a_token(span, tokens) for example, tokens in tokenized for span in example.spans]
    return tokenizer.spelling_out() if sum(cuts) > CUT_TOKENS_SHARE * len(cuts) else tokenizer


HELD_OUT_SHARE = 0.1
MOST_HELD_OUT = 1000


def hold_out(dataset: Dataset, seed: int, is_needed: bool = True) -> tuple[Dataset, list[Example]]:
    """Set a share of each label's examples apart. Rare labels stay whole in training, and equal texts stay together."""
    task = dataset.task
    keys = []
    groups: dict[Collection[str], dict[tuple[str, ...], None]] = defaultdict(dict)
    for example in dataset.examples:
        group, key = task.split_key(example)
        groups[group][key] = None
        keys.append(key)
    share = min(HELD_OUT_SHARE, MOST_HELD_OUT / len(dataset.examples))
    random = Random(seed)
    chosen = {key for own in groups.values() for key in random.sample(list(own), int(share * len(own)))}
    dev = [example for example, key in zip(dataset.examples, keys, strict=True) if key in chosen]
    kept = [example for example, key in zip(dataset.examples, keys, strict=True) if key not in chosen]
    rest = replace(dataset, examples=kept)
    purpose = "fit the scores" if task.edits_text else "judge the model"
    if not dev or not (task.edits_text or rest.labels() == dataset.labels()):
        if is_needed:
            log.warning("%s has too few examples to hold some out to %s.", dataset.path, purpose)
        return dataset, []
    if is_needed:
        log.info("Holding out %d examples to %s.", len(dev), purpose)
    return rest, dev


@dataclass(frozen=True, kw_only=True)
class TrainingJob:
    data: Dataset
    dev: Sequence[Example]
    base: Path
    tokenizer: Tokenizer
    language: str
    settings: Settings
    seed: int
    plain: bool = False  # ordinary fine-tuning, with none of what makes a model robust
    normaliser: Normaliser | None = None
    corpus: NgramCounts = field(default_factory=NgramCounts)
    hotwords: Hotwords | None = None
    confusions: Confusions | None = None
    templates: TemplateReader | None = None
    slot_types: dict[str, str] = field(default_factory=dict)
    markers: str = "none"
    marker_positions: str | None = None  # "own" or "shared", in place of what suits the base
    layers: int | None = None  # of the base's, the most that are kept
    source: str = "typed"
    starts_frozen: bool = False  # whether a head is first fitted on the base's untouched layers
    fine_tunes: bool | None = True  # None for a classifier that is fine-tuned only where that pays
    reads_clauses: bool = True  # whether an assistant's network finds them, which a run of format 3 did not learn
    labels: Labels | None = None  # in place of those that the data has
    base_name: str | None = None  # on the hub; a local path would mean nothing on a model card

    @property
    def shares_positions(self) -> bool | None:
        """Whether a word marker takes no position of its own. None leaves that as the base has it."""
        if self.marker_positions:
            return self.marker_positions == "shared"
        # A base that was pretrained without markers has only met characters side by side.
        return True if marker_kind(self.base, None) == "none" else None

    @property
    def context_keys(self) -> set[str]:
        """The columns of the hot words that a request can be held against."""
        slots = {slot.label for example in self.data.examples for slot in example.values}
        return slots | (self.templates.context_keys if self.templates else set())

    def record(self) -> dict[str, Any]:
        """Return what the manifest keeps of the run."""
        base = {"base": self.base_name} if self.base_name else {}
        layers = {"layers": self.layers} if self.layers else {}
        return {**base, **layers, "examples": len(self.data.examples), "seed": self.seed, **asdict(self.settings)}
