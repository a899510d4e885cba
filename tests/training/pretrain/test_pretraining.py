import json
import multiprocessing
import struct
from functools import partial

import numpy as np
import pytest
import torch
from accidents import stop_at
from samples import INTENTS, weights, write
from tensorboardX.proto.event_pb2 import Event
from transformers import BertForMaskedLM, BertTokenizer

import tongyin
from tongyin import TongyinError
from tongyin.nn.tokens import Tokenizer

VARIANTS = {
    "bert": 'extends = "bert"',
    "denoise": 'extends = "denoise"',
    "pmbert": 'extends = "pmbert"',
    **{
        value: f'extends = "pmbert"\n{key} = "{value}"'
        for key, values in {
            "sound.representation": ["syllable+tone", "initial+final", "initial+final+tone"],
            "sound.use": ["confusion set", "mixed", "mixed+out", "parallel"],
            "masking.replacement": ["homophone evenly"],
        }.items()
        for value in values
    },
    "warm start": 'extends = "pmbert"\nsound.start_from_homophones = 0.5',
    "markbert": 'extends = "markbert"',
    "part of speech": 'extends = "markbert"\nmarkers.kind = "part of speech"',
    "no markers": 'extends = "markbert"\nmarkers.kind = "none"',
    "masked LM only": 'extends = "markbert"\ndetection.swapped = 0',
    "not by sound": 'extends = "markbert"\ndetection.by_sound = false',
    "not by synonym": 'extends = "markbert"\ndetection.by_synonym = false',
    "two classes": 'extends = "markbert"\ndetection.classes = 2',
    "cantonese": 'extends = "cantonese"',
    "all three": 'extends = ["markbert", "pmbert", "cantonese"]',
}
WITH_SOUND = {
    "denoise", "pmbert", "syllable+tone", "initial+final", "initial+final+tone", "parallel", "homophone evenly",
    "warm start", "all three",
}  # fmt: skip


def manifest(folder):
    return json.loads((folder / "tongyin.json").read_text())


def curves(folder):
    """TensorBoard's records: a length, its checksum, an event, and another checksum."""
    found = {}
    for path in sorted((folder / "tensorboard").iterdir()):
        data = path.read_bytes()
        while data:
            (length,) = struct.unpack("<Q", data[:8])
            event = Event.FromString(data[12 : 12 + length])
            data = data[16 + length :]
            for value in event.summary.value:
                found.setdefault(value.tag, {})[event.step] = value.simple_value
    return found


@pytest.mark.parametrize("name", VARIANTS)
def test_every_variant_learns_and_is_a_base(base, corpus, thesaurus, intents, train_tiny, tmp_path, name):
    recipe = write(tmp_path / "recipe.toml", VARIANTS[name])
    options = {"base": base, "synonyms": thesaurus, "steps": 14, "batch_size": 8, "learning_rate": 8e-3}
    if name == "denoise":  # its loss starts small, and needs smaller steps
        options |= {"steps": 30, "batch_size": 16, "learning_rate": 3e-3}
    result = tongyin.pretrain(corpus, tmp_path / "base", recipe=recipe, **options)
    assert result.loss_after < 0.95 * result.loss_before
    is_learnt = name in ("denoise", "pmbert", "markbert", "all three")  # the others fine-tune as one of these does
    folder = train_tiny(intents, base=result.path, plain=True, epochs=8 if is_learnt else 1)
    assert bool(weights(folder).get("sound.weight", torch.zeros(1)).any()) == (name in WITH_SOUND)
    assert manifest(folder)["markers"] == manifest(result.path)["markers"]
    assert not is_learnt or tongyin.load(folder).predict("会下雨吗")[0].label == "weather"


