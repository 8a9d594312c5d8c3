package ops

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// CellWeights holds the weights of one recurrent layer in one direction. It has both biases or neither.
type CellWeights struct{ Input, State, InputBias, StateBias value }

// Recurrence runs a cell over x [batch, steps, features] from a state [batch, n], and for an LSTM
// also a memory. It returns each step's state and an LSTM's last memory. The caller has checked the
// shapes, and that there is at least one step. Steps outside the optional Bool within [batch, steps]
// repeat the state before them; x must be finite there.
func Recurrence(op string, spec kernel.Recurrence, x value, w CellWeights, state, memory, within value) (states, last value) {
	bias, fourth := w.InputBias, memory
	if spec.Cell == kernel.GRUCell { // its reset gate scales the state's bias, so the two stay apart
		fourth = w.StateBias
	} else if bias != nil {
		bias = Add(bias, w.StateBias)
	}
	in := []value{Linear(x, w.Input, bias), w.State, state, fourth}
	if fourth == nil {
		in = in[:3]
	}
	in, dtype := forKernel(in...)
	if within != nil {
		in = append(in, within)
	}
	for i := range in {
		if i != 1 { // the kernel takes weights of any layout
			in[i] = RowMajor(in[i])
		}
	}
	out := fuse(nil, recurrence{spec, op, engine.Tracked(in...), within != nil}, spec.Name(), in...)
	if spec.Cell == kernel.LSTMCell {
		return Cast(out[0], dtype), Cast(out[1], dtype)
	}
	return Cast(out[0], dtype), nil
}

// recurrence takes the inputs of kernel.Recurrence.
type recurrence struct {
	spec    kernel.Recurrence
	name    string
	records bool // a gradient may be asked for
	padded  bool // the last input says which steps count
}

// apart takes the steps that count, which may be nil, off the end of a list of inputs.
func apart[T any](in []*T, padded bool) (others []*T, within *T) {
	if !padded {
		return in, nil
	}
	return in[:len(in)-1], in[len(in)-1]
}

// runRecurrence gives a kernel the steps that count as its fifth input.
func runRecurrence[S kernel.Spec](spec S, padded bool, out, in tensors) {
	var operands [5]*raw.Tensor
	in, operands[4] = apart(in, padded)
	copy(operands[:], in)
	kernel.Call(spec, out, operands[:])
}

func (op recurrence) Name() string { return op.name }

func (op recurrence) compose(in []value) []value {
	in, within := apart(in, op.padded)
	steps := Split(in[0], 1, slices.Repeat([]int{1}, in[0].Shape()[1]))
	weight, state, fourth := in[1], in[2], optional(in, 3)
	for t := range steps {
		if op.spec.Reverse {
			t = len(steps) - 1 - t
		}
		oldState, oldFourth := state, fourth
		switch x := Squeeze(steps[t], 1); op.spec.Cell {
		case kernel.TanhCell:
			state = Map(scalar.Tanh, Add(x, LinearAs(state.DType(), nil, state, weight, nil)))
		case kernel.ReLUCell:
			state = Map(scalar.ReLU, Add(x, LinearAs(state.DType(), nil, state, weight, nil)))
		case kernel.LSTMCell:
			state, fourth = lstmStep(Add(x, LinearAs(state.DType(), nil, state, weight, nil)), fourth)
		case kernel.GRUCell:
			state = gruStep(x, LinearAs(state.DType(), nil, state, weight, fourth), state)
		}
		if within != nil {
			counts := Narrow(within, 1, t, 1)
			if state = Where(counts, state, oldState); fourth != oldFourth {
				fourth = Where(counts, fourth, oldFourth)
			}
		}
		steps[t] = Unsqueeze(state, 1)
	}
	if op.spec.Cell == kernel.LSTMCell {
		return []value{Concat(1, steps...), fourth}
	}
	return []value{Concat(1, steps...)}
}

func gatesOf(x value, count int) []value {
	return Split(x, 1, slices.Repeat([]int{x.Shape()[1] / count}, count))
}

