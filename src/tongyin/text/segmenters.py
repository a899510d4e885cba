"""Runs of Han characters as words, with one set of parts of speech for both languages."""

from tongyin.errors import require_cantonese
from tongyin.text.script import simplified, traditional

# Saved models depend on this order: it gives each part of speech its marker.
PARTS_OF_SPEECH = (
    "other", "noun", "name", "verb", "adjective", "adverb", "pronoun", "number", "preposition", "conjunction",
    "particle", "punctuation",
)  # fmt: skip
# jieba's tags, by their first letters, and the Universal Dependencies tags that pycantonese gives.
_TAGS = {
    "noun": "n f s t j NOUN",
    "name": "nr ns nt nz PROPN",
    "verb": "v VERB AUX",
    "adjective": "a b z ADJ",
    "adverb": "d ADV",
    "pronoun": "r PRON DET",
    "number": "m q NUM",
    "preposition": "p ADP",
    "conjunction": "c CCONJ SCONJ",
    "particle": "u y e PART INTJ",
}
_PART_OF_TAG = {tag: part for part, tags in _TAGS.items() for tag in tags.split()}


def segment(run: str, language: str) -> list[tuple[int, str]]:
    """The length and part of speech of each word. A segmenter reads the script that its word list is in."""
    if language == "yue":
        require_cantonese()
        import pycantonese

        tagged = pycantonese.pos_tag(pycantonese.segment(traditional(run)))
        return [(len(word), _PART_OF_TAG.get(tag, "other")) for word, tag in tagged]
    import rjieba

    tagged = rjieba.tag(simplified(run))
    return [(len(word), _PART_OF_TAG.get(tag[:2]) or _PART_OF_TAG.get(tag[:1], "other")) for word, tag in tagged]
