"""How often an export answers as its original does."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import eq
from random import Random

from tongyin.defaults import DEMO_DATA
from tongyin.inference.predictor import Model
from tongyin.names.index import Hotwords
from tongyin.phonetics.noise import Noise
from tongyin.tasks.correct import with_changes
from tongyin.tasks.datasets import TASKS, read_inputs
from tongyin.tasks.examples import Example
from tongyin.text.spans import Span

NOISE = 0.2
TEXTS = 100
LONG_TEXT = 200
ALONE = 6


@dataclass(frozen=True)
class Agreement:
    """How alike an export and its original answer `texts` texts: clean and noisy, short and long, together and alone.

    The last two fields are the shares of clean answers that each model keeps at 20% noise.
    """

    texts: int
    same_answers: float
    original_under_noise: float
    export_under_noise: float


def compare(
    original: Model, exported: Model, examples: Sequence[Example] | None, hotwords: Hotwords | None
) -> Agreement:
    """Run both models on the `examples`, or else on sentences from the demo. `hotwords` are those of the export."""
    random = Random(0)
    if examples is None:
        texts = [example.text for example in read_inputs(DEMO_DATA / "logs.jsonl")]
        examples = [Example(text, random.choice(texts) if original.pairs else None) for text in texts]
    clean = random.sample(list(examples), min(TEXTS, len(examples)))
    clean.append(Example("".join(example.text for example in clean * LONG_TEXT)[:LONG_TEXT], clean[0].pair))
    noise = Noise(original.language)
    noisy = [example.with_noise(noise, NOISE, random)[0] for example in clean]
    of_original = _answers(original, clean + noisy, hotwords)
    of_export = _answers(exported, clean + noisy)
    of_export_alone = [answer for example in clean[:ALONE] for answer in _answers(exported, [example])]
    same = [*map(eq, of_original, of_export), *map(eq, of_original, of_export_alone)]

    def share_kept(answers: list[list[Span]]) -> float:
        """Return the share of noisy texts that get the same answer as their clean text."""
        if TASKS[original.task].edits_text:  # its answer is the text that it arrives at
            texts = [with_changes(example.text, edits) for example, edits in zip(clean + noisy, answers, strict=True)]
            return sum(map(eq, texts, texts[len(clean) :])) / len(clean)
        return sum(map(eq, answers, answers[len(clean) :])) / len(clean)

    return Agreement(len(same), sum(same) / len(same), share_kept(of_original), share_kept(of_export))


def _answers(model: Model, examples: Sequence[Example], hotwords: Hotwords | None = None) -> list[list[Span]]:
    return list(map(TASKS[model.task].predicted, model.stream(examples, hotwords=hotwords)))
