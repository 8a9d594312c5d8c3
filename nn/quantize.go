package nn

import (
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/train"
)

// Quantize stores the weights of a model's Linear and Embedding layers in 8 or 4 bits, in place.
// Each 32 weights of a row share a scale, which costs half a bit more for each. Biases stay as they are.
//
// The layers read such weights directly, and a Linear rounds its input to 8 bits likewise, unless that is
// Float64. A quantised weight is frozen for good, but gradients flow through its layer to the input, so
// adapters can be trained on top; see AddLoRA. Its Value, and Pass.Use, make a copy in floats.
//
// State gives it as a Uint8 vector, under its usual name. Loading that makes a weight quantised, and
// floats that are loaded into a quantised weight, or Set, are quantised in turn.
//
// It is an error, and nothing changes, if the model has no such layer, if a weight is not finite, or if
// one has 4 bits already and 8 are asked for.
func Quantize(model any, bits int) (err error) {
	const op = "Quantize"
	defer fault.Recover(&err)
	if bits != 8 && bits != 4 {
		return fault.New(op, "the bits must be 8 or 4, not %d", bits)
	}
	weights := quantizable(op, model)
	if len(weights) == 0 {
		return fault.New(op, "the model has no Linear or Embedding layer; only exported fields count")
	}
	packed := map[*train.Variable]*raw.Tensor{}
	for _, v := range weights {
		switch shape, had := v.Layout().Shape(), v.Bits(); {
		case had == bits || packed[v] != nil:
		case had == 4:
			return fault.New(op, "the weight %q has 4 bits already, and cannot get back what it lost", v.Name())
		case len(shape) != 2:
			return fault.New(op, "the weight %q is %v, not a matrix", v.Name(), shape)
		default:
			packed[v] = v.Pack(op, v.Snapshot(), bits)
		}
	}
	train.ReplaceAll(packed, false)
	return nil
}

// Bits returns those of a weight that Quantize has stored, and 0 for any other parameter.
func (p *Parameter) Bits() int { return p.variable().Bits() }

func quantizable(op string, model any) (weights []*train.Variable) {
	for _, m := range auditedMembers(op, model) {
		if m.linear != nil || m.table {
			m.variable.SuggestName(m.name)
			weights = append(weights, m.variable)
		}
	}
	return weights
}
