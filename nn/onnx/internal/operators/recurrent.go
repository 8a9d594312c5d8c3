package operators

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
	"github.com/adjoint-go/adjoint/tensor"
)

const cellInputs = "x w+ r+ b?+ sequence_lens? initial_h?"

var recurrent = table{
	"RNN": {cellInputs + " > 2", func(n *Node) Func {
		c := cellOf(n, kernel.TanhCell, []int{0}, "tanh")
		if c.usual("relu") {
			c.kind, c.fused = kernel.ReLUCell, true
		}
		return wide(c.run)
	}},
	"GRU": {cellInputs + " > 2", func(n *Node) Func {
		c := cellOf(n, kernel.GRUCell, []int{1, 0, 2}, "sigmoid", "tanh")
		c.resetLast = n.Flag("linear_before_reset", 0)
		c.fused = c.fused && c.resetLast
		return wide(c.run)
	}},
	"LSTM": {cellInputs + " initial_c? p?+ > 3", func(n *Node) Func {
		c := cellOf(n, kernel.LSTMCell, []int{0, 2, 3, 1}, "sigmoid", "tanh", "tanh")
		c.coupled = n.Flag("input_forget", 0)
		c.fused = c.fused && !c.coupled && !n.has(7)
		return wide(c.run)
	}},
}

// cell holds the attributes of a recurrent layer.
type cell struct {
	kind               kernel.Cell
	gates              []int  // where the file has each of the kernel's gates
	reversed           []bool // for each direction
	hidden             int
	batchFirst         bool
	clip               float64
	names              []string    // of the activations of all directions
	activations        []func(T) T // likewise
	resetLast, coupled bool
	fused              bool // the kernel can do it
}

func cellOf(n *Node, kind kernel.Cell, gates []int, usual ...string) *cell {
	c := &cell{kind: kind, gates: gates, hidden: n.Int("hidden_size", 0), batchFirst: n.Flag("layout", 0), clip: n.float("clip", float32(math.Inf(1)))}
	c.reversed = map[string][]bool{"forward": {false}, "reverse": {true}, "bidirectional": {false, true}}[n.choice("direction", "forward", "reverse", "bidirectional")]
	c.names = slices.Repeat(usual, len(c.reversed))
	if a := n.Attribute("activations", wire.StringsKind); a != nil {
		n.Require(len(a.Strings) >= len(c.names), "it needs %d activations", len(c.names))
		copy(c.names, a.Strings)
	}
	settings := [2][]float32{n.floats("activation_alpha"), n.floats("activation_beta")}
	for i, name := range c.names {
		c.names[i] = strings.ToLower(name)
		a, ok := activations[c.names[i]]
		if !ok {
			n.Refuse(fmt.Sprintf("activation %q of %s", name, n.Op))
		}
		var values [2]float64
		for k, v := range a.defaults {
			if len(settings[k]) > 0 {
				v, settings[k] = settings[k][0], settings[k][1:]
			}
			values[k] = float64(v)
		}
		c.activations = append(c.activations, func(x T) T { return a.apply(x, values[0], values[1]) })
	}
	c.fused = c.usual(usual...)
	return c
}

// usual reports whether each direction has just these activations.
func (c *cell) usual(names ...string) bool {
	return slices.Equal(c.names, slices.Repeat(names, len(c.reversed))) && math.IsInf(c.clip, 1)
}

// activation has the defaults of its alpha and its beta, if it takes those.
type activation struct {
	apply    func(x T, alpha, beta float64) T
	defaults []float32
}

func fixed(f func(T) T) activation {
	return activation{apply: func(x T, _, _ float64) T { return f(x) }}
}

func withAlpha(f func(T, float64) T, otherwise float32) activation {
	return activation{func(x T, alpha, _ float64) T { return f(x, alpha) }, []float32{otherwise}}
}

var activations = map[string]activation{
	"relu": fixed(T.ReLU), "tanh": fixed(T.Tanh), "sigmoid": fixed(T.Sigmoid), "softsign": fixed(softsign), "softplus": fixed(T.Softplus),
	"leakyrelu": withAlpha(T.LeakyReLU, 0.01), "thresholdedrelu": withAlpha(thresholded, 1), "elu": withAlpha(T.ELU, 1),
	"hardsigmoid": {hardSigmoid, []float32{0.2, 0.5}},
	"affine":      {func(x T, alpha, beta float64) T { return x.MulScalar(alpha).AddScalar(beta) }, []float32{1, 0}},
	"scaledtanh":  {func(x T, alpha, beta float64) T { return x.MulScalar(beta).Tanh().MulScalar(alpha) }, []float32{1, 1}},
}

// direction is the operands of one direction. Its gates are in the kernel's order.
type direction struct {
	x, within                T // [batch, steps, ...]
	input, recurrent         T
	inputBias, recurrentBias T
	peepholes, state, memory T
	reversed                 bool
	activations              []func(T) T
}

