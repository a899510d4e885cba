"""Choose the neurons of bert-base-chinese that show errors, fit their weights, and write them into the package."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from benchmarks.correction.tuning_sets import detector_pairs
from benchmarks.harness import parser
from tongyin.backends.torch_backend import load_correction_network
from tongyin.backends.weight_arrays import WeightArrays
from tongyin.corrector.language_model import (
    AFTER_GAP,
    BEFORE_GAP,
    DETECTOR,
    DETECTOR_OUTPUTS,
    IS_EXTRA,
    IS_WRONG,
    answer_ids,
    biases_of,
)
from tongyin.corrector.loading import corrector_parts
from tongyin.defaults import DEFAULT_BASE
from tongyin.nn.encoder import encode, pack
from tongyin.nn.hardware import Hardware
from tongyin.storage.folders import find_model
from tongyin.tasks.correct import differences, kind_of
from tongyin.tasks.examples import Example

NEURONS = {"wrong": 60, "extra": 30, "before_gap": 30, "after_gap": 30}  # more gain nothing on held-out rows
NEURONS_A_LAYER = 3072
NEURONS_A_ROUND = 10
SHORT_LIST = 200
L2_STRENGTH = 40
# The share of right characters that is kept, to stand for all: where BERT is uneasy, beside an error, and elsewhere.
KEPT_UNEASY = 0.6
KEPT_BESIDE = 0.3
KEPT_OTHERS = 0.06
HEADING = "# Fitted by benchmarks/correction/fit_detector.py. A term is a layer, a neuron in it, and a weight."


def signs_of(pair: Example) -> dict[int, list[int]]:
    """By offset."""
    signs = defaultdict(list)
    is_swap = sorted(pair.text) == sorted(pair.label)
    for change in differences(pair.text, pair.label):
        if is_swap or kind_of(change) != "missing":
            signs[change.start].append(IS_WRONG if is_swap or change.label else IS_EXTRA)
        else:
            signs[change.start - 1].append(BEFORE_GAP)
            signs[change.start].append(AFTER_GAP)
    return dict(signs)


@torch.no_grad()
def sampled(pairs: list[Example]) -> Iterator[dict[str, torch.Tensor]]:
    """At some positions: every neuron's activation, the right signs, and how many positions each stands for."""
    corrector = corrector_parts(DEFAULT_BASE)[1]
    hardware = Hardware.detect()
    random = np.random.default_rng(0)
    model = corrector.model
    network = load_correction_network(find_model(DEFAULT_BASE), answer_ids(model.tokenizer)).to(hardware.device)
    layers: list[torch.Tensor] = []
    for group in corrector.passages([pair.text for pair in pairs]):
        layers.clear()
        batch = pack([model.framer.window(passage.ids, range(len(passage))) for passage in group], hardware.device)
        with hardware.autocast():
            hidden = encode(network.bert, network.embed(batch), batch, watch=lambda _, seen: layers.append(seen))
            answers = network.head(hidden).float().log_softmax(dim=1)
        places = [(p, at, signs_of(pairs[owner])) for p, owner in group.items() for at in range(len(p))]
        signs = torch.zeros(len(places), len(DETECTOR_OUTPUTS))
        counts = torch.zeros(len(places), len(DETECTOR_OUTPUTS))
        for row, (passage, at, wanted) in enumerate(places):
            column = model.column_of_id.get(passage.ids[at])
            if column is not None:
                offset = int(passage.offsets[at])
                beside = KEPT_BESIDE if {offset - 1, offset + 1} & wanted.keys() else KEPT_OTHERS
                share = 1 if offset in wanted else KEPT_UNEASY if answers[row, column] < -0.02 else beside
                if random.random() < share:
                    signs[row, wanted.get(offset, [])] = 1
                    counts[row, slice(None) if passage.editable[at] else AFTER_GAP] = 1 / share
        kept = counts.any(dim=1)
        yield {
            "activations": torch.cat(layers, dim=1).cpu()[kept].bfloat16(),
            "signs": signs[kept],
            "counts": counts[kept],
        }


