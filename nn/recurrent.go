package nn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

// RNN is a plain recurrent layer: each step's state is tanh(W·x + U·state + biases).
//
// Like LSTM and GRU it maps [batch, steps, in] to the last layer's states [batch, steps, directions·hidden],
// and carries a state [layers·directions, batch, hidden]. One sequence may come without the batch
// dim, and so does its state then.
type RNN struct {
	// Weights has PyTorch's names, from "weight_ih_l0" to "bias_hh_l1_reverse".
	Weights map[string]*Parameter `nn:",inline"`

	stack cellStack
}

// NewRNN returns a plain recurrent layer. It takes the options of NewLSTM, and Activation(ReLU{}).
func NewRNN(in, hidden int, opts ...Option) *RNN {
	s := configure("NewRNN", opts, "Layers", "Bidirectional", "DropoutRate", "Activation", "NoBias", "WithSpec")
	cell := kernel.TanhCell
	switch s.activation.(type) {
	case nil, Tanh, *Tanh:
	case ReLU, *ReLU:
		cell = kernel.ReLUCell
	default:
		panic(refuse(s.op, nil, "the Activation must be Tanh or ReLU, not %T", s.activation))
	}
	weights, stack := s.cellStack(cell, in, hidden)
	return &RNN{weights, stack}
}

// Forward implements Module. It starts from a state of zeros.
func (r *RNN) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(r, r.stack.run(p, r.Weights, x, nil, nil, nil).output)
}

// Run is Forward from a given state, which may be nil for zeros. It also returns the last state.
func (r *RNN) Run(p *Pass, x, state *tensor.Tensor) (y, lastState *tensor.Tensor) {
	return r.RunPadded(p, x, nil, state)
}

// RunPadded is Run for sequences that are padded at their ends, given their lengths as integers [batch].
// Padding is never read, and its outputs are zero. The last state is that at each sequence's own end,
// where the backward direction starts. Nil lengths mean that nothing is padded.
func (r *RNN) RunPadded(p *Pass, x, lengths, state *tensor.Tensor) (y, lastState *tensor.Tensor) {
	run := r.stack.run(p, r.Weights, x, lengths, state, nil)
	return p.Report(r, run.output), run.lastState()
}

// GRU is a layer of gated recurrent units. Its shapes are those of RNN.
type GRU struct {
	// Weights has PyTorch's names. Each holds the reset, update and candidate gates, in that order.
	Weights map[string]*Parameter `nn:",inline"`

	stack cellStack
}

// NewGRU returns a layer of gated recurrent units. It takes the options of NewLSTM.
func NewGRU(in, hidden int, opts ...Option) *GRU {
	s := configure("NewGRU", opts, "Layers", "Bidirectional", "DropoutRate", "NoBias", "WithSpec")
	weights, stack := s.cellStack(kernel.GRUCell, in, hidden)
	return &GRU{weights, stack}
}

// Forward implements Module. It starts from a state of zeros.
func (g *GRU) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(g, g.stack.run(p, g.Weights, x, nil, nil, nil).output)
}

// Run is Forward from a given state, which may be nil for zeros. It also returns the last state.
func (g *GRU) Run(p *Pass, x, state *tensor.Tensor) (y, lastState *tensor.Tensor) {
	return g.RunPadded(p, x, nil, state)
}

// RunPadded is Run for padded sequences of the given lengths. See [RNN.RunPadded].
func (g *GRU) RunPadded(p *Pass, x, lengths, state *tensor.Tensor) (y, lastState *tensor.Tensor) {
	run := g.stack.run(p, g.Weights, x, lengths, state, nil)
	return p.Report(g, run.output), run.lastState()
}

// LSTM is a long short-term memory layer. Its shapes are those of RNN, and beside the state (PyTorch's h)
// it carries a memory (c) of the same shape.
type LSTM struct {
	// Weights has PyTorch's names. Each holds the input, forget, candidate and output gates, in that order.
	Weights map[string]*Parameter `nn:",inline"`

	stack cellStack
}

// NewLSTM returns a long short-term memory layer. It takes the options Layers, Bidirectional,
// DropoutRate, NoBias and WithSpec.
func NewLSTM(in, hidden int, opts ...Option) *LSTM {
	s := configure("NewLSTM", opts, "Layers", "Bidirectional", "DropoutRate", "NoBias", "WithSpec")
	weights, stack := s.cellStack(kernel.LSTMCell, in, hidden)
	return &LSTM{weights, stack}
}

// Forward implements Module. It starts from a state and a memory of zeros.
func (l *LSTM) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	return p.Report(l, l.stack.run(p, l.Weights, x, nil, nil, nil).output)
}

// Run is Forward from a given state and memory, either of which may be nil for zeros. It also
// returns the last of each. To carry them into another pass, Detach them.
func (l *LSTM) Run(p *Pass, x, state, memory *tensor.Tensor) (y, lastState, lastMemory *tensor.Tensor) {
	return l.RunPadded(p, x, nil, state, memory)
}

// RunPadded is Run for padded sequences of the given lengths. See [RNN.RunPadded].
func (l *LSTM) RunPadded(p *Pass, x, lengths, state, memory *tensor.Tensor) (y, lastState, lastMemory *tensor.Tensor) {
	run := l.stack.run(p, l.Weights, x, lengths, state, memory)
	return p.Report(l, run.output), run.lastState(), run.joined(run.memories)
}

// cellStack describes the layers of an RNN, GRU or LSTM.
type cellStack struct {
	op                     string
	cell                   kernel.Cell
	in, hidden, directions int
	dropout                Dropout
	weights                [][]cellWeight // for each layer and direction, in the order of ops.CellWeights
}

type cellWeight struct {
	name  string
	shape []int
}

