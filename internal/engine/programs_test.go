package engine_test

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

type program = func(xs ...tensorPtr) tensorPtr

func orPanic(y tensorPtr, err error) tensorPtr {
	if err != nil {
		panic(err)
	}
	return y
}

var plainSteps = []program{
	func(xs ...tensorPtr) tensorPtr { return xs[0] },
	func(xs ...tensorPtr) tensorPtr { return xs[0].T() },
	func(xs ...tensorPtr) tensorPtr { return xs[0].Add(xs[1]).Add(xs[2]) },
	func(xs ...tensorPtr) tensorPtr { return xs[0].Mul(xs[1]).Sin() },
	func(xs ...tensorPtr) tensorPtr { return xs[0].MatMul(xs[1]).Softmax(1) },
	func(xs ...tensorPtr) tensorPtr { return tensor.Stack(1, xs[0].Select(0, 1), xs[1].Select(1, 0)) },
	func(xs ...tensorPtr) tensorPtr { return xs[0].Flip(0).Sub(xs[1].Roll(1, 1)).Tanh() },
	func(xs ...tensorPtr) tensorPtr { return xs[0].Mean().Expand(2, 2) },
	func(xs ...tensorPtr) tensorPtr { return tensor.Spec{DType: tensor.Float64}.Full(0.3, 2, 2) },
}

// wrappers run a program in some way that should give its value, or one near it.
var wrappers = []func(f program, xs []tensorPtr) tensorPtr{
	func(f program, xs []tensorPtr) tensorPtr { return autodiff.Recompute(f, xs...) },
	func(f program, xs []tensorPtr) tensorPtr {
		return orPanic(nn.Predict(nn.Func(func(x tensorPtr) tensorPtr { return f(x, xs[1], xs[2]) }), xs[0]))
	},
	func(f program, xs []tensorPtr) tensorPtr {
		y, gradients := autodiff.ValueAndGrad(func(xs ...tensorPtr) tensorPtr { return f(xs...).Sin().Mean() }, xs...)
		return gradients[0].Add(y)
	},
	func(f program, xs []tensorPtr) tensorPtr {
		y, tangent := autodiff.JVP(func(x tensorPtr) tensorPtr { return f(x, xs[1], xs[2]) }, xs[0], xs[1])
		return y.Add(tangent).Tanh()
	},
	func(f program, xs []tensorPtr) tensorPtr {
		w := nn.NewParameter(tensor.Spec{DType: tensor.Float64}.Full(0.7, 2, 2))
		y, grads, err := nn.Gradients([]*nn.Parameter{w}, func(p *nn.Pass) tensorPtr { return f(p.Use(w), xs[0], xs[1]).Mul(xs[2]).Mean() })
		return orPanic(y, err).Add(grads.Of(w))
	},
	func(f program, xs []tensorPtr) tensorPtr {
		return autodiff.Custom{
			Forward: func(xs ...tensorPtr) []tensorPtr { return []tensorPtr{f(xs...)} },
			Backward: func(xs, _, grads []tensorPtr) []tensorPtr {
				_, gradients := autodiff.ValueAndGrad(func(xs ...tensorPtr) tensorPtr { return f(xs...).Mul(grads[0]).Sum() }, xs...)
				return gradients
			},
		}.Apply(xs...)[0]
	},
}

// randomProgram maps three 2×2 matrices to one. Its steps reuse earlier values, and nest tapes and passes.
func randomProgram(r *rand.Rand, depth int) program {
	steps, operands := make([]program, 4), make([][3]int, 4)
	for i := range steps {
		steps[i], operands[i] = plainSteps[r.IntN(len(plainSteps))], [3]int{r.IntN(3 + i), r.IntN(3 + i), r.IntN(3 + i)}
		if depth > 0 && r.IntN(3) == 0 {
			inner, wrapper := randomProgram(r, depth-1), wrappers[r.IntN(len(wrappers))]
			steps[i] = func(xs ...tensorPtr) tensorPtr { return wrapper(inner, xs) }
		}
	}
	return func(xs ...tensorPtr) tensorPtr {
		values := slices.Clone(xs)
		for i, step := range steps {
			values = append(values, step(values[operands[i][0]], values[operands[i][1]], values[operands[i][2]]))
		}
		return values[6].Add(values[5])
	}
}

func TestRandomProgramsMatchDifferences(t *testing.T) {
	count := uint64(150)
	if testing.Short() {
		count = 20
	}
	for seed := range count {
		r := rand.New(rand.NewPCG(seed+2000, 2))
		matrix := func() tensorPtr { return vectorOf(r.Float64(), r.Float64(), -r.Float64(), r.Float64()).Reshape(2, 2) }
		f, x, constant, direction := randomProgram(r, 3), matrix(), matrix(), matrix()
		loss := func(x tensorPtr) tensorPtr { return f(x, x.Cos(), constant).Sin().Sum() }
		central := func(h float64) float64 {
			return (loss(x.Add(direction.MulScalar(h))).Item() - loss(x.Sub(direction.MulScalar(h))).Item()) / (2 * h)
		}
		want := (4*central(1e-6) - central(2e-6)) / 3

		w := nn.NewParameter(x)
		var passes sync.WaitGroup
		for range 2 {
			passes.Go(func() {
				_, grads, err := nn.Gradients([]*nn.Parameter{w}, func(p *nn.Pass) tensorPtr { return loss(p.Use(w)) })
				if assert.NoError(t, err, "seed %d", seed) {
					assert.InDelta(t, want, grads.Of(w).Mul(direction).Sum().Item(), 1e-5, "seed %d", seed)
				}
			})
		}
		passes.Wait()
		var slope tensorPtr
		if assert.NoError(t, tensor.Try(func() { _, slope = autodiff.JVP(loss, x, direction) }), "seed %d", seed) {
			require.InDelta(t, want, slope.Item(), 1e-5, "seed %d", seed)
		}
	}
}
