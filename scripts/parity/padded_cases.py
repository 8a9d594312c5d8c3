"""Recurrent layers on padded sequences, and CTC."""

import torch
from case import Case, data
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

LENGTHS = torch.tensor([2, 4, 1])
LABELS = torch.tensor([[1, 1, 2], [3, 0, 0], [2, 3, 2], [1, 1, 1]])
STEPS, COUNTS = torch.tensor([6, 4, 3, 5]), torch.tensor([3, 1, 3, 0])


def packed(model, x, lengths, *state):
    state = state if len(state) == 2 else state[0] if state else None
    y, last = model(pack_padded_sequence(x, lengths, True, False), state)
    return pad_packed_sequence(y, True)[0], *(last if isinstance(last, tuple) else [last])


def padded(kind, states, **options):
    model = kind(3, 2, num_layers=2, bidirectional=True, batch_first=True, **options)
    return Case(model, [data(3, 4, 3), LENGTHS, *(data(4, 3, 2) for _ in range(states))], packed)


def ctc(labels=LABELS, counts=COUNTS, **options):
    def loss(x, *rest):
        return F.ctc_loss(x.log_softmax(-1).transpose(0, 1), *rest, **options)

    return Case(loss, [data(4, 6, 4), labels, STEPS, counts])


CASES = {
    "rnn_padded": lambda: padded(nn.RNN, 0),
    "rnn_relu_padded": lambda: padded(nn.RNN, 1, nonlinearity="relu"),
    "gru_padded": lambda: padded(nn.GRU, 1),
    "gru_padded_no_bias": lambda: padded(nn.GRU, 1, bias=False),
    "lstm_padded": lambda: padded(nn.LSTM, 2),
    "ctc": lambda: ctc(),
    "ctc_last_blank": lambda: ctc((LABELS - 1).clamp(0), blank=3, reduction="sum"),
    "ctc_impossible": lambda: ctc(LABELS.flip(0).clamp(1), torch.tensor([3, 3, 3, 2]), zero_infinity=True, reduction="none"),
}
