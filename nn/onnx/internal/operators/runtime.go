package operators

import (
	"slices"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

const quantisedInput, quantisedOutput = "x x_scale= x_zero? ", "y_scale= y_zero?"

// The operators of ONNX Runtime's own domain that its quantisation tools write.
var ofRuntime = table{
	"com.microsoft.QuantizeLinear":   quantisation["QuantizeLinear"],
	"com.microsoft.DequantizeLinear": quantisation["DequantizeLinear"],

	"com.microsoft.QLinearAdd":               between(elementwise["Add"], 2),
	"com.microsoft.QLinearMul":               between(elementwise["Mul"], 2),
	"com.microsoft.QLinearSigmoid":           between(elementwise["Sigmoid"], 1),
	"com.microsoft.QLinearLeakyRelu":         between(elementwise["LeakyRelu"], 1),
	"com.microsoft.QLinearAveragePool":       between(poolings["AveragePool"], 1),
	"com.microsoft.QLinearGlobalAveragePool": between(poolings["GlobalAveragePool"], 1),
	"com.microsoft.QLinearSoftmax":           between(reductions["Softmax"], 1),
	"com.microsoft.QLinearConcat": {"y_scale= y_zero x*", func(n *Node) Func {
		n.Require(len(n.Inputs)%3 == 2, "each of its inputs needs a scale and a zero point")
		return dequantised(shapes["Concat"].build(n))
	}},
	"com.microsoft.QGemm": {"a a_scale= a_zero b b_scale= b_zero c? y_scale?= y_zero?", func(n *Node) Func {
		alpha, transposeA, transposeB := n.float("alpha", 1), n.Flag("transA", 0), n.Flag("transB", 0)
		return one(func(in []T) T {
			sums := plus(integerProduct(pick(transposeA, in[0].T(), in[0]), pick(transposeB, in[3].T(), in[3]), in[2], in[5]), in[6])
			unit := scaled(in[1].Mul(in[4]), alpha)
			if in[7] == nil {
				return sums.Cast(tensor.Float32).Mul(unit)
			}
			return requantise(sums, unit, in[7], in[8])
		})
	}},
	"com.microsoft.DynamicQuantizeLSTM": {"x w r b? sequence_lens? initial_h? initial_c? p? w_scale= w_zero r_scale= r_zero > 3", func(n *Node) Func {
		lstm := recurrent["LSTM"].build(n)
		return func(p *nn.Pass, in []T) []T { // only the weights are rounded
			weights := func(w, scale, zero T) T {
				return dequantise(w, scale.Reshape(w.Dim(0), 1, -1), zero.Reshape(w.Dim(0), 1, -1)).T()
			}
			return lstm(p, slices.Concat([]T{in[0], weights(in[1], in[8], in[9]), weights(in[2], in[10], in[11])}, in[3:8]))
		}
	}},
}

// between is an operator on floats between quantised operands and a quantised result.
func between(floats row, operands int) row {
	return row{pick(operands == 1, "", quantisedInput) + quantisedInput + quantisedOutput, func(n *Node) Func {
		if n.Opset = n.Int("opset", n.Opset); n.Flag("channels_last", 0) {
			n.Refuse("channels_last of " + n.Op)
		}
		f := dequantised(floats.build(n))
		return func(p *nn.Pass, in []T) []T { return f(p, slices.Concat(in[3*operands:], in[:3*operands])) }
	}}
}

// dequantised takes the result's scale and zero point, and then each operand with its own.
func dequantised(f Func) Func {
	return func(p *nn.Pass, in []T) []T {
		var floats []T
		for operand := range slices.Chunk(in[2:], 3) {
			floats = append(floats, dequantise(operand[0], operand[1], operand[2]))
		}
		zero := in[1]
		if zero == nil {
			zero = filled(in[2], 0)
		}
		return []T{quantise(f(p, floats)[0].Div(in[0]), zero)}
	}
}
