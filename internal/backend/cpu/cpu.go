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
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// Backend is the cpu backend.
var Backend = kernel.NewBackend(raw.HostDriver("cpu"), reference.Backend)

// registerFloatKernel registers a kernel that is only ever given float32 or float64.
func registerFloatKernel[S kernel.Spec](single, double func(S, kernel.Args)) {
	kernel.Register(Backend, func(k S, a kernel.Args) bool {
		if a.In[0].DType() == raw.Float32 {
			single(k, a)
		} else {
			double(k, a)
		}
		return true
	})
}
