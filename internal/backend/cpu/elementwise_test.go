package cpu

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

func TestCopyAndFillMatchReference(t *testing.T) {
	stridedTrials(t, func(r stridedTrial, shape []int) {
		dtype := r.oneOf(usualDTypes)
		out := kernel.Out{r.anyLayout(dtype, shape)}
		r.compare(kernel.Copy{}, kernel.In{r.broadcastInput(dtype, shape)}, out, 0, 0)
		r.compare(kernel.Copy{}, kernel.In{r.broadcastInput(r.oneOf(usualDTypes), shape)}, out, 0, 0)
		r.compare(kernel.Fill{Value: r.hostileNumber()}, kernel.In{}, out, 0, 0)
	})
}

func TestEveryCastMatchesReference(t *testing.T) {
	stridedTrials(t, func(r stridedTrial, shape []int) {
		if len(shape) > 1 || shape[0] > 35 {
			return
		}
		for _, from := range raw.DTypes {
			in := r.fill(r.rowMajor(from, shape), func() float64 { return r.hostileNumber() * 1001 })
			for _, to := range raw.DTypes {
				r.compare(kernel.Copy{}, kernel.In{in}, kernel.Out{r.rowMajor(to, shape)}, 0, 0)
			}
		}
	})
}

func TestMapAndChainMatchReference(t *testing.T) {
	functions := []*scalar.Function{scalar.Add, scalar.Mul, scalar.Div, scalar.Maximum, scalar.ReLU, scalar.Tanh, scalar.Atan2}
	stridedTrials(t, func(r stridedTrial, shape []int) {
		f, dtype := functions[r.IntN(len(functions))], r.oneOf(usualDTypes)
		if f.Integer == nil {
			dtype = r.oneOf(everyFloat)
		}
		var in, chained kernel.In
		for i := range f.Arity {
			in[i] = r.broadcastInput(dtype, shape)
			chained[i+1] = in[i]
		}
		out := kernel.Out{r.anyLayout(dtype, shape)}
		r.compare(kernel.Map{Func: f}, in, out, 8, 0)
		if dtype.IsFloat() {
			chained[0] = r.broadcastInput(dtype, shape)
			r.compare(kernel.Chain{Func: f, Order: scalar.Order{}.Next(r.IntN(f.Arity))}, chained, out, 16, 1e-30)
		}
	})
}

func TestThreeArgumentsReachTheScalarKernel(t *testing.T) {
	f := &scalar.Function{Name: "Digits", Arity: 3, Kernel: func(scalar.Order) scalar.Kernel {
		return func(x, y, z float64) float64 { return 100*x + 10*y + z }
	}}
	stridedTrials(t, func(r stridedTrial, shape []int) {
		in := func() *raw.Tensor { return r.broadcastInput(raw.Float32, shape) }
		out := kernel.Out{r.anyLayout(raw.Float32, shape)}
		r.compare(kernel.Map{Func: f}, kernel.In{in(), in(), in()}, out, 0, 0)
		r.compare(kernel.Chain{Func: f, Order: byFirst}, kernel.In{in(), in(), in(), in()}, out, 0, 0)
	})
}

func TestAddInPlace(t *testing.T) {
	stridedTrials(t, func(r stridedTrial, shape []int) {
		total := r.input(r.oneOf(everyFloat), shape)
		r.compare(kernel.Map{Func: scalar.Add}, kernel.In{total, r.broadcastInput(total.DType(), shape)}, kernel.Out{total}, 0, 0)
	})
}

func TestCompareAndWhereMatchReference(t *testing.T) {
	stridedTrials(t, func(r stridedTrial, shape []int) {
		dtype := r.oneOf(usualDTypes)
		x, y := r.broadcastInput(dtype, shape), r.broadcastInput(dtype, shape)
		r.compare(kernel.Compare{Relation: kernel.Relation(r.IntN(4))}, kernel.In{x, y}, kernel.Out{r.anyLayout(raw.Bool, shape)}, 0, 0)
		condition := r.fill(r.anyLayout(raw.Bool, r.squashed(shape)), func() float64 { return float64(r.IntN(2)) })
		r.compare(kernel.Where{}, kernel.In{condition, x, y}, kernel.Out{r.anyLayout(dtype, shape)}, 0, 0)
	})
}

func TestSmallCallsDoNotAllocate(t *testing.T) {
	zeros := func(shape ...int) *raw.Tensor {
		t, _ := raw.New(Backend.Host(), raw.Float32, shape, nil, raw.Collected)
		return t
	}
	x, y, state, row, one := zeros(16, 32), zeros(16, 32), zeros(16, 32), zeros(1, 32), zeros(1, 1)
	for name, call := range map[string]func(){
		"tanh": func() { kernel.Run(kernel.Map{Func: scalar.Tanh}, kernel.Args{In: kernel.In{x}, Out: kernel.Out{y}}) },
		"bias": func() {
			kernel.Run(kernel.Map{Func: scalar.Add}, kernel.Args{In: kernel.In{x, row}, Out: kernel.Out{y}})
		},
		"chain": func() {
			kernel.Run(kernel.Chain{Func: scalar.Square, Order: byFirst}, kernel.Args{In: kernel.In{one, x}, Out: kernel.Out{y}})
		},
		"column sums": func() { kernel.Run(kernel.Reduce{}, kernel.Args{In: kernel.In{x}, Out: kernel.Out{row}}) },
		"softmax":     func() { kernel.Run(kernel.Softmax{Dim: 1}, kernel.Args{In: kernel.In{x}, Out: kernel.Out{y}}) },
		"momentum":    func() { kernel.Run(kernel.SGD{}, kernel.Args{In: kernel.In{y, x}, Out: kernel.Out{y, state}}) },
	} {
		assert.Zero(t, testing.AllocsPerRun(100, call), name)
	}
}