func (s settings) cellStack(cell kernel.Cell, in, hidden int) (map[string]*Parameter, cellStack) {
	s.requirePositive("the input size", in)
	s.requirePositive("the hidden size", hidden)
	suffixes := []string{""}
	if s.bidirectional {
		suffixes = append(suffixes, "_reverse")
	}
	c := cellStack{
		op: strings.TrimPrefix(s.op, "New"), cell: cell,
		in: in, hidden: hidden, directions: len(suffixes), dropout: Dropout{rate: s.dropoutRate},
	}
	parameters, rows := map[string]*Parameter{}, cell.Gates()*hidden
	for layer := range 1 + s.extraLayers {
		for _, suffix := range suffixes {
			weights := []cellWeight{{"weight_ih", []int{rows, in}}, {"weight_hh", []int{rows, hidden}}}
			if !s.noBias {
				weights = append(weights, cellWeight{"bias_ih", []int{rows}}, cellWeight{"bias_hh", []int{rows}})
			}
			for i := range weights {
				w := &weights[i]
				w.name = fmt.Sprintf("%s_l%d%s", w.name, layer, suffix)
				parameters[w.name] = s.uniform(hidden, w.shape...)
			}
			c.weights = append(c.weights, weights)
		}
		in = c.directions * hidden
	}
	return parameters, c
}

// cellRun holds the results of a stack, with an entry for each layer and direction.
type cellRun struct {
	output           *tensor.Tensor
	states, memories []*engine.Value
	directions       int
	batched          bool
}

func (c *cellStack) run(p *Pass, parameters map[string]*Parameter, x, lengths, state, memory *tensor.Tensor) cellRun {
	if c.op == "" {
		panic(refuse("Forward", nil, "a recurrent layer must come from NewRNN, NewGRU or NewLSTM"))
	}
	if x = p.adopt(x); x.Rank() < 2 || x.Rank() > 3 || x.Dim(-1) != c.in || x.Dim(-2) == 0 {
		panic(refuse(c.op, []*tensor.Tensor{x}, "the input must be [batch, steps, %d] or [steps, %[1]d], with at least one step", c.in))
	}
	run := cellRun{directions: c.directions, batched: x.Rank() == 3}
	states := c.firstStates(p, "state", state, x)
	memories := make([]*engine.Value, len(states))
	if c.cell == kernel.LSTMCell {
		memories = c.firstStates(p, "memory", memory, x)
	}
	if !run.batched {
		x = x.Unsqueeze(0)
	}
	var within *engine.Value
	if lengths != nil {
		within = ops.Within(c.op, ops.CheckedLengths(c.op, "lengths", unwrap(x), unwrap(p.adopt(lengths))), x.Dim(1))
		x = wrap(ops.WithoutPadding(unwrap(x), within))
	}
	for first := 0; first < len(states); first += c.directions {
		if first > 0 {
			x = c.dropout.Forward(p, x)
		}
		for i := first; i < first+c.directions; i++ {
			spec := kernel.Recurrence{Cell: c.cell, Reverse: i > first}
			states[i], memories[i] = ops.Recurrence(c.op, spec, unwrap(x), c.use(p, parameters, i), states[i], memories[i], within)
		}
		if x = wrap(states[first]); c.directions > 1 {
			x = wrap(ops.Concat(2, states[first], states[first+1]))
		}
	}
	if within != nil {
		x = wrap(ops.WithoutPadding(unwrap(x), within))
	}
	if !run.batched {
		x = x.Squeeze(0)
	}
	run.output, run.states, run.memories = x, states, memories
	return run
}

// firstStates splits a state or a memory into a [batch, hidden] for each layer and direction.
func (c *cellStack) firstStates(p *Pass, name string, given, x *tensor.Tensor) []*engine.Value {
	count, batch := len(c.weights), x.NumElements()/x.Dim(-2)/c.in
	if given == nil {
		return slices.Repeat([]*engine.Value{engine.Filled(unwrap(x), 0, batch, c.hidden)}, count)
	}
	if want := slices.Concat([]int{count}, x.Shape()[:x.Rank()-2], []int{c.hidden}); !slices.Equal(given.Shape(), want) {
		panic(refuse(c.op, []*tensor.Tensor{x, given}, "the %s must have the shape %v: layers·directions first, then any batch", name, want))
	}
	return ops.Split(ops.Reshape(unwrap(p.adopt(given)), count*batch, c.hidden), 0, slices.Repeat([]int{batch}, count))
}

// use returns the weights of one layer and direction.
func (c *cellStack) use(p *Pass, parameters map[string]*Parameter, i int) ops.CellWeights {
	var used [4]*engine.Value
	for j, w := range c.weights[i] {
		if used[j] = p.useOptional(parameters[w.name]); used[j] == nil || !slices.Equal(used[j].Shape(), w.shape) {
			panic(engine.Refuse(c.op, []*engine.Value{used[j]}, "Weights must hold %q with the shape %v", w.name, w.shape))
		}
	}
	return ops.CellWeights{Input: used[0], State: used[1], InputBias: used[2], StateBias: used[3]}
}

func (r cellRun) lastState() *tensor.Tensor {
	last := make([]*engine.Value, len(r.states))
	for i, states := range r.states {
		step := states.Shape()[1] - 1
		if i%r.directions == 1 {
			step = 0
		}
		last[i] = ops.Squeeze(ops.Narrow(states, 1, step, 1), 1)
	}
	return r.joined(last)
}

// joined is the reverse of firstStates.
func (r cellRun) joined(parts []*engine.Value) *tensor.Tensor {
	all := wrap(ops.Concat(0, parts...))
	if r.batched {
		return all.Reshape(len(parts), parts[0].Shape()[0], all.Dim(1))
	}
	return all
}
