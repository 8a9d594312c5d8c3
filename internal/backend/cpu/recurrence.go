package cpu

import (
	"github.com/adjoint-go/adjoint/internal/backend/cpu/gemm"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// Sequences do not meet, so each thread takes some of them through all their steps, and never waits.
// Only where the weights are too large for that do the threads share each step.

func init() {
	registerFloatKernel(recurrenceForward[float32], recurrenceForward[float64])
	registerFloatKernel(recurrenceGrad[float32], recurrenceGrad[float64])
}

const (
	// recurrenceCache is the most bytes of weights that each thread reads for itself at every step.
	// It also keeps sums short enough that gemm cuts them the same way for any number of rows.
	recurrenceCache = 2 << 20
	recurrenceRows  = 48      // the most sequences in a task
	recurrenceGrain = 1 << 17 // the fewest multiply-adds in one
	cellGrain       = 1 << 11 // gates in a task of a shared step
)

// recurrencePlan is one call, forward or backward.
type recurrencePlan[T vec.Float] struct {
	kernel.Recurrence
	batch, steps, n, gates int // gates is the width of all a step's gates together
	shared                 bool
	packed                 []T
	within                 []bool // the steps that count, or nil for all
}

// planRecurrence packs the weights for the product that each step takes.
func planRecurrence[T vec.Float](k kernel.Recurrence, a *kernel.Args, backward bool) *recurrencePlan[T] {
	sequences, weight := a.In[0], a.In[1]
	p := &recurrencePlan[T]{Recurrence: k, batch: sequences.Shape()[0], steps: sequences.Shape()[1], gates: weight.Shape()[0], n: weight.Shape()[1]}
	if a.In[4] != nil {
		p.within = raw.Data[bool](a.In[4])
	}
	p.shared = weight.Size()*weight.DType().Size() > recurrenceCache
	w, rows, columns := matrixOf[T](weight), p.gates, p.n
	if !backward {
		w, rows, columns = w.Transposed(), columns, rows
	}
	p.packed = pool.Slice[T](gemm.PackedLen[T](rows, columns))
	gemm.Pack(p.packed, w, rows, columns)
	return p
}

// run deals the sequences out to tasks, and ends the plan.
func (p *recurrencePlan[T]) run(task func(lo, hi int)) {
	rows := p.batch
	if !p.shared {
		threads := parallel.Threads()
		tasks := (p.batch + threads*recurrenceRows - 1) / (threads * recurrenceRows) * threads
		rows = max((p.batch+tasks-1)/tasks, recurrenceGrain/p.steps/p.gates/(p.n+32))
	}
	parallel.For(p.batch, rows, task)
	pool.Release(p.packed)
}

// product returns the product that takes one tile of a task, by the weights, to another.
func (p *recurrencePlan[T]) product(to, from cellTile[T]) gemm.Product[T] {
	return gemm.Product[T]{
		M: to.rows, N: to.width, K: from.width, C: to.data, CStride: to.stride,
		A: gemm.Matrix[T]{Data: from.data, RowStride: from.stride, ColStride: 1}, B: gemm.Matrix[T]{Data: p.packed}, Packed: true,
	}
}

func (p *recurrencePlan[T]) multiply(product *gemm.Product[T]) {
	if p.shared {
		product.Run()
	} else {
		product.RunSerial()
	}
}

// eachRow runs the elementwise part of a step.
func (p *recurrencePlan[T]) eachRow(rows int, body func(lo, hi int)) {
	if p.shared {
		parallel.For(rows, cellGrain/p.gates, body)
	} else {
		body(0, rows)
	}
}

// position returns the row, in a tensor [batch, steps, ...], of a sequence after some steps.
func (p *recurrencePlan[T]) position(sequence, done int) int {
	if p.Reverse {
		done = p.steps - 1 - done
	}
	return sequence*p.steps + done
}

func (p *recurrencePlan[T]) counts(position int) bool { return p.within == nil || p.within[position] }

// cellTile holds a row for each sequence of a task. In the operands those rows lie far apart, often
// by a power of two, which a cache handles badly.
type cellTile[T vec.Float] struct {
	data                []T
	rows, width, stride int
}

func newCellTile[T vec.Float](rows, width int) cellTile[T] {
	stride := (width+15)&^15 | 16
	return cellTile[T]{pool.Slice[T](rows * stride), rows, width, stride}
}

func (c cellTile[T]) row(i int) []T { return c.data[i*c.stride:][:c.width] }

func optionalData[T vec.Float](t *raw.Tensor) []T {
	if t == nil {
		return nil
	}
	return raw.Data[T](t)
}

func recurrenceForward[T vec.Float](k kernel.Recurrence, a kernel.Args) {
	p := planRecurrence[T](k, &a, false)
	projected, first, states, records := raw.Data[T](a.In[0]), raw.Data[T](a.In[2]), raw.Data[T](a.Out[0]), optionalData[T](a.Out[2])
	n, recordWidth, memory, bias := p.n, k.Cell.Records()*p.n, optionalData[T](a.Out[1]), optionalData[T](a.In[3])
	if k.Cell == kernel.LSTMCell {
		copy(memory, raw.Data[T](a.In[3]))
		bias = nil
	}
	p.run(func(lo, hi int) {
		state, sums, unrecorded := newCellTile[T](hi-lo, n), newCellTile[T](hi-lo, p.gates), newCellTile[T](hi-lo, recordWidth)
		for i := range state.rows {
			copy(state.row(i), first[(lo+i)*n:])
		}
		product, done := p.product(sums, state), 0
		product.Bias = bias
		step := func(from, to int) {
			for i := from; i < to; i++ {
				at := p.position(lo+i, done)
				c := cellStep[T]{n: n, state: state.row(i), sums: sums.row(i), record: unrecorded.row(i)}
				if records != nil {
					c.record = records[at*recordWidth:]
				}
				if memory != nil {
					c.memory = memory[(lo+i)*n:]
				}
				if p.counts(at) {
					c.forward(k.Cell, projected[at*p.gates:])
				} else {
					clear(c.record[:recordWidth])
				}
				copy(states[at*n:], c.state)
			}
		}
		for ; done < p.steps; done++ {
			p.multiply(&product)
			p.eachRow(state.rows, step)
		}
		pool.Release(state.data)
		pool.Release(sums.data)
		pool.Release(unrecorded.data)
	})
}

func recurrenceGrad[T vec.Float](k kernel.RecurrenceGrad, a kernel.Args) {
	p := planRecurrence[T](kernel.Recurrence(k), &a, true)
	ofStates, records, ofInputs, ofFirst := raw.Data[T](a.In[0]), raw.Data[T](a.In[2]), raw.Data[T](a.Out[0]), raw.Data[T](a.Out[1])
	n, recordWidth, ofSums := p.n, k.Cell.Records()*p.n, ofInputs
	var ofMemory []T
	switch k.Cell {
	case kernel.LSTMCell:
		ofMemory = raw.Data[T](a.Out[2])
		copy(ofMemory, raw.Data[T](a.In[3]))
	case kernel.GRUCell:
		ofSums = raw.Data[T](a.Out[2])
	}
	p.run(func(lo, hi int) {
		state, sums := newCellTile[T](hi-lo, n), newCellTile[T](hi-lo, p.gates)
		clear(state.data)
		product, done := p.product(state, sums), p.steps-1
		// Part of a GRU's state passes straight through a step, and all of any state through padding.
		product.Accumulate = k.Cell == kernel.GRUCell || p.within != nil
		step := func(from, to int) {
			for i := from; i < to; i++ {
				at := p.position(lo+i, done)
				c := cellStep[T]{n: n, state: state.row(i), sums: sums.row(i), record: records[at*recordWidth:]}
				if ofMemory != nil {
					c.memory = ofMemory[(lo+i)*n:]
				}
				if p.counts(at) {
					c.backward(k.Cell, ofStates[at*n:], ofInputs[at*p.gates:])
					if p.within != nil && k.Cell != kernel.GRUCell {
						clear(c.state)
					}
				} else {
					vec.Add(c.state, c.state, ofStates[at*n:])
					clear(c.sums)
					clear(ofInputs[at*p.gates:][:p.gates])
				}
				copy(ofSums[at*p.gates:], c.sums)
			}
		}
		for ; done >= 0; done-- {
			p.eachRow(state.rows, step)
			p.multiply(&product)
		}
		for i := range state.rows {
			copy(ofFirst[(lo+i)*n:], state.row(i))
		}
		pool.Release(state.data)
		pool.Release(sums.data)
	})
}

// cellStep is one step of one sequence. The sums are the projected state. Going backward, the
// state, memory and sums hold the gradients in them.
type cellStep[T vec.Float] struct {
	n                           int
	state, memory, sums, record []T
}

// part returns block i of a row.
func (c *cellStep[T]) part(row []T, i int) []T { return row[i*c.n:][:c.n] }

func (c *cellStep[T]) forward(cell kernel.Cell, input []T) {
	n, r := c.n, c.record
	switch cell {
	case kernel.TanhCell:
		vec.TanhOfSum(c.state, input, c.sums)
		copy(r, c.state)
	case kernel.ReLUCell:
		vec.Add(r[:n], input, c.sums)
		vec.ReLU(c.state, r)
	case kernel.LSTMCell: // it records the gates, the previous memory, and the tanh of the new one
		vec.SigmoidOfSum(r[:2*n], input, c.sums)
		vec.TanhOfSum(c.part(r, 2), input[2*n:], c.sums[2*n:])
		vec.SigmoidOfSum(c.part(r, 3), input[3*n:], c.sums[3*n:])
		vec.LSTMStep(c.state, c.memory, r[4*n:], r[5*n:], r, r[n:], r[2*n:], r[3*n:])
	case kernel.GRUCell: // it records the gates, the state less the candidate, and what the reset gate let through
		vec.SigmoidOfSum(r[:2*n], input, c.sums)
		vec.GRUStep(c.state, r[2*n:], r[3*n:], r[4*n:], r, r[n:], input[2*n:], c.sums[2*n:])
	}
}

// backward takes the cotangent of the step's own output. Only a GRU writes to ofInput, which for
// other cells equals the sums.
func (c *cellStep[T]) backward(cell kernel.Cell, ofStep, ofInput []T) {
	n, r := c.n, c.record
	switch cell {
	case kernel.TanhCell:
		vec.Add(c.state, c.state, ofStep)
		vec.TanhCellSlope(c.sums, c.state, r)
	case kernel.ReLUCell:
		vec.Add(c.state, c.state, ofStep)
		vec.ReLUGrad(c.sums, c.state, r)
	case kernel.LSTMCell:
		vec.LSTMStateSlope(c.part(c.sums, 3), c.memory, c.state, ofStep, r[3*n:], r[5*n:])
		vec.LSTMMemorySlope(c.sums[:n], c.sums[n:], c.sums[2*n:], c.memory, r, r[n:], r[2*n:], r[4*n:])
	case kernel.GRUCell:
		vec.GRUStateSlope(c.part(c.sums, 1), ofInput[2*n:], c.state, ofStep, r[n:], r[3*n:], r[2*n:])
		vec.GRUResetSlope(c.sums[:n], c.sums[2*n:], ofInput[2*n:], r, r[4*n:])
		copy(ofInput, c.sums[:2*n])
	}
}