@pytest.mark.parametrize("recipe", ["bert", "denoise", "markbert+pmbert+cantonese"])
def test_the_lowest_layers_become_a_base(base, corpus, intents, train_tiny, tmp_path, recipe):
    options = {"base": base, "recipe": recipe, "steps": 2, "learning_rate": 1e-6}
    out = tongyin.pretrain(corpus, tmp_path / "out", layers=1, **options).path
    lowest = "bert.encoder.layer.0.output.dense.weight"
    assert not any(".layer.1." in name for name in weights(out))
    assert not torch.equal(weights(out)[lowest], weights(base)[lowest])
    torch.testing.assert_close(weights(out)[lowest], weights(base)[lowest], atol=1e-4, rtol=0)
    assert len(BertForMaskedLM.from_pretrained(out).bert.encoder.layer) == 1
    assert tongyin.fill(out, "明[MASK]")
    assert tongyin.load(train_tiny(intents, base=out, plain=True, epochs=1)).predict("会下雨吗")


def test_layers_are_at_least_one_and_at_most_those_of_the_base(base, corpus, tmp_path):
    out = tongyin.pretrain(corpus, tmp_path / "out", base=base, layers=9, steps=1).path
    assert manifest(out)["training"]["layers"] == BertForMaskedLM.from_pretrained(out).config.num_hidden_layers == 2
    with pytest.raises(TongyinError, match="layers"):
        tongyin.pretrain(corpus, out, base=base, layers=0)


@pytest.mark.parametrize(("option", "named"), [({"layers": 1}, "--layers 1"), ({"recipe": "pmbert+packed"}, "packed")])
@pytest.mark.parametrize("is_added", [True, False])
def test_a_resumed_run_keeps_its_layers_and_its_packing(base, corpus, tmp_path, option, named, is_added):
    run = partial(tongyin.pretrain, corpus, tmp_path / "out", base=base, steps=2)
    started, changed = ({}, option) if is_added else (option, {})
    with stop_at(1):
        run(**started)
    with pytest.raises(TongyinError, match=named):
        run(resume=True, **changed)
    assert run(resume=True, **started).steps == 2


def test_a_packed_step_holds_the_tokens_that_the_recipe_says(base, tmp_path):
    corpus = write(tmp_path / "a.txt", "今天天气好\n" * 126)  # six of these are held out
    recipe = write(tmp_path / "a.toml", "sequence_length = 22\nbatch_size = 10")
    run = partial(tongyin.pretrain, corpus, tmp_path / "out", base=base)
    assert run(recipe=recipe).steps == 120 / 10
    assert run(recipe=f"{recipe}+packed").steps == 120 * 5 / (10 * 20)


def test_each_loss_falls_and_goes_to_tensorboard(base, corpus, thesaurus, tmp_path, monkeypatch):
    monkeypatch.setattr("tongyin.training.pretrain.recipe_run.STEPS_BETWEEN_VALIDATIONS", 50)
    options = {"base": base, "synonyms": thesaurus, "steps": 120, "learning_rate": 3e-3}
    folder = tongyin.pretrain(corpus, tmp_path / "out", recipe="markbert+pmbert", **options).path
    found = curves(folder)
    for loss in ("token", "sound", "detection"):
        assert list(found[f"train/{loss}"]) == list(range(1, 121))
        assert found[f"held_out/{loss}"][120] < found[f"held_out/{loss}"][0]
        assert found[f"held_out/{loss}"][120] == pytest.approx(manifest(folder)["training"]["held_out"][loss])
    assert list(found["held_out/token"]) == [0, 50, 100, 120]
    rates = found["optimiser/learning_rate"]
    assert max(rates.values()) == rates[13] == pytest.approx(3e-3, rel=0.01)
    assert len(found["optimiser/gradient_norm"]) == 120
    assert list(found["speed/tokens_a_second"]) == [50, 100]
    assert min(*found["optimiser/gradient_norm"].values(), *found["speed/tokens_a_second"].values()) > 0


