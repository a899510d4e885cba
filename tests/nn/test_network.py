import numpy as np
import pytest
import torch

from tongyin.nn.encoder import pack, pack_on_host
from tongyin.nn.networks import MASKED_SOUND, SoundEmbedding
from tongyin.nn.transfer import to_device
from tongyin.nn.weights import load_base
from tongyin.nn.windows import Choices, Windower
from tongyin.phonetics.languages import get_language

CPU = torch.device("cpu")
WINDOWER = Windower(32, 2, 3)


@pytest.fixture
def network(base):
    network = load_base(base).eval()
    torch.manual_seed(0)
    with torch.no_grad():  # at its small starting weights, attention is even and would hide a mistake
        for parameter in network.parameters():
            parameter.add_(0.3 * torch.randn_like(parameter))
    return network


def window(*lengths):
    sides = [Choices.certain(np.random.default_rng(length).integers(6, 500, length)) for length in lengths]
    return WINDOWER.window(sides, np.arange(sum(lengths) + len(lengths) + 1))


def reference_hidden(bert, windows):
    inputs = ((torch.tensor(w.choices.ids.T), torch.tensor(w.segments)[None]) for w in windows)
    return torch.cat([bert(ids, token_type_ids=segments).last_hidden_state[0] for ids, segments in inputs])


def test_packed_outputs_and_gradients_equal_those_of_transformers(network):
    windows = [window(3), window(25), window(9, 11), window(0), window(4)]
    ours = network.hidden(pack(windows, CPU))
    reference = reference_hidden(network.bert, windows)
    torch.testing.assert_close(ours, reference, atol=1e-4, rtol=1e-4)
    weight = network.bert.encoder.layer[0].attention.self.key.weight
    gradients = [torch.autograd.grad(hidden.sin().sum(), weight) for hidden in (ours, reference)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


def test_a_batch_that_is_laid_out_and_sent_as_for_a_gpu_gives_the_same_states(network, monkeypatch):
    monkeypatch.setattr("tongyin.nn.encoder.GPU_GROUP_POSITIONS", 90)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
    monkeypatch.setattr(torch.Tensor, "to", lambda tensor, *_, **__: tensor)
    gpu = torch.device("cuda")
    windows = [window(3), window(25), window(9, 11), window(0), window(4), window(12)]
    batch = to_device(pack_on_host(windows, gpu), gpu)
    assert [len(group.rows) for group in batch.groups] == [3, 3]
    torch.testing.assert_close(network.hidden(batch), network.hidden(pack(windows, CPU)), atol=1e-4, rtol=1e-4)


def test_the_training_path_equals_the_predicting_path_when_nothing_drops_out(network):
    batch = pack([window(30), window(15), window(3)], CPU)
    wanted = network.hidden(batch)
    for module in network.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 1e-9
    torch.testing.assert_close(network.train().hidden(batch), wanted, atol=1e-4, rtol=1e-4)


def test_gradients_in_bf16_point_where_those_in_fp32_do(network):
    batch = pack([window(30), window(3)], CPU)
    weight = network.bert.encoder.layer[0].attention.self.key.weight
    with torch.autocast("cpu", torch.bfloat16):
        halved = network.hidden(batch)
    one, other = (
        torch.autograd.grad(each.sin().sum(), weight)[0].flatten() for each in (halved, network.hidden(batch))
    )
    assert not torch.equal(one, other)
    assert torch.cosine_similarity(one, other, dim=0) > 0.99


def test_the_sound_embedding_adds_one_vector_for_each_syllable(network, vocabulary):
    words = network.bert.embeddings.word_embeddings.weight
    network.sound = sound = SoundEmbedding.for_vocabulary(vocabulary, words, get_language("cmn"))
    of = dict(zip(vocabulary, sound.of_token[:, 0].tolist(), strict=True))
    assert of["是"] == of["市"] != of["四"] > MASKED_SOUND > of["usb"]
    sound.start_from_homophones(vocabulary, words, 1.0)
    windows = [window(20)]
    ours = network.hidden(pack(windows, CPU))
    assert not torch.allclose(ours, reference_hidden(network.bert, windows), atol=1e-2)
    words.data += sound(sound.of_token).data
    torch.testing.assert_close(ours, reference_hidden(network.bert, windows), atol=1e-4, rtol=1e-4)