func (c *cell) run(_ *nn.Pass, in []T) []T {
	in = slices.Concat(in, make([]T, 8-len(in)))
	for i, name := range []string{"x", "w", "r"} {
		requireRank(name, in[i], 3)
	}
	x, batchAxis := in[0], pick(c.batchFirst, 0, 1)
	x = x.Transpose(0, batchAxis)
	batch, steps, count, hidden := x.Dim(0), x.Dim(1), len(c.reversed), pick(c.hidden == 0, in[2].Dim(2), c.hidden)
	Require(steps > 0 && hidden > 0 && hidden <= mostSteps, "it needs at least one step and one hidden unit")
	width, stateShape := len(c.gates)*hidden, pick(c.batchFirst, []int{batch, count, hidden}, []int{count, batch, hidden})
	requireShape("w", in[1], count, width, x.Dim(2))
	requireShape("r", in[2], count, width, hidden)
	requireShape("b", in[3], count, 2*width)
	requireShape("initial_h", in[5], stateShape...)
	requireShape("initial_c", in[6], stateShape...)
	requireShape("p", in[7], count, 3*hidden)
	var within T
	if in[4] != nil {
		within = wrap(ops.Within(op, ops.CheckedLengths(op, "sequence_lens", unwrap(x), unwrap(in[4])), steps))
		x = wrap(ops.WithoutPadding(unwrap(x), unwrap(within)))
	}

	var all, states, memories []T
	for i, reversed := range c.reversed {
		first := func(given T) T {
			if given == nil {
				return filled(x, 0, batch, hidden)
			}
			return given.Select(1-batchAxis, i)
		}
		each := len(c.activations) / count
		d := direction{x: x, within: within, state: first(in[5]), reversed: reversed, activations: c.activations[i*each:][:each]}
		d.input, d.recurrent = c.reordered(in[1].Select(0, i)), c.reordered(in[2].Select(0, i))
		if in[3] != nil {
			biases := in[3].Select(0, i).Split(0, width, width)
			d.inputBias, d.recurrentBias = c.reordered(biases[0]), c.reordered(biases[1])
		}
		if c.kind == kernel.LSTMCell {
			d.memory = first(in[6])
		}
		if in[7] != nil {
			d.peepholes = in[7].Select(0, i)
		}
		y, memory := pick(c.fused, c.byKernel, c.bySteps)(d)
		states, memories = append(states, y.Select(1, pick(reversed, 0, -1))), append(memories, memory)
		if within != nil {
			y = wrap(ops.WithoutPadding(unwrap(y), unwrap(within)))
		}
		all = append(all, y.Transpose(0, batchAxis))
	}
	out := []T{stacked(2-batchAxis, all), stacked(1-batchAxis, states)}
	if c.kind == kernel.LSTMCell {
		out = append(out, stacked(1-batchAxis, memories))
	}
	return out
}

// stacked is Stack that does not copy a single tensor.
func stacked(axis int, list []T) T {
	if len(list) == 1 {
		return list[0].Unsqueeze(axis)
	}
	return tensor.Stack(axis, list...)
}

func (c *cell) reordered(weights T) T {
	if len(c.gates) == 1 {
		return weights
	}
	var blocks []T
	size := weights.Dim(0) / len(c.gates)
	for _, gate := range c.gates {
		blocks = append(blocks, weights.Narrow(0, gate*size, size))
	}
	return tensor.Concat(0, blocks...)
}

func (c *cell) byKernel(d direction) (states, memory T) {
	weights := ops.CellWeights{Input: unwrap(d.input), State: unwrap(d.recurrent), InputBias: unwrap(d.inputBias), StateBias: unwrap(d.recurrentBias)}
	y, last := ops.Recurrence("Recurrence", kernel.Recurrence{Cell: c.kind, Reverse: d.reversed}, unwrap(d.x), weights, unwrap(d.state), unwrap(d.memory), unwrap(d.within))
	return wrap(y), wrap(last)
}

func (c *cell) bySteps(d direction) (states, memory T) {
	reserve(d.x.Dim(1), 1<<10) // each step takes many operations
	steps := wrap(ops.Linear(unwrap(d.x), unwrap(d.input), unwrap(d.inputBias))).Unbind(1)
	for t := range steps {
		if d.reversed {
			t = len(steps) - 1 - t
		}
		state, memory := c.step(d, steps[t])
		if d.within != nil {
			counts := d.within.Narrow(1, t, 1)
			if state = tensor.Where(counts, state, d.state); memory != nil {
				memory = tensor.Where(counts, memory, d.memory)
			}
		}
		d.state, d.memory, steps[t] = state, memory, state
	}
	return tensor.Stack(1, steps...), d.memory
}

func (c *cell) step(d direction, x T) (state, memory T) {
	hidden := d.state.Dim(1)
	gate := func(activation int, x T) T { return d.activations[activation](x.Clamp(-c.clip, c.clip)) }
	project := func(state T) T { return wrap(ops.Linear(unwrap(state), unwrap(d.recurrent), unwrap(d.recurrentBias))) }
	switch c.kind {
	case kernel.GRUCell:
		x, h := x.Split(1, hidden), project(d.state).Split(1, hidden)
		reset, update := gate(0, x[0].Add(h[0])), gate(0, x[1].Add(h[1]))
		recalled := reset.Mul(h[2])
		if !c.resetLast {
			recalled = project(reset.Mul(d.state)).Narrow(1, 2*hidden, hidden)
		}
		return gate(1, x[2].Add(recalled)).Lerp(d.state, update), nil
	case kernel.LSTMCell:
		sums := x.Add(project(d.state)).Split(1, hidden)
		peeping := func(sum T, hole int, memory T) T {
			if d.peepholes != nil {
				sum = sum.Add(d.peepholes.Narrow(0, hole*hidden, hidden).Mul(memory))
			}
			return gate(0, sum)
		}
		input, forget := peeping(sums[0], 0, d.memory), peeping(sums[1], 2, d.memory)
		if c.coupled {
			forget = input.Neg().AddScalar(1)
		}
		memory = forget.Mul(d.memory).Add(input.Mul(gate(1, sums[2])))
		return peeping(sums[3], 1, memory).Mul(d.activations[2](memory)), memory
	}
	return gate(0, x.Add(project(d.state))), nil
}