@pytest.mark.parametrize("recipe", ["pmbert", "markbert+pmbert"])
def test_pretraining_goes_on_from_its_own_output(base, corpus, tmp_path, recipe):
    first = tongyin.pretrain(corpus, tmp_path / "first", base=base, recipe=recipe, steps=5, learning_rate=2e-3)
    second = tongyin.pretrain(corpus, tmp_path / "second", base=first.path, recipe=recipe, minutes=0.005)
    assert second.loss_before == pytest.approx(first.loss_after)
    assert second.steps > 0


def test_a_base_keeps_its_sound_embedding_and_its_representation(base, corpus, tmp_path):
    first = tongyin.pretrain(corpus, tmp_path / "first", base=base, steps=2).path
    second = tongyin.pretrain(corpus, tmp_path / "second", base=first, recipe="markbert", steps=2).path
    assert "sound.weight" in weights(second)
    tones = write(tmp_path / "a.toml", VARIANTS["syllable+tone"])
    with pytest.raises(TongyinError, match='representation = "syllable"'):
        tongyin.pretrain(corpus, tmp_path / "third", base=first, recipe=tones, steps=2)


@pytest.mark.parametrize("recipe", ["pmbert", "markbert"])
def test_a_corpus_of_one_character_stays_finite(base, tmp_path, recipe):
    corpus = write(tmp_path / "a.txt", "好")
    result = tongyin.pretrain(corpus, tmp_path / "out", base=base, recipe=recipe, steps=20, batch_size=1)
    assert (result.steps, result.loss_after) == (20, None)
    assert all(torch.isfinite(tensor).all() for tensor in weights(result.path).values())


@pytest.mark.parametrize("recipe", ["pmbert", "denoise", "markbert+pmbert+cantonese"])
def test_a_resumed_run_with_workers_equals_an_unbroken_one_without(base, tmp_path, recipe):
    corpus = write(tmp_path / "a.txt", "".join(f"{text}嚿\n" for text, _ in INTENTS[::8]))
    options = {"base": base, "recipe": recipe, "steps": 12, "batch_size": 2}
    whole = tmp_path / "whole"
    broken = tmp_path / "broken"
    tongyin.pretrain(corpus, whole, **options)
    options["recipe"] = write(tmp_path / "a.toml", f'extends = "{recipe}"\nworkers = 2')
    with stop_at(6):
        tongyin.pretrain(corpus, broken, **options)
    assert not multiprocessing.active_children()
    with pytest.raises(TongyinError, match="different corpus"):
        tongyin.pretrain(write(tmp_path / "b.txt", "别的"), broken, resume=True, **options)
    tongyin.pretrain(corpus, broken, resume=True, **options)
    assert (broken / "model.safetensors").read_bytes() == (whole / "model.safetensors").read_bytes()
    assert curves(broken) == curves(whole)


@pytest.mark.parametrize("line", ["gradient_checkpointing = true", "tokens_per_pass = 40\ndropout = 0"])
def test_saving_memory_does_not_change_what_is_learnt(base, corpus, tmp_path, fp32, line):
    common = 'extends = "markbert+pmbert"\n'
    found = []
    for name, content in {"saving": line, "usual": line.partition("\n")[2]}.items():
        recipe = write(tmp_path / f"{name}.toml", common + content)
        tongyin.pretrain(corpus, tmp_path / name, base=base, recipe=recipe, steps=4, learning_rate=1e-3)
        found.append(weights(tmp_path / name))
    torch.testing.assert_close(*found, atol=5e-5, rtol=0)


def test_the_optimisers_keys_take_effect(base, corpus, tmp_path):
    def first_step(line):
        recipe = write(tmp_path / "a.toml", f'extends = "pmbert"\n{line}')
        out = tongyin.pretrain(corpus, tmp_path / "out", base=base, recipe=recipe, steps=1).path
        return weights(out)["sound.weight"].abs().max().item()

    usual = first_step("")
    assert first_step("new_weights_rate_factor = 1") == pytest.approx(usual / 10, rel=1e-3)
    assert first_step("adam_epsilon = 1.0") < usual / 2


