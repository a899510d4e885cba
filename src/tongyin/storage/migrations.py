"""What earlier releases saved, brought to the present format as it is read.

`corrector_migrations` and `part_migrations` have the rest.
"""

from typing import Any

FORMAT_VERSION = 4

Content = dict[str, Any]


def migrated_manifest(content: Content, saved_format: int) -> Content:
    if saved_format == 1 and content["task"] == "correct":  # `restores` stood for `fitted`
        return content | {"restores": False, "fitted": content["restores"]}
    if saved_format == 3:
        return content | {"int8_graph": content.get("int8", False)}
    return content


def migrated_schema(content: Content) -> Content:
    """Bring commands.json to the present format.

    Format 3 cut requests with trigrams, and its weights were for features that are gone.
    """
    if "trigrams" not in content:
        return content
    return {key: value for key, value in content.items() if key not in ("trigrams", "weights")}


def migrated_syllables(arrays: Content) -> Content:
    return {"idf" if name == "rarity" else name: array for name, array in arrays.items()}


def settings_of_stopped_run(saved_format: int) -> Content:
    """Return the settings that a resumed run must keep, where the default has changed since it started."""
    kept: Content = {}
    if saved_format <= 1:
        kept["marker_positions"] = "own"
    if saved_format <= 2:
        kept["fine_tunes"] = True
    if saved_format <= 3:
        kept["starts_frozen"] = False
        kept["reads_clauses"] = False
    return kept
