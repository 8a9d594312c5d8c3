"""Embeddings, row normalisations, recurrent layers, attention and transformers."""

import torch
from case import Case, data
from torch import nn
from torch.nn.functional import scaled_dot_product_attention as attention

TOKENS = torch.tensor([[1, 4, 1], [0, 4, 2]])
PADDING = torch.tensor([[False, False, True, True], [False, True, False, False]])
VISIBLE = torch.tensor([[True, False, True, True], [False, False, False, False], [True, True, False, True]])


def later(n):
    return torch.ones(n, n, dtype=torch.bool).triu(1)


def flat(model, *inputs):
    x, *state = inputs
    y, (h, c) = model(x, tuple(state))
    return y, h, c


def first(model, x):
    return model(x)[0]


def stack(kind, **options):
    return kind(3, 2, num_layers=2, bidirectional=True, batch_first=True, **options)


def heads(**options):
    return nn.MultiheadAttention(4, 2, batch_first=True, **options)


def layer(kind, **options):
    return kind(4, 2, 5, dropout=0.0, batch_first=True, **options)


def masked_heads(model, x, memory, padding, bias):
    hidden = torch.zeros(padding.shape).masked_fill(padding, -torch.inf)
    return model(x, memory, memory, key_padding_mask=hidden, attn_mask=bias, average_attn_weights=False)


def decode(model, x, memory, padding):
    return model(x, memory, tgt_mask=later(3), memory_key_padding_mask=padding)


CASES = {
    "embedding": lambda: Case(nn.Embedding(5, 3), [TOKENS]),
    "embedding_padding": lambda: Case(nn.Embedding(5, 3, padding_idx=-1), [TOKENS]),
    "layer_norm": lambda: Case(nn.LayerNorm(5), [data(2, 3, 5)]),
    "layer_norm_dims": lambda: Case(nn.LayerNorm((3, 2), eps=0.1, bias=False), [data(2, 3, 2)]),
    "layer_norm_plain": lambda: Case(nn.LayerNorm(5, elementwise_affine=False), [data(5)]),
    "rms_norm": lambda: Case(nn.RMSNorm(5), [data(2, 3, 5)]),
    "rms_norm_dims": lambda: Case(nn.RMSNorm((3, 2), eps=0.1, elementwise_affine=False), [data(2, 3, 2)]),
    "rnn": lambda: Case(nn.RNN(3, 4, batch_first=True), [data(2, 4, 3)], first),
    "rnn_relu_stack": lambda: Case(stack(nn.RNN, nonlinearity="relu"), [data(3, 4, 3), data(4, 3, 2)]),
    "gru": lambda: Case(nn.GRU(3, 2, batch_first=True, bias=False), [data(4, 3), data(1, 2)]),
    "gru_stack": lambda: Case(stack(nn.GRU), [data(3, 4, 3), data(4, 3, 2)]),
    "lstm": lambda: Case(nn.LSTM(2, 3, batch_first=True), [data(2, 5, 2)], first),
    "lstm_one_step": lambda: Case(nn.LSTM(3, 2, bias=False), [data(1, 3), data(1, 2), data(1, 2)], flat),
    "lstm_stack": lambda: Case(stack(nn.LSTM), [data(3, 4, 3), data(4, 3, 2), data(4, 3, 2)], flat),
    "attention": lambda: Case(attention, [data(3, 2), data(4, 2), data(4, 3)]),
    "attention_causal_shared": lambda: Case(
        lambda q, k, v: attention(q, k, v, is_causal=True, enable_gqa=True), [data(2, 2, 3, 2), data(2, 1, 4, 2), data(2, 1, 4, 3)]
    ),
    "attention_visible": lambda: Case(attention, [data(2, 3, 2), data(2, 4, 2), data(2, 4, 2), VISIBLE]),
    "attention_bias": lambda: Case(attention, [data(2, 3, 2), data(2, 4, 2), data(2, 4, 2), data(2, 1, 4)]),
    "heads": lambda: Case(heads(), [data(2, 3, 4)], lambda model, x: model(x, x, x)[0]),
    "heads_masked": lambda: Case(heads(), [data(2, 3, 4), data(2, 4, 4), PADDING, data(3, 4)], masked_heads),
    "heads_widths": lambda: Case(
        heads(kdim=3, vdim=2, bias=False), [data(3, 4), data(5, 3), data(5, 2)], lambda model, *x: model(*x)[0]
    ),
    "encoder": lambda: Case(layer(nn.TransformerEncoderLayer), [data(2, 3, 4)]),
    "encoder_pre_norm": lambda: Case(
        layer(nn.TransformerEncoderLayer, norm_first=True, activation="gelu", bias=False, layer_norm_eps=0.01),
        [data(2, 4, 4), PADDING],
        lambda model, x, padding: model(x, src_mask=later(4), src_key_padding_mask=padding),
    ),
    "decoder": lambda: Case(layer(nn.TransformerDecoderLayer), [data(2, 3, 4), data(2, 4, 4), PADDING], decode),
    "decoder_pre_norm": lambda: Case(layer(nn.TransformerDecoderLayer, norm_first=True), [data(2, 3, 4), data(2, 4, 4), PADDING], decode),
}
