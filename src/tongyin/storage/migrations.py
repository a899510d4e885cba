"""What earlier releases saved, brought to the present format as it is read. No other module knows an old format.

Each function takes a file's content and the format that it was saved in.
"""

from typing import Any

FORMAT_VERSION = 3

Content = dict[str, Any]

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
    return content


def migrated_corrector(content: Content) -> Content:
    """This file names no format, so its keys tell."""
    if weights := content["weights"]:
        search = {key: value for key, value in weights.get("search", _SEARCH_OF_FORMAT_1).items() if key != "all_kinds"}
        content = content | {"weights": weights | {"search": search}}
    return {"slips": {}} | content


def settings_of_stopped_run(saved_format: int) -> Content:
    """What a run must keep if it is resumed, where the default has changed since it started."""
    return {"marker_positions": "own"} if saved_format == 1 else {}
