// Package reference is the backend that is written to be read: the oracle for all others.
//
// Each kernel reads its operands into row-major float64 or int64 slices, computes in the plainest
// way, and writes the result back, rounding once.
package reference

import (
	"iter"
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// Backend is the reference backend.
var Backend = kernel.NewBackend(raw.HostDriver("reference"), nil)

type number interface{ float64 | int64 }

// register adds a kernel that takes every call.
func register[S kernel.Spec](run func(S, kernel.Args)) {
	kernel.Register(Backend, func(spec S, args kernel.Args) bool {
		run(spec, args)
		return true
	})
}

// registerByKind adds a kernel that has one form for floats and one for integers and Bool,
// chosen by the dtype of the given input.
func registerByKind[S kernel.Spec](input int, floats, integers func(S, kernel.Args)) {
	register(func(spec S, args kernel.Args) {
		if args.In[input].DType().IsFloat() {
			floats(spec, args)
		} else {
			integers(spec, args)
		}
	})
}

// broadcast reads t as if it had the shape of like. An absent operand reads as zeros.
func broadcast[N number](t, like *raw.Tensor) []N {
	if t == nil {
		return pool.Make[N]("Allocate", like.Size())
	}
	return raw.Read[N](t.Expand(like.Shape()))
}

// generate sets element i of out, in row-major order, to element(i).
func generate[N number](out *raw.Tensor, element func(i int) N) {
	values := pool.Make[N]("Allocate", out.Size())
	for i := range values {
		values[i] = element(i)
	}
	raw.Write(out, values)
}

// lanes holds a tensor's elements as the vectors that run along one axis.
type lanes[N number] struct {
	tensor *raw.Tensor // with that axis last
	values []N
}

func readLanes[N number](t *raw.Tensor, dim int) lanes[N] {
	t = t.Transpose(dim, t.Rank()-1)
	return lanes[N]{t, raw.Read[N](t)}
}

func (l lanes[N]) length() int { return l.tensor.Shape()[l.tensor.Rank()-1] }

func (l lanes[N]) at(i int) []N { return l.values[i*l.length() : (i+1)*l.length()] }

func (l lanes[N]) all() iter.Seq2[int, []N] {
	return func(yield func(int, []N) bool) {
		for i := 0; i*l.length() < len(l.values) && yield(i, l.at(i)); i++ {
		}
	}
}

func (l lanes[N]) writeBack() { raw.Write(l.tensor, l.values) }

// total is a running sum that keeps what rounding loses (Neumaier, 1974).
type total[N number] struct{ sum, lost N }

func (t *total[N]) add(v N) {
	next := t.sum + v
	if max(t.sum, -t.sum) >= max(v, -v) {
		t.lost += t.sum - next + v
	} else {
		t.lost += v - next + t.sum
	}
	t.sum = next
}

func (t *total[N]) value() N {
	if isNaN(t.lost) { // an infinity went through
		return t.sum
	}
	return t.sum + t.lost
}

func isNaN[N number](v N) bool { return math.IsNaN(float64(v)) }

// wideLike returns float64 zeros, one for each of t's elements.
func wideLike(t *raw.Tensor) []float64 { return pool.Make[float64]("Allocate", t.Size()) }
