"""What earlier releases saved, brought to the present format as it is read. No other module knows an old format."""

from typing import Any

FORMAT_VERSION = 4

Content = dict[str, Any]

_GONE = ("all_kinds", "worth_another_round", "round_reach")  # from a search
_NEVER = 99  # log odds that no place reaches
# Format 1 had one search. Its weights have met no swap, and no extra character but a doubled or a flagged one.
_SEARCH_OF_FORMAT_1 = {
    "least_suspicion": {"wrong": -_NEVER, "missing": -4.4, "extra": _NEVER, "swapped": _NEVER},
    "worth_weighing": {"wrong": 0.05, "missing": 0.1, "extra": 0.15, "swapped": 1},
    "trial_context": 9,
}


def migrated_manifest(content: Content, saved_format: int) -> Content:
    if saved_format == 1 and content["task"] == "correct":  # `restores` stood for `fitted`
        return content | {"restores": False, "fitted": content["restores"]}
    if saved_format == 3:
        return content | {"int8_graph": content.get("int8", False)}
    return content


def migrated_corrector(content: Content) -> Content:
    """This file names no format, so its keys tell."""
    if weights := content["weights"]:
        search = {key: value for key, value in weights.get("search", _SEARCH_OF_FORMAT_1).items() if key not in _GONE}
        tables = {
            step: {kind: {_renamed(name): weight for name, weight in own.items()} for kind, own in kinds.items()}
            for step, kinds in weights["tables"].items()
        }
        content = content | {"weights": weights | {"search": search, "tables": tables}}
    return {"slips": {}} | content


def _renamed(feature: str) -> str:
    return feature.replace("unease", "log_error").replace("stranded", "bound_form")


def migrated_schema(content: Content) -> Content:
    """Format 3 cut requests with trigrams, and its weights were for features that are gone."""
    if "trigrams" not in content:
        return content
    return {key: value for key, value in content.items() if key not in ("trigrams", "weights")}


def migrated_syllables(arrays: Content) -> Content:
    return {"idf" if name == "rarity" else name: array for name, array in arrays.items()}


def settings_of_stopped_run(saved_format: int) -> Content:
    """What a run must keep if it is resumed, where the default has changed since it started."""
    kept: Content = {}
    if saved_format <= 1:
        kept["marker_positions"] = "own"
    if saved_format <= 2:
        kept["fine_tunes"] = True
    if saved_format <= 3:
        kept["starts_frozen"] = False
        kept["reads_clauses"] = False
    return kept
