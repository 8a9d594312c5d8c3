package distributed

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/scalar"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim/distributed/internal/mpi"
	"github.com/adjoint-go/adjoint/tensor"
)

// buckets holds the gradients of the parameters that are not frozen, packed into a few messages.
// They are filled from the last parameter to the first, as a backward pass tends to finish them.
type buckets struct {
	comm        *mpi.Comm
	variables   []*train.Variable
	entries     []entry // one for each variable
	list        []*bucket
	description string
	digest      uint64

	share   float64
	present []float64 // for each variable, how many ranks have a gradient
	scaled  float64   // how many ranks had a loss scale
	sent    int       // buckets go in order, which is thus the same on every rank
}

type bucket struct {
	data             *raw.Tensor
	members, missing int
}

type entry struct {
	bucket *bucket
	view   *engine.Value
	dtype  raw.DType // the parameter's
	filled bool
}

func newBuckets(comm *mpi.Comm, all []*train.Variable, bucketBytes int) *buckets {
	b := &buckets{comm: comm}
	lines := []string{fmt.Sprintf("buckets of %d bytes", bucketBytes)}
	for i, v := range slices.Backward(all) {
		if v.Frozen() {
			lines = append(lines, fmt.Sprintf("parameter %d frozen", i))
			continue
		}
		b.variables, b.entries = append(b.variables, v), append(b.entries, entry{dtype: v.Layout().DType()})
		lines = append(lines, fmt.Sprintf("parameter %d as %s %v", i, v.Layout().DType(), v.Layout().Shape()))
	}
	for first, next := 0, 0; first < len(b.entries); first = next {
		dtype, size, full := ops.ComputeType(b.entries[first].dtype), 0, bucketBytes
		if first == 0 {
			full = bucketBytes/4 + 1 // so that sending starts early
		}
		for ; next < len(b.entries) && ops.ComputeType(b.entries[next].dtype) == dtype && size*dtype.Size() < full; next++ {
			size += b.variables[next].Layout().Size()
		}
		into, start := &bucket{data: onHost(dtype, size), members: next - first}, 0
		for i := first; i < next; i++ {
			layout := b.variables[i].Layout()
			b.entries[i].bucket, b.entries[i].view = into, engine.Wrap(into.data.Slice(0, start, layout.Size(), 1).Reshape(layout.Shape()...))
			start += layout.Size()
		}
		b.list = append(b.list, into)
	}
	b.present, b.description = make([]float64, len(b.entries)), strings.Join(lines, "\n")
	b.digest = digest(b.description)
	return b
}

// fit reports whether no parameter has been frozen, thawed or converted since the buckets were made.
func (b *buckets) fit(all []*train.Variable) bool {
	i := 0
	for _, v := range slices.Backward(all) {
		if v.Frozen() {
			continue
		}
		if i == len(b.variables) || b.variables[i] != v || b.entries[i].dtype != v.Layout().DType() {
			return false
		}
		i++
	}
	return i == len(b.variables)
}

// concern reports whether the gradients were taken for any of the variables, if there are any.
func (b *buckets) concern(g *train.Grads) bool {
	return len(b.variables) == 0 || slices.ContainsFunc(b.variables, func(v *train.Variable) bool {
		_, asked := g.Has(v)
		return asked
	})
}

func (b *buckets) begin(share float64) {
	b.share, b.scaled, b.sent = share, 0, 0
	clear(b.present)
	for i := range b.entries {
		e := &b.entries[i]
		e.filled, e.bucket.missing = false, e.bucket.members
	}
}

// put stores this rank's part of a variable's gradient, unless it is there already. Nil is zero.
func (b *buckets) put(i int, gradient *engine.Value) {
	e := &b.entries[i]
	if e.filled {
		return
	}
	if view := e.view.Raw(); gradient == nil {
		clear(view.Bytes())
	} else {
		source := gradient.Live("Step")
		if source.Place() != view.Place() || source.DType() != view.DType() || !source.Contiguous() {
			train.CopyInto(view, source)
			source = view
		}
		train.MapInto(view, scalar.Mul, source, b.share)
		b.present[i] = 1
	}
	e.filled = true
	e.bucket.missing--
}

// putEarly is put during the backward pass, which goes on while MPI's thread sends what is ready.
func (b *buckets) putEarly(i int, gradient *engine.Value) {
	if b.put(i, gradient); b.sendFull() {
		runtime.Gosched() // that thread may be waiting for this one's processor
	}
}

// putAll stores the remaining gradients and returns the loss.
func (b *buckets) putAll(g *train.Grads) float64 {
	for i, v := range b.variables {
		gradient, _ := g.Of(v)
		b.put(i, gradient)
	}
	if g.Scaled {
		b.scaled = 1
	}
	return (*tensor.Tensor)(g.Loss()).Item()
}

func (b *buckets) sendFull() (sent bool) {
	for ; b.sent < len(b.list) && b.list[b.sent].missing == 0; b.sent++ {
		data := b.list[b.sent].data
		b.comm.StartReduce(data.Bytes(), mpiType(data.DType()), mpi.Sum)
		sent = true
	}
	return sent
}

// sendRest sends every bucket that is left, with zeros for what this rank has not computed.
func (b *buckets) sendRest() {
	for i := range b.entries {
		b.put(i, nil)
	}
	b.sendFull()
}

// result returns the sums, which last until the next step. A parameter that no rank used has none.
func (b *buckets) result(loss float64) *nn.Grads {
	values := make([]*engine.Value, len(b.entries))
	for i, e := range b.entries {
		if b.present[i] > 0 {
			values[i] = e.view
		}
	}
	sums := train.NewGrads((*engine.Value)(tensor.Scalar(loss)), b.variables, values)
	sums.Scaled = b.scaled > 0
	return (*nn.Grads)(sums)
}
