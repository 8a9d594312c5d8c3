// Package kernel lists the computations that a backend can offer, and runs them.
//
// A spec is a small struct that names a computation and holds its settings. Its comment is the
// contract for the operands. Operations check shapes, dtypes and indices and allocate the outputs;
// a kernel only computes. Unless the spec says otherwise, operands share one dtype and may have any
// strides, an output starts with arbitrary contents and overlaps no input, and the first output is
// not empty. A kernel may decline a call, before it writes anything, by returning false.
// It keeps no operand's header beyond the call.
package kernel

import "github.com/adjoint-go/adjoint/internal/core/raw"

// Spec describes one computation.
type Spec interface{ Name() string }

// In holds a kernel's inputs. Those left out are nil.
type In [8]*raw.Tensor

// Out holds a kernel's outputs. Those left out are nil.
type Out [4]*raw.Tensor

// Args holds a kernel's operands. It travels by value, so that a call allocates nothing.
type Args struct {
	In  In
	Out Out
}

// Replace returns the operands with f applied to each.
func (a Args) Replace(f func(*raw.Tensor) *raw.Tensor) Args {
	for _, operands := range [][]*raw.Tensor{a.In[:], a.Out[:]} {
		for i, t := range operands {
			if t != nil {
				operands[i] = f(t)
			}
		}
	}
	return a
}

// Register gives a backend its kernel for the spec type S. Call it during initialisation.
func Register[S Spec](b *Backend, run func(S, Args) bool) {
	var spec S
	if b.kernels.find(spec.Name()) != nil {
		panic("kernel: " + b.Name() + " already has " + spec.Name())
	}
	b.kernels.add(spec.Name(), typedKernel[S](run))
}

type erasedKernel interface{ run(Spec, Args) bool }

type typedKernel[S Spec] func(S, Args) bool

func (k typedKernel[S]) run(spec Spec, args Args) bool { return k(spec.(S), args) }

// Run computes spec on the backend of the first output. Where that backend has no kernel for these
// operands, half floats are tried as float32, and then the host does the work.
func Run[S Spec](spec S, args Args) { run(spec, &args) }

func run[S Spec](spec S, args *Args) {
	if args.Out[0].Size() == 0 {
		return
	}
	b := Of(args.Out[0].Place())
	for _, e := range *b.kernels.bucket(spec.Name()) {
		if k, ok := e.kernel.(typedKernel[S]); ok && k(spec, *args) { // a type compares faster than a name
			return
		}
	}
	b.fallBack(spec, *args)
}

// Call is Run for operands in slices.
func Call[S Spec](spec S, out, in []*raw.Tensor) {
	var args Args
	for i, t := range in { //nolint:staticcheck // copy calls the runtime, which costs more for so few
		args.In[i] = t
	}
	for i, t := range out { //nolint:staticcheck // likewise
		args.Out[i] = t
	}
	run(spec, &args)
}

// Compute is Run for a kernel with one output, which it returns.
func Compute[S Spec](spec S, out *raw.Tensor, in ...*raw.Tensor) *raw.Tensor {
	Call(spec, []*raw.Tensor{out}, in)
	return out
}