def test_a_table_in_memory_is_a_corpus_like_its_file(base, tmp_path):
    rows = [{"text": f"{text}嚿"} for text, _ in INTENTS]
    file = write(tmp_path / "a.jsonl", "\n".join(map(json.dumps, rows)))
    options = {"base": base, "recipe": "bert", "steps": 2}
    one, other = (tongyin.pretrain(each, tmp_path / n, **options).path for n, each in (("a", rows), ("b", file)))
    assert (one / "model.safetensors").read_bytes() == (other / "model.safetensors").read_bytes()
    assert "Token loss" in (one / "README.md").read_text(encoding="utf-8")
    assert tongyin.vocab(rows, base=base) == {"嚿": len(rows)}
    with pytest.raises(tongyin.TongyinError, match="other settings or data"):
        tongyin.pretrain(rows[1:], one, resume=True, **options)


def test_growth_keeps_old_ids_and_starts_new_rows_from_their_relatives(base, tmp_path):
    corpus = write(tmp_path / "a.txt", "天氣好，攰嚿😀\n")
    out = tongyin.pretrain(corpus, tmp_path / "out", base=base, recipe="cantonese", steps=1, learning_rate=1e-12).path
    old = Tokenizer.load(base)
    new = Tokenizer.load(out)
    assert new.vocabulary[: len(old.vocabulary)] == old.vocabulary
    assert new.vocabulary[len(old.vocabulary) :] == [t for c in "氣攰嚿😀" for t in (c, f"##{c}")]
    before, after = (weights(folder)["bert.embeddings.word_embeddings.weight"] for folder in (base, out))
    torch.testing.assert_close(after[: len(before)], before)
    torch.testing.assert_close(after[new.ids["氣"]], before[old.ids["气"]])
    ids = BertTokenizer.from_pretrained(out)("攰嚿", return_tensors="pt").input_ids
    assert ids[0, 1:-1].tolist() == [new.ids["攰"], new.ids["嚿"]]
    assert BertForMaskedLM.from_pretrained(out)(ids).logits.shape[-1] == len(new.vocabulary)


def test_growth_gives_a_new_character_the_sound_of_its_homophones(base, corpus, tmp_path):
    first = tongyin.pretrain(corpus, tmp_path / "first", base=base, steps=1).path
    recipe = write(tmp_path / "a.toml", 'extends = "pmbert"\ngrow_vocabulary = true')
    out = tongyin.pretrain(write(tmp_path / "a.txt", "柿"), tmp_path / "out", base=first, recipe=recipe, steps=1).path
    ids = Tokenizer.load(out).ids
    sounds = weights(out)["sound.of_token"]
    assert "柿" not in Tokenizer.load(first).ids
    assert np.array_equal(sounds[ids["柿"]], sounds[ids["是"]])


def test_kept_steps_are_bases_and_go_when_the_model_is_replaced(base, corpus, tmp_path):
    recipe = write(tmp_path / "a.toml", "keep_every = 2")
    out = tmp_path / "out"
    tongyin.pretrain(corpus, out, base=base, recipe=recipe, steps=5)
    assert sorted(path.name for path in out.glob("step-*")) == ["step-2", "step-4"]
    again = tongyin.pretrain(corpus, tmp_path / "again", base=out / "step-2", recipe="bert", steps=1)
    assert again.loss_before == pytest.approx(manifest(out / "step-2")["training"]["held_out"]["token"])
    tongyin.pretrain(corpus, out, base=base, recipe=recipe, steps=3)
    assert [path.name for path in out.glob("step-*")] == ["step-2"]


def test_a_base_needs_its_language_model_head(classifier, corpus, tmp_path):
    with pytest.raises(TongyinError, match="no language-model head"):
        tongyin.pretrain(corpus, tmp_path / "out", base=classifier)
