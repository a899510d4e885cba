"""PmBERT's Figure 5: characters placed by t-SNE of their embeddings and coloured by pinyin, a panel for each model."""

from argparse import ArgumentParser
from pathlib import Path

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize

from tongyin.nn.tokens import Tokenizer
from tongyin.nn.weights import load_base
from tongyin.phonetics.languages import get_language
from tongyin.phonetics.words import character_counts
from tongyin.storage.folders import find_model

SYLLABLES = ("jiu", "han", "jiao", "shi", "li", "yuan", "xin", "bao", "fu", "qing")
EACH = 10


def draw(axes: Axes, model: str, font: str) -> None:
    folder = find_model(model)
    reading = get_language("cmn").main_reading
    network = load_base(folder)
    ids = Tokenizer.load(folder).ids
    common = [character for character, _ in character_counts("cmn").most_common() if character in ids]
    chosen = [c for syllable in SYLLABLES for c in [c for c in common if reading(c) == syllable][:EACH]]
    rows = [ids[c] for c in chosen]
    colours = np.array([SYLLABLES.index(reading(c)) for c in chosen])
    embedded = network.bert.embeddings.word_embeddings.weight[rows]
    sound = network.parallel_sound
    if sound:
        embedded = embedded + sound(sound.of_token[rows])
    vectors = normalize(embedded.detach().numpy())
    nearest = (vectors @ vectors.T - 2 * np.eye(len(vectors))).argmax(axis=1)
    points = TSNE(perplexity=EACH, random_state=0).fit_transform(vectors)
    for place, syllable in enumerate(SYLLABLES):
        axes.scatter(
            points[colours == place, 0], points[colours == place, 1], s=260, alpha=0.45, linewidths=0, label=syllable
        )
    for character, (x, y) in zip(chosen, points, strict=True):
        axes.text(x, y, character, ha="center", va="center", fontfamily=font)
    title = f"{Path(model).name}: the nearest of these is a homophone for {np.mean(colours[nearest] == colours):.0%}"
    axes.set(title=title, xticks=[], yticks=[])


def main() -> None:
    arguments = ArgumentParser(description=__doc__)
    arguments.add_argument("models", nargs="+")
    arguments.add_argument("--out", type=Path, default=Path("tsne.png"))
    arguments.add_argument("--font", default="Noto Sans CJK JP", help="an installed font with Chinese characters")
    options = arguments.parse_args()
    if options.font not in font_manager.get_font_names():
        arguments.error(f"The font {options.font} is not installed. Name one that has Chinese characters with --font.")
    figure = Figure(figsize=(7 * len(options.models), 7), layout="constrained")
    for axes, model in zip(figure.subplots(1, len(options.models), squeeze=False)[0], options.models, strict=True):
        draw(axes, model, options.font)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=len(SYLLABLES))
    figure.savefig(options.out)


if __name__ == "__main__":
    main()
