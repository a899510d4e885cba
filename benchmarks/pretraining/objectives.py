"""Whether each objective learns: a small BERT gets the same steps of each recipe, and of plain masked LM as a control.

Finished runs are kept, so a stopped benchmark goes on where it was.
"""

import os
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

import tongyin
from benchmarks.harness import parser, print_header, print_row
from benchmarks.pretraining import probes
from benchmarks.pretraining.recipes import THESAURUS, THESAURUS_ENCODING
from benchmarks.pretraining.small_base import write_small_base
from tongyin.formats.files import read_lines
from tongyin.formats.outputs import Output
from tongyin.storage.layout import KEPT_STEP

CONTROL = "bert"
POINTS = 5
TEST_SHARE = 0.05
SMALL_RUN = """extends = "{name}"
sequence_length = 18
batch_size = 48
learning_rate = 1e-3
new_weights_rate_factor = 1
dropout = 0
tokens_per_pass = 4096
grow_vocabulary = false  # the small base has the common characters of both languages, so the control has them too
keep_every = {interval}
"""
COLOURS = ("#0072b2", "#d55e00")

# For each title, each recipe's value at each kept step.
Curves = dict[str, dict[str, list[float]]]


def write_corpora(data: Path, out: Path) -> dict[str, Path]:
    """The test text shares no line with the training text. The Cantonese one is from another source altogether."""
    mandarin = list(filter(str.strip, read_lines(data / "mandarin-text/CLUECorpusSmall_bert_sampled.txt")))
    cut, sentences = int(len(mandarin) * (1 - TEST_SHARE)), data / "cantonese-sentences"
    cantonese = [line for path in sorted(sentences.glob("canclid/*")) for line in read_lines(path) if line.strip()]
    texts = {"cmn": mandarin[:cut], "yue": cantonese}
    for language, lines in (("cmn", mandarin[cut:]), ("yue", list(read_lines(sentences / "abc/yue.txt")))):
        seen = set(texts[language])
        texts[f"{language}-test"] = [line for line in lines if len(line) > 8 and line not in seen]
    for name, lines in texts.items():
        Output(out / f"{name}.txt").write_text("\n".join(lines))
    return {name: out / f"{name}.txt" for name in texts}


def pretrained(name: str, corpus: Path, base: Path, steps: int, data: Path, out: Path) -> list[Path]:
    """The base, and each kept step."""
    interval = steps // POINTS
    Output(recipe := out / f"{name}.toml").write_text(SMALL_RUN.format(name=name, interval=interval))
    synonyms = data / THESAURUS if name == "markbert" else None
    folder = tongyin.pretrain(
        corpus, out / name, recipe=recipe, base=base, steps=steps, resume=True, synonyms=synonyms,
        synonyms_encoding=THESAURUS_ENCODING,
    ).path  # fmt: skip
    return [base, *(folder / f"{KEPT_STEP}{point * interval}" for point in range(1, POINTS + 1))]


def plot(curves: Curves, steps: int, path: Path) -> None:
    figure = Figure(figsize=(10, 3), layout="constrained")
    for axes, (title, lines) in zip(figure.subplots(1, len(curves)), curves.items(), strict=True):
        for (name, values), colour in zip(lines.items(), COLOURS, strict=True):
            label = f"{name} (control)" if name == CONTROL else name
            axes.plot([point * steps // POINTS for point in range(POINTS + 1)], values, "o-", color=colour, label=label)
        axes.set(title=title, xlabel="Steps")
        axes.legend(frameon=False)
        axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.hashsalt": "tongyin", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--steps", type=int, default=400)
    options = arguments.parse_args()
    data, out = options.data, options.out / "objectives"
    out.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("TONGYIN_PRECISION", "fp32")  # at this size bf16 is slower
    corpora = write_corpora(data, out)
    texts = [line for name in ("cmn", "yue") for line in read_lines(corpora[name])]
    base, marked = write_small_base(texts, out / "base"), write_small_base(texts, out / "marked", has_markers=True)
    languages = {CONTROL: "cmn", "pmbert": "cmn", "markbert": "cmn", "cantonese": "yue"}
    runs = {
        name: pretrained(name, corpora[code], marked if name == "markbert" else base, options.steps, data, out)
        for name, code in languages.items()
    }
    measures = {
        "Loss on a masked syllable": ("pmbert", probes.syllable_loss(base, corpora["cmn-test"])),
        "Swapped words detected, AUC": ("markbert", probes.detection(base, corpora["cmn-test"], data, out)),
        "Loss on everyday Cantonese": ("cantonese", probes.token_loss(base, corpora["yue-test"])),
    }
    curves: Curves = {
        title: {name: list(map(probe, runs[name])) for name in (recipe, CONTROL)}
        for title, (recipe, probe) in measures.items()
    }
    plot(curves, options.steps, out / "objectives.svg")
    print_header(["Measure", "Recipe", "At the start", "After the recipe", "After the control"])
    for title, lines in curves.items():
        (recipe, own), (_, control) = lines.items()
        print_row(title, recipe, *(f"{value:.2f}" for value in (own[0], own[-1], control[-1])))
    print()
    print_header(["SMP2017 accuracy with --plain", *probes.TESTS])
    print_row("No pretraining", *probes.intent_accuracies(base, data, out / "base-smp2017"))
    for name in (CONTROL, "pmbert", "markbert"):
        print_row(name, *probes.intent_accuracies(runs[name][-1], data, out / f"{name}-smp2017"))


if __name__ == "__main__":
    main()
