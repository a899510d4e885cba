"""Each table of the two papers as rows, data sets and noise rates. A row is a recipe with one line changed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    recipe: str | None = None  # TOML; None for the base as it is
    tuning: str = "plain"
    markers: bool | None = None


@dataclass(frozen=True)
class Table:
    rows: dict[str, Row]
    suites: tuple[str, ...] = ("weibo", "msra", "smp2017", "tnews")
    rates: tuple[float, ...] = (0.2,)
    class_metric: str = "macro_f1"
    trains_on_noise: bool = False


def _recipe(name: str, *lines: str) -> Row:
    return Row("\n".join([f'extends = "{name}"', *lines]))


def _pmbert_with(key: str, *values: object) -> dict[str, Row]:
    return {str(value): _recipe("pmbert", f"{key} = {value!r}") for value in values}


BERT = {"BERT": Row()}
PMBERT = {"PmBERT": _recipe("pmbert")}
MARKBERT = {"MarkBERT": _recipe("markbert")}
_MARKBERT_ROWS = {
    **BERT,
    "BERT continued, whole words": _recipe("bert", "masking.whole_words = 0.5"),
    **MARKBERT,
    "MarkBERT by part of speech": _recipe("markbert", 'markers.kind = "part of speech"'),
}
_CLUE = ("tnews", "iflytek", "afqmc", "ocnli", "wsc", "csl")

TABLES = {
    "pmbert-2": Table(
        {
            **BERT,
            "BERT-adv": Row(tuning="adversarial"),
            "PERT": Row(tuning="pinyin only"),
            "Pinyin fused after the encoder": Row(tuning="pinyin fused after"),
            "Pinyin concatenated": Row(tuning="pinyin concatenated"),
            "Pinyin added": Row(tuning="pinyin added"),
            "PmBERT without pinyin": Row(PMBERT["PmBERT"].recipe, "without pinyin"),
            **PMBERT,
        },
        rates=(0, 0.2),
    ),
    "pmbert-3": Table(
        {
            f"{1 - 2 * one:.1f}-{one}-{one}": _recipe("pmbert", f"sound = {{token_only = {one}, sound_only = {one}}}")
            for one in (0.4, 0.3, 0.2, 0.1)
        }
    ),
    "pmbert-4": Table(_pmbert_with("masking.replacement", "homophone evenly", "homophone"), rates=(0, 0.2)),
    "pmbert-5": Table(
        BERT | _pmbert_with("sound.representation", "syllable", "syllable+tone", "initial+final", "initial+final+tone")
    ),
    "pmbert-6": Table(_pmbert_with("sound.use", "confusion set", "mixed", "mixed+out", "parallel", "parallel+out")),
    "pmbert-7": Table(BERT | PMBERT, ("msra", "smp2017"), (0, 0.1, 0.2, 0.5), trains_on_noise=True),
    "pmbert-mask-rate": Table(_pmbert_with("masking.rate", 0.1, 0.2, 0.3, 0.4, 0.5)),
    "pmbert-curves": Table(BERT | PMBERT, ("msra", "smp2017"), (0, 0.1, 0.2, 0.5)),
    "markbert-1": Table(_MARKBERT_ROWS, ("msra", "ontonotes"), (0,)),
    "markbert-2": Table(_MARKBERT_ROWS, _CLUE, (0,), "accuracy"),
    "markbert-3": Table(
        {
            **MARKBERT,
            "Masked LM only": _recipe("markbert", "detection.swapped = 0"),
            "No swaps by sound": _recipe("markbert", "detection.by_sound = false"),
            "No swaps by synonym": _recipe("markbert", "detection.by_synonym = false"),
            "Pretrained without markers": _recipe("markbert", 'markers.kind = "none"'),
            "Fine-tuned without markers": Row(MARKBERT["MarkBERT"].recipe, markers=False),
        },
        ("msra", "ontonotes", *_CLUE[:3]),
        (0,),
        "accuracy",
    ),
}
