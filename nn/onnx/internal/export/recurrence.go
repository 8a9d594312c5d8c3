package export

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
)

// cells gives each cell's operator, and our number for each of its gates.
var cells = [...]struct {
	op        string
	gates     []int
	attribute *wire.Attribute
}{
	kernel.TanhCell: {"RNN", []int{0}, &wire.Attribute{Name: "activations", Kind: wire.StringsKind, Strings: []string{"Tanh"}}},
	kernel.ReLUCell: {"RNN", []int{0}, &wire.Attribute{Name: "activations", Kind: wire.StringsKind, Strings: []string{"Relu"}}},
	kernel.LSTMCell: {"LSTM", []int{0, 3, 1, 2}, wire.Int("input_forget", 0)},
	kernel.GRUCell:  {"GRU", []int{1, 0, 2}, wire.Int("linear_before_reset", 1)},
}

// recurrence takes the linear layer before the primitive back in, since ONNX's operators project their own inputs.
func recurrence(s step) []*value {
	spec, in := s.Spec.(kernel.Recurrence), s.in
	if in[0].reshaped == nil || in[0].reshaped.linear == nil {
		return nil
	}
	var within, lengths *value
	if last := in[len(in)-1]; last.dtype == raw.Bool {
		in, within = in[:len(in)-1], last
		lengths = within.wide().reduce("ReduceSum", false, 1)
	}
	cell, linear, first := cells[spec.Cell], in[0].reshaped.linear, in[2]
	batch, steps, width := s.shape()[0], s.shape()[1], s.shape()[2]
	var rows []int
	for _, gate := range cell.gates {
		for i := range width {
			rows = append(rows, gate*width+i)
		}
	}
	ordered := func(weight *value) *value { return weight.gather(0, s.ints(rows...)).unsqueeze(0) }
	var bias *value
	if len(linear) > 2 {
		ofState := first.number(0).expand(len(rows))
		if spec.Cell == kernel.GRUCell {
			ofState = in[3]
		}
		bias = concat(1, ordered(linear[2]), ordered(ofState))
	}
	x := linear[0].reshape(batch, steps, linear[0].shape[1]).permute(1, 0, 2)
	operands := []*value{x, ordered(linear[1]), ordered(in[1]), bias, lengths, first.unsqueeze(0)}
	if spec.Cell == kernel.LSTMCell {
		operands = append(operands, in[3].unsqueeze(0))
	}
	out := s.add(cell.op, len(operands)-4, operands, cell.attribute, intAttribute("hidden_size", width),
		wire.String("direction", either(spec.Reverse, "reverse", "forward")))

	last := func(found, given *value) *value {
		if within == nil {
			return found.squeeze(0)
		}
		return lengths.unsqueeze(1).cast(raw.Bool).choose(found.squeeze(0), given) // runtimes differ on an empty sequence
	}
	states := out[0].squeeze(1).permute(1, 0, 2)
	if within != nil { // ONNX leaves zeros where the primitive repeats the state
		states = within.unsqueeze(2).choose(states, either(spec.Reverse, first, last(out[1], first)).unsqueeze(1))
	}
	if spec.Cell == kernel.LSTMCell {
		return []*value{states, last(out[2], in[3])}
	}
	return []*value{states}
}
