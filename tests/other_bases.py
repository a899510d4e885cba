"""Tiny encoders of other architectures, with random weights."""

import torch
from transformers import AutoConfig, AutoModelForPreTraining, BertTokenizer, XLMRobertaTokenizer

_BERT_LIKE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
SIZES = {
    "xlm-roberta": _BERT_LIKE | {"type_vocab_size": 1},
    "electra": _BERT_LIKE | {"embedding_size": 16},
    "albert": _BERT_LIKE | {"embedding_size": 16},
    "distilbert": {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 64},
}


def write_base(kind, vocabulary, folder):
    if kind == "xlm-roberta":
        characters = [token for token in vocabulary[7:] if len(token) == 1]
        pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", *characters, "▁明天", "北京", "▁usb", "▁play", "ing", "<mask>"]
        tokenizer = XLMRobertaTokenizer(vocab=[(piece, -5.0) for piece in pieces])
    else:
        tokenizer = BertTokenizer(vocab={token: index for index, token in enumerate(vocabulary)})
    torch.manual_seed(0)
    settings = {"vocab_size": len(tokenizer), "max_position_embeddings": 32, "initializer_range": 0.15}
    AutoModelForPreTraining.from_config(AutoConfig.for_model(kind, **settings, **SIZES[kind])).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
