package conformance

import (
	"fmt"
	"strings"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func init() {
	Add("layer_norm", "F.layer_norm(x, [3], y, z, 0.25)", primitive(func(in []*engine.Value) *engine.Value {
		return ops.RowNorm(in[0], []int{3}, in[1], in[2], kernel.RowNorm{Center: true, Epsilon: 0.25})
	}), Reals(2, 3), Reals(3), Reals(3))
	rms := primitive(func(in []*engine.Value) *engine.Value {
		return ops.RowNorm(in[0], []int{3}, in[1], nil, kernel.RowNorm{Epsilon: 0.25})
	})
	Add("rms_norm", "F.rms_norm(x, [3], y, 0.25)", rms, Reals(2, 3), Reals(3))
	Add("rms_norm/empty", "F.rms_norm(x, [3], y, 0.25)", rms, Reals(0, 3), Reals(3))

	Add("attention/causal", "F.scaled_dot_product_attention(x, y, z, is_causal=True)", func(x ...T) T {
		return nn.ScaledDotProductAttention(x[0], x[1], x[2], nn.Mask{Causal: true})
	}, Reals(2, 2, 2), Reals(1, 3, 2), Reals(1, 3, 1))
	Add("attention/bias", "F.scaled_dot_product_attention(x, y, y, z)", func(x ...T) T {
		return nn.ScaledDotProductAttention(x[0], x[1], x[1], nn.Mask{Bias: x[2]})
	}, Reals(2, 2), Reals(3, 2), Reals(3))

	for cell, name := range map[kernel.Cell]string{kernel.TanhCell: "rnn_tanh", kernel.ReLUCell: "rnn_relu", kernel.LSTMCell: "lstm", kernel.GRUCell: "gru"} {
		state := "z"
		if cell == kernel.LSTMCell {
			state = "(z, z)"
		}
		torch := fmt.Sprintf("torch.%s(x, %s, [y[:, :1], y[:, 1:3], y[:, 3], y[:, 3]], True, 1, 0.0, True, False, True)[0]", name, state)
		run := func(in []*engine.Value, reverse bool, within *engine.Value) *engine.Value {
			bias, first := ops.Squeeze(ops.Narrow(in[1], 1, 3, 1), 1), ops.Squeeze(in[2], 0)
			weights := ops.CellWeights{Input: ops.Narrow(in[1], 1, 0, 1), State: ops.Narrow(in[1], 1, 1, 2), InputBias: bias, StateBias: bias}
			var memory *engine.Value
			if cell == kernel.LSTMCell {
				memory = first
			}
			states, _ := ops.Recurrence(name, kernel.Recurrence{Cell: cell, Reverse: reverse}, in[0], weights, first, memory, within)
			return states
		}
		weights := Between(-1, 1, 2*cell.Gates(), 4)
		Add(name, torch, primitive(func(in []*engine.Value) *engine.Value { return run(in, false, nil) }), Reals(1, 2, 1), weights, Reals(1, 1, 2))

		// The backward direction of a padded sequence is the forward one of its own steps, flipped.
		flipped := strings.Replace(torch, "(x,", "(x[:, :inputs[3]].flip(1),", 1)
		Add(name+"/padded", "F.pad("+flipped+".flip(1), (0, 0, 0, 3 - inputs[3].item()))", primitive(func(in []*engine.Value) *engine.Value {
			within := ops.Within(name, ops.CheckedLengths(name, "lengths", in[0], in[3]), 3)
			return ops.WithoutPadding(run(in, true, within), within)
		}), Reals(1, 3, 1), weights, Reals(1, 1, 2), Input{[]int{1}, 1, 3, tensor.Int64})
	}

	Add("ctc", "F.ctc_loss(x.log_softmax(2).transpose(0, 1), y + 1, z + 3, inputs[3])", func(x ...T) T {
		return nn.CTC(x[0].LogSoftmax(2), x[1].AddScalar(1), x[2].AddScalar(3), x[3])
	}, Reals(2, 4, 3), Indices(2, 2, 2), Indices(2, 2), Indices(3, 2))
}
