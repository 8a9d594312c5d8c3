package cpu

import (
	"testing"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

func TestDenseMatchesReference(t *testing.T) {
	// These are exact on whole numbers. The last has no tuned routine.
	functions := []*scalar.Function{nil, scalar.ReLU, scalar.Square, {Name: "Untuned", Arity: 1, Kernel: scalar.Square.Kernel}}
	linearTrials(t, func(l linearTrial) {
		matrix := func(rows, cols int) *raw.Tensor { return l.guarded(l.dtype, []int{rows, cols}, nil, rows*cols) }
		operand := func(rows, cols int) *raw.Tensor {
			t := matrix(rows, cols)
			copyTensor(t, l.whole(rows, cols))
			return t
		}
		for trial := range 100 {
			m, n, k := l.upTo(l.upTo(2*rowPiece)), l.upTo(l.upTo(2*narrowRow)), l.upTo(l.upTo(20))
			f, x, w := functions[trial%len(functions)], operand(m, k), operand(n, k)
			in, out := kernel.In{x, w, operand(1, n).Reshape(n)}, kernel.Out{matrix(m, n)}
			if in[2+l.IntN(2)] = nil; f != nil && f != scalar.ReLU {
				out[1] = matrix(m, n)
			}
			l.check(kernel.Dense{Func: f}, in, out, 0)

			gradients := kernel.Out{matrix(n, k), matrix(1, n).Reshape(n), matrix(m, k)}
			gradients[1+l.IntN(3)] = nil
			l.check(kernel.DenseGrad{Func: f}, kernel.In{operand(m, n), x, w, operand(m, n)}, gradients, 0)
		}
	})
}
