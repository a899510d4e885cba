"""The corrector.json of formats 1 to 3, brought to the present format as it is read.

Those had three steps, each a logistic regression for each kind of error. The first is now the pruner, and the other two
are joined into the ranker.
"""

from collections.abc import Callable
from math import log
from typing import Any

from tongyin.storage.manifest import Manifest

Content = dict[str, Any]
Table = dict[str, float]  # the weight of each feature

KINDS = ("wrong", "missing", "extra", "swapped")
_NEVER = 99  # log odds that no place reaches
# Format 1 had one search. Its weights have met no swap, and no extra character but a doubled or a flagged one.
_SEARCH_OF_FORMAT_1 = {
    "least_suspicion": {"wrong": -_NEVER, "missing": -4.4, "extra": _NEVER, "swapped": _NEVER},
    "worth_masking": dict.fromkeys(KINDS, 0.008),
    "worth_weighing": {"wrong": 0.05, "missing": 0.1, "extra": 0.15, "swapped": 1},
}
# A rule raised the log odds of a word that the document uses elsewhere. These weights do about the same.
_DOCUMENT_WEIGHTS = {"meant_uses_2": 0.5, "written_uses_2": -1.0}

# Where training left BERT alone, it added weights for these features to the defaults, and moved their biases.
_OWN_FEATURES = ("phrase_meant", "phrase_written", "known_slip")
_BIASES_OF_FORMAT_3 = {
    "written": (1.04, -2.24, -2.04, 0.77),
    "masked": (-1.84, -2.54, -6.91, -0.81),
    "typed": (-0.72, -1.93, 0.89, 0.23),
    "speech": (-1.89, -1.01, -0.17, 0.07),
    "yue": (-0.86, -0.21, -0.28, -1.95),
}


def migrated_corrector(content: Content, manifest: Manifest, default_weights: Callable[[], Content]) -> Content:
    """Bring corrector.json to the present format.

    This file names no format, so its keys tell. `default_weights` gives those of an untrained corrector.
    """
    old = content["weights"]
    if old and "tables" in old:
        weights = _on_defaults(old, manifest, default_weights()) if manifest.detector else _own(old)
        thresholds = {kind: old.get("kind_thresholds", {}).get(kind, old["threshold"]) for kind in KINDS}
        content = content | {"weights": weights | {"thresholds": thresholds}}
    return {"slips": {}} | content


def _own(old: Content) -> Content:
    """Convert the weights of a fine-tuned corrector. Each was fitted to the user's BERT, so each is kept."""
    search = _SEARCH_OF_FORMAT_1 | old.get("search", {})
    written, masked, weighed = (_tables(old, step) for step in ("written", "masked", "weighed"))
    ranker = {}
    for kind in KINDS:
        masked_odds = _substituted(masked[kind], "written_odds", written[kind])
        last = _substituted(weighed[kind], "written_odds", written[kind])
        # The last step also weighed the positive part of these odds, and saw no candidate below a least score.
        # A hidden unit does each.
        least = min(search["worth_weighing"][kind], 0.999)
        shortfall = _sum({"base": log(least / (1 - least))}, masked_odds, -1)
        ranker[kind] = {
            "linear": _substituted(last, "masked_odds", masked_odds) | _DOCUMENT_WEIGHTS,
            "hidden": {name: [masked_odds.get(name, 0), weight] for name, weight in shortfall.items()},
            "output": [weighed[kind].get("masked_odds_over_even", 0), -_NEVER],
        }
    return {
        "least_suspicion": search["least_suspicion"],
        "pruner": {kind: {"linear": table} for kind, table in written.items()},
        "worth_rereading": search["worth_masking"],
        "ranker": ranker,
    }


def _on_defaults(old: Content, manifest: Manifest, weights: Content) -> Content:
    """Add what training learnt to today's defaults, as it was added to those of its day."""
    last = "yue" if manifest.language == "yue" else manifest.training.get("source", "typed")
    for at, kind in enumerate(KINDS):
        learnt = {}
        for step, defaults in (("written", "written"), ("masked", "masked"), ("weighed", last)):
            table = old["tables"][step][kind]
            learnt[step] = {name: table.get(name, 0) for name in _OWN_FEATURES}
            learnt[step]["base"] = table["base"] - _BIASES_OF_FORMAT_3[defaults][at]
        trust = old["tables"]["weighed"][kind]["masked_odds"]
        for step, added in (
            ("pruner", learnt["written"]),
            ("ranker", _sum(learnt["weighed"], learnt["masked"], trust)),
        ):
            weights[step][kind]["linear"] = _sum(weights[step][kind]["linear"], added)
    return weights


def _tables(old: Content, step: str) -> dict[str, Table]:
    tables = {kind: old["tables"][step].get(kind, {"base": -_NEVER}) for kind in KINDS}
    return {kind: {_renamed(name): weight for name, weight in table.items()} for kind, table in tables.items()}


def _renamed(feature: str) -> str:
    return feature.replace("unease", "log_error").replace("stranded", "bound_form")


def _substituted(table: Table, feature: str, definition: Table) -> Table:
    """Put the weights that a feature was computed from in its place."""
    others = {name: weight for name, weight in table.items() if name != feature}
    return _sum(others, definition, table.get(feature, 0))


def _sum(table: Table, other: Table, factor: float = 1) -> Table:
    return {name: table.get(name, 0) + factor * other.get(name, 0) for name in table | other}
