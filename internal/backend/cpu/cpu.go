// Package cpu is the default backend: vectorised, threaded kernels in Go's own memory.
//
// Each file registers its kernels with kernel.Register. No result depends on the number of threads.
//
// An elementwise kernel sees only runs of consecutive elements: sweep.go merges axes, cuts tiles
// and stages whatever is strided or broadcast. A function's run goes to its tuned routine
// (tuned.go) if it has one, and otherwise through its scalar kernel. A routine may decline rare
// arguments, which tiers.go passes on. Kernels along one axis get their lanes from lanes.go, and
// reductions fold a fixed tree of partial results (reduce.go). Small calls skip the threads and
// allocate nothing; scratch space comes from the pool.
package cpu

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/backend/reference"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// Backend is the cpu backend.
var Backend = kernel.NewBackend(raw.HostDriver("cpu"), reference.Backend)

// registerFloatKernel registers a kernel's float32 and float64 forms. It declines any other dtype.
func registerFloatKernel[S kernel.Spec](single, double func(S, kernel.Args)) {
	kernel.Register(Backend, func(k S, a kernel.Args) bool {
		switch a.In[0].DType() {
		case raw.Float32:
			single(k, a)
		case raw.Float64:
			double(k, a)
		default:
			return false
		}
		return true
	})
}

// notSingleOrDouble is the panic for an operand that a kernel's contract rules out.
func notSingleOrDouble(t *raw.Tensor) error {
	return fault.New("cpu", "a kernel for float32 and float64 was given %s", t.DType())
}
