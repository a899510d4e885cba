import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from samples import INTENTS, write

import tongyin
from tongyin import TongyinError
from tongyin.model.sound_embedding import MASKED_SOUND
from tongyin.text.tokens import Tokenizer
from tongyin.training.masking import Masker
from tongyin.training.recipe import Masking, Recipe, read_recipe
from tongyin.training.sequences import Sequences


@pytest.fixture
def corpus(tmp_path):
    return write(tmp_path / "corpus.txt", "".join(f"{text}。\n" for text, _ in INTENTS * 4))


def weights(folder):
    return load_file(folder / "model.safetensors")


def test_masking_has_the_papers_proportions():
    # Tokens 1, 2 and 3 share a sound, and 3 is three times as common as 2.
    masker = Masker(Masking(), np.array([0, 5, 5, 5]), np.array([0.0, 9, 1, 3]), mask_id=0)
    random = np.random.default_rng(0)
    masks = [masker.mask(np.ones(50, dtype=np.int64), random) for _ in range(2000)]
    ids, sounds = (np.concatenate([getattr(m, side)[m.chosen] for m in masks]) for side in ("ids", "sounds"))
    token, sound = ids == 0, sounds == MASKED_SOUND
    assert len(ids) / 100_000 == pytest.approx(0.45, abs=0.002)
    shares = [token & sound, token & ~sound, ~token & sound, ids == 2, ids == 3, (ids == 1) & ~sound]
    assert [share.mean() for share in shares] == pytest.approx([0.64, 0.08, 0.08, 0.025, 0.075, 0.1], abs=0.005)
    assert all((np.delete(m.ids, m.chosen) == 1).all() and (np.delete(m.sounds, m.chosen) == 5).all() for m in masks)


def test_sequences_stay_within_a_document_and_held_out_ones_apart(vocabulary, tmp_path):
    characters = vocabulary[10:110]
    documents = ([character * 5, character * 2, character * 19] for character in characters)
    sequences = Sequences(documents, Tokenizer(vocabulary), 8, tmp_path / "tokens", 0)
    trained = [ids for step in range(sequences.steps_per_epoch(7)) for ids in sequences.batch(step, 7)]
    assert all(len(ids) <= 8 and len(set(ids)) == 1 for ids in trained)
    assert sum(map(len, trained + sequences.held_out)) == 26 * len(characters)
    assert sequences.held_out
    assert not {ids[0] for ids in trained} & {ids[0] for ids in sequences.held_out}


@pytest.mark.parametrize("recipe", ["pmbert", "denoise"])
def test_the_loss_falls_and_the_result_is_a_base(base, corpus, intents, train_tiny, tmp_path, recipe):
    result = tongyin.pretrain(corpus, tmp_path / "base", recipe=recipe, base=base, epochs=4, learning_rate=2e-3)
    assert result.loss_after < 0.95 * result.loss_before
    assert weights(result.path)["sound.weight"].any()
    folder = train_tiny(intents, base=result.path, plain=True)
    assert "sound.weight" in weights(folder)
    assert tongyin.load(folder).predict("会下雨吗")[0].label == "weather"


def test_pretraining_goes_on_from_its_own_output(base, corpus, tmp_path):
    first = tongyin.pretrain(corpus, tmp_path / "first", base=base, steps=5, learning_rate=2e-3)
    second = tongyin.pretrain(corpus, tmp_path / "second", base=first.path, minutes=0.005)
    assert second.loss_before == pytest.approx(first.loss_after)
    assert second.steps > 0


def test_a_corpus_of_one_character_stays_finite(base, tmp_path):
    result = tongyin.pretrain(write(tmp_path / "a.txt", "好"), tmp_path / "out", base=base, steps=20, batch_size=1)
    assert (result.steps, result.loss_after) == (20, None)
    assert all(torch.isfinite(tensor).all() for tensor in weights(result.path).values())


@pytest.mark.parametrize("recipe", ["pmbert", "denoise"])
def test_a_resumed_run_equals_an_unbroken_one(base, tmp_path, stop_at, recipe):
    corpus = write(tmp_path / "a.txt", "".join(f"{text}\n" for text, _ in INTENTS[::8]))
    options = {"base": base, "recipe": recipe, "steps": 12, "batch_size": 2}
    tongyin.pretrain(corpus, tmp_path / "whole", **options)
    with stop_at(6):
        tongyin.pretrain(corpus, tmp_path / "broken", **options)
    tongyin.pretrain(corpus, tmp_path / "broken", resume=True, **options)
    torch.testing.assert_close(weights(tmp_path / "broken"), weights(tmp_path / "whole"), atol=0, rtol=0)


def test_a_base_needs_its_language_model_head(classifier, corpus, tmp_path):
    with pytest.raises(TongyinError, match="no language-model head"):
        tongyin.pretrain(corpus, tmp_path / "out", base=classifier)


def test_a_recipe_file_starts_from_pmbert(tmp_path):
    assert read_recipe("pmbert") == Recipe()
    assert read_recipe(write(tmp_path / "a.toml", "[masking]\nrate = 0.15\n")) == Recipe(masking=Masking(rate=0.15))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("batchsize = 2", "batchsize"),
        ('batch_size = "2"', "batch_size must be a whole number"),
        ("[masking]\nmasked = 0.95", r"masked \+ homophone"),
        ("warmup =", "line 1|end of document"),
    ],
)
def test_a_bad_recipe_is_refused_by_name(tmp_path, content, message):
    with pytest.raises(TongyinError, match=rf"a\.toml: .*({message})"):
        read_recipe(write(tmp_path / "a.toml", content))
