"""Three steps from every candidate in a text to the few that are worth acting on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import log

import numpy as np

from tongyin.corrector.features import PLACE_ENDINGS, word_features, words_at
from tongyin.corrector.generation import CandidateGenerator
from tongyin.corrector.language_model import EXTRA_FLAG, Query, ScoredPassage, error_scores
from tongyin.corrector.passages import MISSING, WRONG, Candidate, Passage, by_passage
from tongyin.corrector.weights import Weights, log_odds, probability
from tongyin.text.script import simplified

MASK_SPACING = 4  # places that are masked in one window have at least this many tokens between them
SHARED_WINDOWS = 3  # for each passage
EDITED_CONTEXT = 10  # tokens on each side of an edit that is read as made
# The word list holds common slips too, such as 自已 and 租凭. One gives way to a word that sounds unlike it only if the
# edit has this score, and the other word is this much likelier in logs.
SURE, FAR_COMMONER = 0.85, log(100)
# In logs. Below this margin over its parts, a word is often a chance pair, such as 日期 in 1日期 for 1日起.
CLEAR_WORD = 3

Place = list[Candidate]  # with the same start and end, the likeliest first

_ASKS_THE_WAY = re.compile(r"(?:(?P<surely>导航[到去至])|我要去)\w*$")
_ANTECEDENTS = {
    "他": re.compile("[男爸爹哥弟叔伯舅爷]|父亲|先生|丈夫|老公|儿子|(?<!其)他"),
    "她": re.compile("[女妈娘姐妹姨婶嫂婆她]|母亲|奶奶|姑姑|太太|妻子|夫人"),
}


class Ranker:
    """Each step adds features to some candidates and returns them, scored."""

    def __init__(self, passages: Sequence[Passage], generator: CandidateGenerator, weights: Weights) -> None:
        self._model, self._generator, self._weights, self._search = generator.model, generator, weights, weights.search
        self._words: dict[Candidate, tuple[str, str]] = {}  # at the place, as written and as edited
        answers = self._model.read(passages)
        self._scored = {
            passage: ScoredPassage.of(passage, answer, self._model, generator.words)
            for passage, answer in zip(passages, answers, strict=True)
        }

    def as_written(self) -> list[Candidate]:
        """BERT was taught to see through wrong tokens, so one pass with no mask shows where to look."""
        found = [each for scored in self._scored.values() for each in self._generator.everywhere(scored, self._search)]
        return self._weights.scored(found, "written")

    def masked(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """What the context alone would put at the doubtful places."""
        windows = [window for group in by_passage(candidates).values() for window in self._windows(group)]
        answers = self._model.ask([self._masked_query([place[0] for place in places]) for places in windows])
        found = []
        for places, (answer, _) in zip(windows, answers, strict=True):
            widths = np.cumsum([max(place[0].end - place[0].start, 1) for place in places])
            for place, hidden in zip(places, np.split(answer, widths), strict=False):
                more = self._generator.under_mask(place[0], hidden, self._scored[place[0].passage], self._search)
                for candidate in {candidate.meant: candidate for candidate in (*more, *place)}.values():
                    candidate.features |= self._masked_features(candidate, hidden)
                    candidate.features["written_odds"] = log_odds(candidate.score)
                    found.append(candidate)
        return self._weights.scored(found, "masked")

    def weighed(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        """The likely candidates, each against its rivals."""
        chosen, words = [], self._words
        for group in by_passage(candidates).values():
            for candidate in (each for each in group if each.score >= self._search.worth_weighing[each.kind]):
                candidate.features |= _against_rivals(candidate, group)
                if candidate.kind == WRONG:
                    words[candidate] = words_at(candidate, self._scored[candidate.passage])
                    candidate.features |= word_features(words[candidate], self._generator.words.counts)
                chosen.append(candidate)
        self._try(unmaskable := [candidate for candidate in chosen if candidate.kind != WRONG])
        self._read_edited(unmaskable)
        self._weights.scored(chosen, "weighed")
        for candidate, (written, meant) in words.items():
            candidate.score = _in_document(candidate, written, meant)
        return chosen

    def with_grounds(self, weighed: Iterable[Candidate]) -> list[Candidate]:
        """Some edits need more than a score."""
        words = self._words
        return [each for each in weighed if has_grounds(each) and not (each in words and _unmakes(each, *words[each]))]

    def _windows(self, candidates: list[Candidate]) -> list[list[Place]]:
        """For each window over one passage, the places that it masks, from left to right."""
        least, places = self._search.worth_masking, defaultdict(list)
        for candidate in candidates:
            if candidate.score >= least[candidate.kind] / 10:
                places[candidate.start, candidate.end].append(candidate)
        doubtful = [place for place in places.values() if sum(each.score / least[each.kind] for each in place) >= 1]
        windows: list[list[Place]] = [[] for _ in range(SHARED_WINDOWS)]
        for place in doubtful:
            for others in windows:
                gaps = sum(other[0].kind == MISSING for other in others)  # each makes the window longer
                if gaps < 2 and all(place[0].distance(other[0]) >= MASK_SPACING for other in others):
                    others.append(place)
                    break
        return [sorted(places, key=lambda place: place[0].start) for places in windows if places]

    def _masked_query(self, places: list[Candidate]) -> Query:
        ids, context, parts, read = places[0].passage.ids, self._search.masked_context, [], list[int]()
        done = max(places[0].start - context, 0)
        for place in places:
            parts.append(ids[done : place.start])
            at, width = sum(map(len, parts)), max(place.end - place.start, 1)
            parts.append(np.full(width, self._model.tokenizer.mask_id))
            read += range(at, at + width)
            done = place.end
        return np.concatenate([*parts, ids[done : done + context]]), read

    def _masked_features(self, candidate: Candidate, hidden: np.ndarray) -> dict[str, float]:
        features = {"hidden_best": float(hidden[:, :EXTRA_FLAG].max(axis=1).sum())}
        sides: dict[str, Sequence[int | None]] = {
            "hidden_written": self._scored[candidate.passage].columns[candidate.start : candidate.end],
            "hidden_meant": [self._model.column[character] for character in candidate.meant],
        }
        for name, columns in sides.items():
            if columns:
                value = float(sum(row[column] for row, column in zip(hidden, columns, strict=True)))
                # The first few nats say more than the rest, where the model only knows that it is surprised.
                features |= {name: max(value, -20), f"{name}_top": max(value, -4)}
        if "hidden_meant" in features and "hidden_written" in features:
            gain = features["hidden_meant"] - features["hidden_written"]
            features |= {"hidden_gain": min(gain, 6), "de_hidden_gain": gain * ("de" in candidate.features)}
        if "shape" in candidate.features:
            features["unlike_hidden_meant"] = max(features["hidden_meant"], -4)
        return features

    def _read_edited(self, candidates: list[Candidate]) -> None:
        """Read each edit as made: after a right one, the error probability around it falls."""
        queries = list[Query]()
        for candidate in candidates:
            ids, meant = candidate.passage.ids, self._model.ids(candidate.meant)
            left, right = ids[: candidate.start][-EDITED_CONTEXT:], ids[candidate.end :][:EDITED_CONTEXT]
            around = range(max(len(left) - 1, 0), len(left) + len(meant) + min(len(right), 1))
            queries.append((np.concatenate([left, meant, right]), around))
        for candidate, (ids, read), answer in zip(candidates, queries, self._model.ask(queries), strict=True):
            suspicion = error_scores(answer, [self._model.column_of_id.get(ids[at]) for at in read])[2]
            candidate.features["suspicion_after"] = float(np.logaddexp.reduce(suspicion, axis=None))

    def _try(self, candidates: list[Candidate]) -> None:
        """A mask cannot compare a character with none, so see whether the edit makes the neighbours easier to guess."""
        trials = [trial for candidate in candidates for trial in self._trials(candidate)]
        answers = iter(self._model.ask([query for query, _ in trials]))
        scores = np.array([next(answers)[0][range(len(right)), right].sum() for _, right in trials]).reshape(-1, 4)
        for candidate, (left, right, new_left, new_right) in zip(candidates, scores.tolist(), strict=True):
            candidate.features["around_gain"] = min(max(new_left + new_right - left - right, -12), 12)
            candidate.features["around_after"] = max(new_left + new_right, -20)

    def _trials(self, candidate: Candidate) -> Iterable[tuple[Query, list[int]]]:
        """Mask the left neighbour, then the right one, before the edit and after it. With the right answers."""
        ids, model, context = candidate.passage.ids, self._model, self._search.trial_context
        left, right = ids[max(candidate.start - context, 0) : candidate.start], ids[candidate.end :][:context]
        for middle in (ids[candidate.start : candidate.end], model.ids(candidate.meant)):
            whole = np.concatenate([left, middle, right])
            for neighbour in (len(left) - 1, len(left) + len(middle)):
                read = [neighbour] if 0 <= neighbour < len(whole) and whole[neighbour] in model.column_of_id else []
                masked = whole.copy()
                masked[read] = model.tokenizer.mask_id
                yield (masked, read), [model.column_of_id[index] for index in whole[read]]


def _in_document(candidate: Candidate, written: str, meant: str) -> float:
    """A word that the document uses elsewhere is likelier here too, whether it was written or is proposed."""
    if (document := candidate.passage.document) is None:
        return candidate.score
    text, start, end = candidate.passage.plain, candidate.start, candidate.end
    # A term that no word list has is known by its neighbours, or as what stands in the place of the proposed word.
    own = [written, meant.replace(simplified(candidate.meant), text[start:end])]
    if len(written) == len(meant) == 1:
        own = [text[start - 1 : end], text[start : end + 1]]
    shift = document.cache_odds(meant, text) - max(document.cache_odds(word, text) for word in own)
    return probability(log_odds(candidate.score) + shift) if shift else candidate.score


def _unmakes(candidate: Candidate, written: str, meant: str) -> bool:
    """Whether it makes a non-word of a clear word, as 演码 of 掩码, with nothing but BERT to speak for it."""
    features, passage = candidate.features, candidate.passage
    if len(written) < 2 or len(meant) > 1 or features["word_loss"] > -CLEAR_WORD:
        return False
    edited = written.replace(simplified(candidate.written), simplified(candidate.meant))
    is_used = passage.document is not None and passage.document.cache_odds(edited, passage.plain) > 0
    return not (is_used or features["known_slip"] or features.get("phrase_meant"))


def has_grounds(candidate: Candidate) -> bool:
    """BERT prefers 他 to 她 and 网络 to 网格 because they are commoner, which is no sign of an error."""
    features, text = candidate.features, candidate.passage.plain
    if features.get("pronoun"):
        if text[candidate.start - 1 : candidate.start] in ("其", "吉"):
            return simplified(candidate.meant) == "他"
        people = [pronoun for pronoun, nouns in _ANTECEDENTS.items() if nouns.search(text, 0, candidate.start)]
        return candidate.written in _ANTECEDENTS and people == [candidate.meant]
    asks_the_way = _ASKS_THE_WAY.search(text, 0, candidate.start)
    if asks_the_way and (asks_the_way["surely"] or features["places_about"]):
        return (
            simplified(candidate.meant) in PLACE_ENDINGS
        )  # the rest is a name, which BERT would turn into common words
    sounds_unlike = "shape" in features and "shape_and_sound" not in features
    if not (sounds_unlike and features["word_for_word"]) or features["known_slip"]:
        return True
    return candidate.score >= SURE and features["word_gain"] >= FAR_COMMONER


def _against_rivals(candidate: Candidate, group: list[Candidate]) -> dict[str, float]:
    others = [(candidate.distance(other), other.score) for other in group if other is not candidate]
    odds, rival = log_odds(candidate.score), max((score for gap, score in others if gap < 0), default=0)
    return {
        "masked_odds": odds,
        "masked_odds_over_even": max(odds, 0),
        "rival": rival,
        "rival_and_log_error_beside": rival * candidate.features["log_error_beside"],
        "rival_and_hidden_written": rival * candidate.features.get("hidden_written", 0),
        "rival_beside": max((score for gap, score in others if gap == 0), default=0),
        "errors_elsewhere": min(sum(score for gap, score in others if gap > 1), 2),
    }