def regression(values: torch.Tensor, right: torch.Tensor, counts: torch.Tensor) -> torch.Tensor:
    """Logistic. The first column is all ones, and so is not pulled towards zero."""
    weights = torch.zeros(values.shape[1], requires_grad=True)
    pull = L2_STRENGTH * values.var(dim=0)
    optimiser = torch.optim.LBFGS([weights], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        total = torch.nn.functional.binary_cross_entropy_with_logits(values @ weights, right, counts, reduction="sum")
        total = total + pull @ weights**2 / 2
        total.backward()
        return total

    optimiser.step(loss)
    return weights.detach()


def best_neurons(
    activations: torch.Tensor, right: torch.Tensor, counts: torch.Tensor, size: int
) -> tuple[list[int], list[float]]:
    """Forward selection by the score test. Returns the neurons, and the bias followed by their weights."""
    chosen = list[int]()
    squares = activations * activations
    while True:
        values = torch.cat([torch.ones(len(right), 1), activations[:, chosen].float()], dim=1)
        weights = regression(values, right, counts)
        if len(chosen) >= size:
            return chosen, weights.tolist()
        chance = torch.sigmoid(values @ weights)
        residuals = counts * (right - chance)
        curvature = counts * chance * (1 - chance)
        slopes, means = (torch.stack([residuals, curvature]).bfloat16() @ activations).float()
        spreads = (curvature.bfloat16()[None] @ squares)[0].float() - means**2 / curvature.sum()
        short = (slopes**2 / (spreads + 3)).index_fill(0, torch.tensor(chosen).long(), 0).topk(SHORT_LIST).indices
        # Among these, each is judged by what it adds to those before it.
        candidates = activations[:, short].float()
        old, new = (each * curvature.sqrt()[:, None] for each in (values, candidates))
        new = new - old @ torch.linalg.lstsq(old, new).solution
        overlaps = new.T @ new + torch.diag(L2_STRENGTH * candidates.var(dim=0) + 1)
        slopes = candidates.T @ residuals
        for _ in range(NEURONS_A_ROUND):
            best = (slopes**2 / overlaps.diag().clamp(min=1e-3)).argmax()
            chosen.append(int(short[best]))
            shares = overlaps[best] / overlaps[best, best]
            slopes = slopes - shares * slopes[best]
            overlaps = overlaps - torch.outer(shares, overlaps[best])


def fit(cases: dict[str, torch.Tensor], path: Path) -> None:
    sections = []
    stored = WeightArrays(find_model(DEFAULT_BASE))
    fingerprint = []
    for at, sign in enumerate(DETECTOR_OUTPUTS):
        chosen, (bias, *weights) = best_neurons(
            cases["activations"], cases["signs"][:, at], cases["counts"][:, at], NEURONS[sign]
        )
        places = [divmod(neuron, NEURONS_A_LAYER) for neuron in chosen]
        terms = [[*place, round(weight, 2)] for place, weight in zip(places, weights, strict=True)]
        lines = (", ".join(map(str, terms[first : first + 6])) for first in range(0, len(terms), 6))
        sections.append(f"[{sign}]\nbias = {bias:.2f}\nterms = [\n" + "".join(f"  {line},\n" for line in lines) + "]")
        fingerprint += [[layer, n, round(float(stored[biases_of(layer)][n]), 3)] for layer, n in places[:2]]
    known_by = f"# The biases of some of these neurons in {DEFAULT_BASE}.\nfingerprint = {fingerprint}"
    path.write_text("\n\n".join([HEADING, known_by, *sections]) + "\n", encoding="utf-8")


def main() -> None:
    options = parser(__doc__).parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    cache = options.out / "activations.safetensors"
    if not cache.exists():
        parts = list(sampled(detector_pairs(options.data)))
        save_file({name: torch.cat([part[name] for part in parts]) for name in parts[0]}, cache)
    fit(load_file(cache), DETECTOR)


if __name__ == "__main__":
    main()
