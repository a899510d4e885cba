"""The papers' proportions, counted in what `pretrain` itself hands to the network."""

from collections import Counter

import numpy as np
import pytest
from samples import write

import tongyin
from tongyin.nn.networks import MASKED_SOUND, NO_SOUND
from tongyin.text.script import PARTS_OF_SPEECH
from tongyin.training.pretrain.masking import BY_SOUND, BY_SYNONYM, NORMAL, Masker
from tongyin.training.pretrain.objectives import MaskedObjective

WORDS = ["周末", "参观", "博物馆", "，", "权利", "是", "我", "的", "天气"]
LINE = "".join(WORDS)
MASK = Masker.mask


@pytest.fixture
def masks_of(base, thesaurus, tmp_path, monkeypatch):
    def run(recipe, lines=(LINE,), count=2000):
        seen = []

        def keep(*arguments):
            seen.append(MASK(*arguments))
            return seen[-1]

        monkeypatch.setattr(Masker, "mask", keep)
        monkeypatch.setattr(MaskedObjective, "losses", lambda own, _: [{"token": own.network.decoder.bias[0] * 0}])
        corpus = write(tmp_path / "a.txt", "\n".join(lines * (count // len(lines))))
        recipe = write(tmp_path / "a.toml", recipe)
        tongyin.pretrain(corpus, tmp_path / "out", base=base, recipe=recipe, synonyms=thesaurus, batch_size=500)
        return seen

    return run


@pytest.fixture
def ids(vocabulary):
    return {token: index for index, token in enumerate(vocabulary)}


def at_chosen(masks, field):
    return np.concatenate([getattr(mask, field)[mask.chosen] for mask in masks])


def chosen_share(masks):
    return sum(len(mask.chosen) for mask in masks) / sum(len(mask.ids) for mask in masks)


@pytest.mark.parametrize(
    ("change", "rate", "shares"),
    [
        ("", 0.45, [0.64, 0.08, 0.08, 0.1, 0.1]),
        ("masking.rate = 0.3\nsound.token_only = 0.2\nsound.sound_only = 0.4", 0.3, [0.32, 0.16, 0.32, 0.1, 0.1]),
    ],
)
def test_pmbert_masks_tokens_and_sounds(masks_of, ids, change, rate, shares):
    masks = masks_of(f'extends = "pmbert"\n{change}', ("是市事" * 10,))
    shown = at_chosen(masks, "ids")
    right = at_chosen(masks, "original")
    token = shown == ids["[MASK]"]
    sound = at_chosen(masks, "sounds")[:, 0] == MASKED_SOUND
    fates = [token & sound, token & ~sound, ~token & sound, ~token & (shown != right), (shown == right) & ~sound]
    assert chosen_share(masks) == pytest.approx(rate, abs=0.003)
    assert [fate.mean() for fate in fates] == pytest.approx(shares, abs=0.012)
    assert all(np.array_equal(np.delete(m.ids, m.chosen), np.delete(m.original, m.chosen)) for m in masks)
    assert len({int(sound) for m in masks for sound in np.delete(m.sounds[:, 0], m.chosen)}) == 1


def test_homophones_are_drawn_by_the_corpus_frequency_or_evenly(masks_of, ids):
    def replacements(way):
        masks = masks_of(f'masking = {{rate = 0.9, masked = 0, replaced = 1, replacement = "{way}"}}', ("是市事事事",))
        return Counter(at_chosen(masks, "ids")[at_chosen(masks, "original") == ids["是"]].tolist())

    by_frequency = replacements("homophone")
    evenly = replacements("homophone evenly")
    assert [by_frequency[ids[c]] / by_frequency.total() for c in "是市事"] == pytest.approx([0, 0.25, 0.75], abs=0.03)
    assert {ids["市"], ids["事"], ids["时"]} <= set(evenly) and ids["四"] not in evenly
    assert evenly[ids["事"]] == pytest.approx(evenly.total() / len(evenly), rel=0.3)


def test_mixed_shows_a_sound_only_in_place_of_a_masked_token(masks_of, ids):
    masks = masks_of('extends = "pmbert"\nsound.use = "mixed"', ("是市事" * 10,))
    shown, sounds = (np.concatenate([getattr(mask, field) for mask in masks]) for field in ("ids", "sounds"))
    assert (sounds[shown != ids["[MASK]"]] == NO_SOUND).all()
    assert (sounds[shown == ids["[MASK]"]] > MASKED_SOUND).mean() == pytest.approx(0.5, abs=0.015)


def test_the_confusion_set_shows_homophones_and_no_sound(masks_of, ids):
    masks = masks_of('extends = "pmbert"\nsound.use = "confusion set"', ("是市事" * 10,))
    shown = at_chosen(masks, "ids")
    right = at_chosen(masks, "original")
    assert [(shown == ids["[MASK]"]).mean(), (shown == right).mean()] == pytest.approx([0.4, 0.1], abs=0.012)
    assert not any(mask.sounds.any() for mask in masks)


def test_bert_masks_replaces_and_keeps(masks_of, ids):
    masks = masks_of("", (LINE * 2,))
    shown = at_chosen(masks, "ids")
    right = at_chosen(masks, "original")
    assert chosen_share(masks) == pytest.approx(0.15, abs=0.003)
    assert [(shown == ids["[MASK]"]).mean(), (shown == right).mean()] == pytest.approx([0.8, 0.1], abs=0.015)
    assert not {ids[token] for token in ("[CLS]", "[SEP]", "[PAD]", "[unused1]")} & set(shown.tolist())


def is_by_words(mask):
    per_word = np.split(np.isin(np.arange(len(LINE)), mask.chosen), np.cumsum([len(word) for word in WORDS])[:-1])
    return all(chosen.all() or not chosen.any() for chosen in per_word)


def test_each_word_is_chosen_whole_or_not_at_all(masks_of):
    masks = masks_of("masking = {whole_words = 1, rate = 0.45}")
    assert all(map(is_by_words, masks))
    assert chosen_share(masks) == pytest.approx(0.45, abs=0.005)


def test_markbert_masks_whole_words_half_the_time(masks_of):
    by_chance = np.mean(list(map(is_by_words, masks_of("masking.rate = 0.45"))))
    masks = masks_of('extends = "markbert"\nmarkers.kind = "none"\nmasking.rate = 0.45')
    assert np.mean(list(map(is_by_words, masks))) == pytest.approx(0.5 + by_chance / 2, abs=0.035)


def test_markbert_marks_swaps_and_judges(masks_of, ids, vocabulary):
    masks = masks_of('extends = "markbert"', count=3000)
    marker = ids["[unused1]"]
    marked = [mask for mask in masks if marker in mask.original]
    assert len(marked) / len(masks) == pytest.approx(0.7, abs=0.02)
    assert {"".join(vocabulary[i] for i in m.original) for m in marked} == {"".join(f"{w}[unused1]" for w in WORDS)}
    assert np.mean([len(mask.chosen) for mask in marked]) / len(LINE) == pytest.approx(0.15, abs=0.004)
    assert ((at_chosen(marked, "original") == marker) & (at_chosen(marked, "ids") == ids["[MASK]"])).any()
    assert not any(len(mask.judged) for mask in masks if marker not in mask.original)

    ends = np.flatnonzero(marked[0].original == marker)
    places = {end: np.arange(end - len(word), end) for end, word in zip(ends.tolist(), WORDS, strict=True)}
    swaps = Counter()
    swapped_tokens = 0
    judged_normal = 0
    for mask in marked:
        for end, verdict in zip(mask.judged.tolist(), mask.verdicts.tolist(), strict=True):
            right, shown = ("".join(vocabulary[i] for i in side[places[end]]) for side in (mask.original, mask.ids))
            assert mask.ids[end] == marker
            assert (shown == right) == (verdict == NORMAL)
            assert np.isin(places[end], mask.chosen).all() == (verdict != NORMAL)  # a swapped word is corrected too
            swaps[verdict, right, shown] += verdict != NORMAL
            swapped_tokens = swapped_tokens + len(right) * (shown != right)
            judged_normal = judged_normal + (shown == right)
    swapped = {right for (_, right, _), count in swaps.items() if count}
    assert {right for _, right, _ in swaps} == swapped < set(WORDS) - {"，"}  # no other word is judged
    swappable = [[*at, end] for (end, at), word in zip(places.items(), WORDS, strict=True) if word in swapped]
    untouched = sum(not np.isin(at, mask.chosen).any() for mask in marked for at in swappable)
    assert judged_normal / untouched == pytest.approx(0.15, abs=0.008)
    assert swapped_tokens / sum(len(mask.chosen) for mask in marked) == pytest.approx(0.3, abs=0.02)
    by_synonym = {key[1:]: count for key, count in swaps.items() if key[0] == BY_SYNONYM}
    assert set(by_synonym) == {("天气", "气候"), ("我", "本")}
    assert swaps[BY_SOUND, "权利", "权力"] > 0
    assert sum(by_synonym.values()) / swaps.total() == pytest.approx(0.5, abs=0.05)


def test_a_recipe_that_masks_more_swaps_no_more(masks_of):
    swaps = [
        np.mean([(mask.verdicts != NORMAL).sum() for mask in masks_of(f'extends = "markbert"\nmasking.rate = {rate}')])
        for rate in (0.15, 0.45)
    ]
    assert swaps[1] == pytest.approx(swaps[0], rel=0.05)
    assert swaps[0] > 0.1


@pytest.mark.parametrize(
    ("change", "verdicts"),
    [("by_sound = false", {NORMAL, BY_SYNONYM}), ("by_synonym = false", {NORMAL, BY_SOUND}), ("swapped = 0", set())],
)
def test_an_ablation_leaves_its_swaps_out(masks_of, change, verdicts):
    masks = masks_of(f'extends = "markbert"\ndetection.{change}', count=200)
    assert {verdict for mask in masks for verdict in mask.verdicts.tolist()} == verdicts


def test_markers_by_part_of_speech(masks_of, vocabulary):
    recipe = 'extends = "markbert"\nmarkers = {kind = "part of speech", unmarked = 0}'
    (mask,) = masks_of(recipe, ("我去博物馆。",), count=1)
    parts = [PARTS_OF_SPEECH[index - len(vocabulary)] for index in mask.original if index >= len(vocabulary)]
    assert parts == ["pronoun", "verb", "noun", "punctuation"]


def test_masks_are_drawn_afresh(masks_of):
    assert len({mask.chosen.tobytes() for mask in masks_of('extends = "pmbert"', count=100)}) > 90