func lstmStep(projected, memory value) (state, next value) {
	gates := gatesOf(projected, 4)
	input, forget, output := Map(scalar.Sigmoid, gates[0]), Map(scalar.Sigmoid, gates[1]), Map(scalar.Sigmoid, gates[3])
	next = Add(Mul(forget, memory), Mul(input, Map(scalar.Tanh, gates[2])))
	return Mul(output, Map(scalar.Tanh, next)), next
}

func gruStep(projectedInput, projectedState, state value) value {
	x, h := gatesOf(projectedInput, 3), gatesOf(projectedState, 3)
	reset, update := Map(scalar.Sigmoid, Add(x[0], h[0])), Map(scalar.Sigmoid, Add(x[1], h[1]))
	candidate := Map(scalar.Tanh, Add(x[2], Mul(reset, h[2])))
	return Add(candidate, Mul(update, Sub(state, candidate)))
}

func (op recurrence) Shape(out results, in []value) {
	dtype, batch, steps, n := in[0].DType(), in[0].Shape()[0], in[0].Shape()[1], in[1].Shape()[1]
	out.New(dtype, batch, steps, n)
	out.NewIf(op.spec.Cell == kernel.LSTMCell, dtype, batch, n)
	out.NewIf(op.records, dtype, batch, steps, op.spec.Cell.Records()*n)
}

func (op recurrence) Run(out, in tensors) { runRecurrence(op.spec, op.padded, out, in) }

func (op recurrence) gradients(n node, g []value, needed []bool) []value {
	weight, first, states, records := n.In[1], n.In[2], n.Out[0], n.Out[2]
	in := []value{RowMajor(engine.OrZeros(g[0], states)), weight, records}
	if op.spec.Cell == kernel.LSTMCell {
		in = append(in, RowMajor(engine.OrZeros(g[1], n.Out[1])))
	}
	if op.padded {
		in = append(in, n.In[len(n.In)-1])
	}
	found := engine.ApplyConstants(nil, recurrenceGradOp(op), in...)

	gradients, ofProjectedStates := []value{found[0], nil, found[1], nil, nil}, found[0]
	switch op.spec.Cell {
	case kernel.LSTMCell:
		gradients[3] = found[2]
	case kernel.GRUCell:
		ofProjectedStates = found[2]
		if slices.Contains(needed[3:], true) {
			gradients[3] = SumTo(ofProjectedStates, n.In[3].Shape())
		}
	}
	if needed[1] {
		gradients[1] = engine.Apply(productOp{transposeA: true}, foldRows(ofProjectedStates), foldRows(op.previous(first, states)))
	}
	return gradients[:len(n.In)]
}

// previous returns the state that each step started from.
func (op recurrence) previous(first, states value) value {
	first, others := Unsqueeze(first, 1), states.Shape()[1]-1
	if op.spec.Reverse {
		return Concat(1, Narrow(states, 1, 1, others), first)
	}
	return Concat(1, first, Narrow(states, 1, 0, others))
}

// recurrenceGradOp is kernel.RecurrenceGrad.
type recurrenceGradOp recurrence

func (op recurrenceGradOp) Name() string { return op.name }

func (op recurrenceGradOp) Shape(out results, in []value) {
	dtype, batch, steps, n := in[0].DType(), in[0].Shape()[0], in[0].Shape()[1], in[0].Shape()[2]
	out.New(dtype, batch, steps, op.spec.Cell.Gates()*n)
	out.New(dtype, batch, n)
	if op.spec.Cell == kernel.GRUCell {
		out.New(dtype, batch, steps, op.spec.Cell.Gates()*n)
	} else {
		out.NewIf(op.spec.Cell == kernel.LSTMCell, dtype, batch, n)
	}
}

func (op recurrenceGradOp) Run(out, in tensors) {
	runRecurrence(kernel.RecurrenceGrad(op.spec), op.padded, out, in)
}
