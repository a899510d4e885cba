"""Find what sounds like one of the user's terms. The language model has never met them, so the word list decides."""

from tongyin.hotwords import index
from tongyin.hotwords.matcher import apart
from tongyin.tasks.correct import Edit

USUAL_THRESHOLD = 0.4  # whoever lists names wants them found, so it is lower than that of other edits


def hotword_edits(text: str, hotwords: index.Hotwords, threshold: float) -> tuple[list[Edit], list[tuple[int, int]]]:
    """The edits that spell listed names as listed, and where the listed names are, which nothing else may edit."""
    scored = hotwords.matcher().in_text(text)
    edits: list[Edit] = []
    names = [each.hypothesis.span for each in scored if each.hypothesis.is_exact]
    for mention in (each.mention() for each in apart(each for each in scored if each.score >= threshold)):
        names.append((mention.start, mention.end))
        for start, end, meant in mention.changes:
            if edits and edits[-1].end == start > mention.start:
                start, meant = edits[-1].start, edits.pop().replacement + meant
            edits.append(Edit(start, end, text[start:end], meant, mention.match.score))
    return edits, sorted(set(names))
