package nn_test

import (
	"testing"

	"github.com/adjoint-go/adjoint/internal/check/parity"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

type tensorList = []*tensor.Tensor

// sequenceCase is the case of a model that Forward alone does not cover.
func sequenceCase[M any](model M, forward func(m M, p *nn.Pass, in tensorList) tensorList) parity.Case {
	return parity.Case{Model: model, Forward: func(p *nn.Pass, in tensorList) tensorList { return forward(model, p, in) }}
}

type statefulLayer interface {
	Run(p *nn.Pass, x, state *tensor.Tensor) (y, lastState *tensor.Tensor)
}

func runFromState[M statefulLayer](m M, p *nn.Pass, in tensorList) tensorList {
	y, state := m.Run(p, in[0], in[1])
	return tensorList{y, state}
}

func runLSTM(m *nn.LSTM, p *nn.Pass, in tensorList) tensorList {
	y, state, memory := m.Run(p, in[0], in[1], in[2])
	return tensorList{y, state, memory}
}

func attentionCase(mask func(in tensorList) nn.Mask) parity.Case {
	return parity.Function(func(in tensorList) *tensor.Tensor {
		return nn.ScaledDotProductAttention(in[0], in[1], in[2], mask(in))
	})
}

func TestSequenceLayersMatchPyTorch(t *testing.T) {
	decode := func(mask nn.Mask, opts ...nn.Option) parity.Case {
		return sequenceCase(nn.NewTransformerDecoderLayer(4, 2, 5, opts...), func(m *nn.TransformerDecoderLayer, p *nn.Pass, in tensorList) tensorList {
			return tensorList{m.Decode(p, in[0], in[1], mask, nn.Mask{Padding: in[2]})}
		})
	}
	parity.Run(t, "sequence", map[string]parity.Case{
		"embedding":         {Model: nn.NewEmbedding(5, 3)},
		"embedding_padding": {Model: nn.NewEmbedding(5, 3, nn.PaddingIndex(-1))},

		"layer_norm":       {Model: nn.NewLayerNorm(5)},
		"layer_norm_dims":  {Model: nn.NewLayerNorm(2, nn.LeadingDims(3), nn.Epsilon(0.1), nn.NoBias())},
		"layer_norm_plain": {Model: nn.NewLayerNorm(5, nn.NoAffine())},
		"rms_norm":         {Model: nn.NewRMSNorm(5)},
		"rms_norm_dims":    {Model: nn.NewRMSNorm(2, nn.LeadingDims(3), nn.Epsilon(0.1), nn.NoAffine())},

		"rnn":            {Model: nn.NewRNN(3, 4)},
		"rnn_relu_stack": sequenceCase(nn.NewRNN(3, 2, nn.Layers(2), nn.Bidirectional(), nn.Activation(nn.ReLU{})), runFromState),
		"gru":            sequenceCase(nn.NewGRU(3, 2, nn.NoBias()), runFromState),
		"gru_stack":      sequenceCase(nn.NewGRU(3, 2, nn.Layers(2), nn.Bidirectional()), runFromState),
		"lstm":           {Model: nn.NewLSTM(2, 3)},
		"lstm_one_step":  sequenceCase(nn.NewLSTM(3, 2, nn.NoBias()), runLSTM),
		"lstm_stack":     sequenceCase(nn.NewLSTM(3, 2, nn.Layers(2), nn.Bidirectional()), runLSTM),

		"attention":               attentionCase(func(tensorList) nn.Mask { return nn.Mask{} }),
		"attention_causal_shared": attentionCase(func(tensorList) nn.Mask { return nn.Mask{Causal: true} }),
		"attention_visible":       attentionCase(func(in tensorList) nn.Mask { return nn.Mask{Visible: in[3]} }),
		"attention_bias":          attentionCase(func(in tensorList) nn.Mask { return nn.Mask{Bias: in[3]} }),

		"heads": {Model: nn.NewMultiHeadAttention(4, 2)},
		"heads_masked": sequenceCase(nn.NewMultiHeadAttention(4, 2), func(m *nn.MultiHeadAttention, p *nn.Pass, in tensorList) tensorList {
			mask := nn.Mask{Padding: in[2], Bias: in[3]}
			return tensorList{m.Attend(p, in[0], in[1], in[1], mask), m.AttentionWeights(p, in[0], in[1], mask)}
		}),
		"heads_widths": sequenceCase(nn.NewMultiHeadAttention(4, 2, nn.KeyValueWidths(3, 2), nn.NoBias()),
			func(m *nn.MultiHeadAttention, p *nn.Pass, in tensorList) tensorList {
				return tensorList{m.Attend(p, in[0], in[1], in[2], nn.Mask{})}
			}),

		"encoder": {Model: nn.NewTransformerEncoderLayer(4, 2, 5)},
		"encoder_pre_norm": sequenceCase(
			nn.NewTransformerEncoderLayer(4, 2, 5, nn.NormFirst(), nn.Activation(nn.GELU{}), nn.NoBias(), nn.Epsilon(0.01), nn.Causal()),
			func(m *nn.TransformerEncoderLayer, p *nn.Pass, in tensorList) tensorList {
				return tensorList{m.Encode(p, in[0], nn.Mask{Padding: in[1]})}
			}),
		"decoder":          decode(nn.Mask{Causal: true}),
		"decoder_pre_norm": decode(nn.Mask{}, nn.NormFirst(), nn.Causal()),
	})
}
