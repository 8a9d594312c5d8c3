package distributed

import (
	"fmt"
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/optim/distributed/internal/mpi"
)

// statistics keeps a model's buffers equal on all ranks. Only those that some rank has changed are
// sent. Floats become the weighted mean over such ranks, and integers, which count, their maximum.
type statistics struct {
	buffers     []buffer
	positions   map[*train.Variable]int
	description string
	digest      uint64

	share    float64
	shares   []float64 // for each buffer, this rank's share if it has changed it
	floats   []float64
	integers []int64
}

type buffer struct {
	variable *train.Variable
	isFloat  bool
	next     *raw.Tensor // Float64 or Int64, on the host; nil until it is needed
	agreed   bool        // next is what all ranks are to commit
	known    *raw.Tensor // the value after the last Apply
}

func newStatistics(variables []*train.Variable) *statistics {
	s := &statistics{positions: map[*train.Variable]int{}, shares: make([]float64, len(variables))}
	for i, v := range variables {
		s.buffers, s.positions[v] = append(s.buffers, buffer{variable: v, isFloat: v.Layout().DType().IsFloat()}), i
		s.description += fmt.Sprintf("buffer %d as %s %v\n", i, v.Layout().DType(), v.Layout().Shape())
	}
	s.digest = digest(s.description)
	return s
}

func (b *buffer) room() *raw.Tensor {
	if b.next == nil {
		dtype := raw.Int64
		if b.isFloat {
			dtype = raw.Float64
		}
		b.next = onHost(dtype, b.variable.Layout().Shape()...)
	}
	return b.next
}

func (s *statistics) begin(share float64) {
	s.share = share
	clear(s.shares)
}

// take records this rank's new value for a buffer, and reports whether it is one of the model's.
func (s *statistics) take(v *train.Variable, value *raw.Tensor) bool {
	i, ok := s.positions[v]
	if ok {
		train.CopyInto(s.buffers[i].room(), value)
		s.shares[i] = s.share
	}
	return ok
}

// remember takes snapshots, after which any change to a buffer gives it another tensor.
func (s *statistics) remember() {
	for i := range s.buffers {
		s.buffers[i].known = s.buffers[i].variable.Snapshot().Raw()
	}
}

// takeChanged finds what nn.Gradients has committed on this rank alone.
func (s *statistics) takeChanged() {
	for _, b := range s.buffers {
		if b.variable.Layout() != b.known {
			s.take(b.variable, b.variable.Snapshot().Raw())
		}
	}
}

// average combines the ranks' values, given for each buffer the sum of their shares.
func (s *statistics) average(comm *mpi.Comm, totals []float64) {
	s.floats, s.integers = s.floats[:0], s.integers[:0]
	for i := range s.buffers {
		switch b := &s.buffers[i]; {
		case totals[i] == 0:
		case b.isFloat:
			s.floats = appendPart(s.floats, b.room(), s.shares[i] > 0, s.shares[i]/totals[i], 0)
		default:
			s.integers = appendPart(s.integers, b.room(), s.shares[i] > 0, 1, math.MinInt64)
		}
		s.buffers[i].agreed = totals[i] > 0
	}
	if len(s.floats)+len(s.integers) == 0 {
		return
	}
	floats, integers := mpi.Bytes(s.floats), mpi.Bytes(s.integers)
	comm.StartReduce(floats, mpi.Float64, mpi.Sum)
	comm.Reduce(integers, mpi.Int64, mpi.Max)
	for _, b := range s.buffers {
		if b.agreed && b.isFloat {
			floats = floats[copy(b.next.Bytes(), floats):]
		} else if b.agreed {
			integers = integers[copy(b.next.Bytes(), integers):]
		}
	}
}

// appendPart appends a tensor's elements times a factor if they are this rank's own, and else as many that change nothing.
func appendPart[E float64 | int64](message []E, t *raw.Tensor, own bool, factor, neutral E) []E {
	message = slices.Grow(message, t.Size())
	for _, v := range raw.Data[E](t) {
		if v *= factor; !own {
			v = neutral
		}
		message = append(message, v)
	}
	return message
}

func (s *statistics) commit() {
	for _, b := range s.buffers {
		if b.agreed {
			b.variable.Update(func(next, _ *raw.Tensor) { train.CopyInto(next, b.next) })
		}
	}
}
