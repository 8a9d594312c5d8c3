package autodiff_test

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/internal/check/conformance"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

type array = *tensor.Tensor

func programOf(f autodiff.Func) autodiff.Program {
	return func(xs ...array) []array { return []array{f(xs[0])} }
}

// matrixSteps each map matrices of one shape to another of that shape, through some kind of operand.
var matrixSteps = []func(a, b array) array{
	func(a, b array) array { return a.Add(b) },
	func(a, b array) array { return a.Mul(b).Tanh() },
	func(a, b array) array { return a.Sub(b.Select(0, 0)).ReLU() },
	func(a, b array) array { return a.Mul(b.Narrow(1, 0, 1)).Sin() },
	func(a, b array) array { return a.Div(b.Square().Mean().AddScalar(1)) },
	func(a, b array) array { return a.T().Sigmoid().Mul(b.T()).T() },
	func(a, b array) array { return a.Reshape(-1).Cos().Reshape(a.Shape()...).Add(b.Mean(0)) },
	func(a, b array) array { return a.MatMul(a.T().MatMul(b)).DivScalar(float64(a.NumElements())).ReLU() },
	func(a, b array) array { return tensor.Where(a.Gt(b), a, b.MulScalar(0.5)) },
	func(a, b array) array { return a.Softmax(1).Add(b.Flip(0)) },
	func(a, b array) array { return a.Tanh().Narrow(0, a.Dim(0)-1, 1).Exp().Mul(b.Tanh()) },
	func(a, b array) array {
		slope := autodiff.Grad(func(x array) array { return x.Tanh().Mul(b).Square().Sum() })
		return autodiff.Grad(func(x array) array { return slope(x).Sin().Sum() })(a)
	},
	func(a, _ array) array {
		return autodiff.Grad(func(x array) array { return x.Tanh().Square().Sum() })(a)
	},
}

// randomValueAndGradients returns a program of two matrices, whose steps reuse earlier values.
func randomValueAndGradients(r *rand.Rand) autodiff.Program {
	choices := make([][3]int, 8)
	for i := range choices {
		choices[i] = [3]int{r.IntN(len(matrixSteps)), r.IntN(2 + i), r.IntN(2 + i)}
	}
	return func(xs ...array) []array {
		y, gradients := autodiff.ValueAndGrad(func(xs ...array) array {
			values := slices.Clone(xs)
			for _, c := range choices {
				values = append(values, matrixSteps[c[0]](values[c[1]], values[c[2]]))
			}
			return values[9].Add(values[8]).Sin().Sum().Add(values[7].Mean())
		}, xs...)
		return append(gradients, y)
	}
}

func TestRandomProgramsCompileAndBatch(t *testing.T) {
	defer backends.SetThreads(0)
	count := uint64(90)
	if testing.Short() {
		count = 12
	}
	for seed := range count {
		r := rand.New(rand.NewPCG(seed, 14))
		tensor.Seed(seed)
		f, spec := randomValueAndGradients(r), tensor.Spec{DType: tensor.Float64}
		compiled, shape := autodiff.Compile(f), []int{1 + r.IntN(3<<(seed%3*4)), 1 + r.IntN(40)}
		var xs, got []array
		for range 4 {
			xs = []array{spec.Randn(shape...), spec.Randn(shape...)}
			got = compiled(xs...)
			conformance.RequireClose(t, f(xs...), got, 1e-12, "seed %d", seed)
		}
		batched := autodiff.Compile(autodiff.Vmap(f))
		for range 3 { // the second sample is xs
			samples := batched(tensor.Stack(0, xs[1], xs[0]), tensor.Stack(0, spec.Randn(shape...), xs[1]))
			for i, y := range samples {
				samples[i] = y.Select(0, 1)
			}
			conformance.RequireClose(t, got, samples, 1e-12, "seed %d, batched", seed)
		}
		backends.SetThreads(1)
		conformance.RequireClose(t, got, compiled(xs...), 0, "seed %d on one thread", seed)
		backends.SetThreads(0)
	}
}

func TestLayersThatAUserWritesOutAreFused(t *testing.T) {
	pool := nn.NewMaxPool2D(3, nn.Stride(2))
	for _, reusesImage := range []bool{false, true} {
		f := func(xs ...array) []array {
			y, gradients := autodiff.ValueAndGrad(func(xs ...array) array {
				image := nn.Convolve(xs[0], xs[1], xs[2]).ReLU()
				pooled, err := nn.Predict(pool, image)
				require.NoError(t, err)
				if reusesImage {
					return pooled.Sin().Sum().Add(image.Mean())
				}
				return pooled.Sin().Sum()
			}, xs...)
			return append(gradients, y)
		}
		compiled, spec := autodiff.Compile(f), tensor.Spec{DType: tensor.Float64}
		var xs []array
		for range 4 {
			xs = []array{spec.Randn(2, 2, 9, 8), spec.Randn(3, 2, 3, 3), spec.Randn(3)}
			conformance.RequireClose(t, f(xs...), compiled(xs...), 1e-12)
		}
		steps := autodiff.Trace(f, xs...)
		assert.NotContains(t, steps, "ReLU(")
		assert.Equal(t, !reusesImage, strings.Count(steps, "MaxPool(") == 1, steps)
	}
}

func TestResultsThatAreInputsConstantsOrEachOther(t *testing.T) {
	constant := tensor.FromSlice([]float32{5, 6})
	f := func(xs ...array) []array {
		y := xs[0].Sub(xs[1].MulScalar(2))
		return []array{xs[0], constant, y, y, y.Narrow(0, 1, 1), y.Expand(2, 2), xs[0].Sub(xs[1].MulScalar(2))}
	}
	compiled, data := autodiff.Compile(f), tensor.Arange(0, 12, 1)
	var wants, gots [][]array
	for call := range 5 { // at first both arguments are one tensor
		xs := []array{data.Narrow(0, 2*call, 2), data.Narrow(0, call, 2)}
		wants, gots = append(wants, f(xs...)), append(gots, compiled(xs...))
	}
	conformance.RequireClose(t, slices.Concat(wants...), slices.Concat(gots...), 0)
}

func TestReadingATracedValueNamesTheLineAndTheRemedy(t *testing.T) {
	for _, read := range []func(array){
		func(x array) { x.Sum().Item() }, func(x array) { tensor.Values[float32](x.Detach()) }, func(x array) { x.Raw() },
		func(x array) { _ = x.String() }, func(x array) { x.Nonzero() }, func(x array) { nn.NewParameter(x) },
	} {
		err := tensor.Try(func() { autodiff.Compile(programOf(func(x array) array { read(x); return x }))(tensor.Ones(2)) })
		require.ErrorContains(t, err, "return it as a result")
		require.ErrorContains(t, err, "compile_test.go")
	}
}

func TestACapturedValueThatChangesIsAnError(t *testing.T) {
	var step int
	for name, f := range map[string]autodiff.Func{
		"a number":  func(x array) array { return x.MulScalar(float64(step)) },
		"a tensor":  func(x array) array { return x.Add(tensor.Full(float64(step), 2)) },
		"a setting": func(x array) array { return x.Clamp(0, float64(step)) },
		"an offset": func(x array) array { return x.Select(0, step%2).Exp() },
		"a result":  func(array) array { return tensor.Scalar(step) },
		"a draw":    func(x array) array { return x.Add(tensor.Randn(2)) },
		"a branch": func(x array) array {
			if step == 1 {
				return x.Exp()
			}
			return x.Sin()
		},
	} {
		compiled := autodiff.Compile(programOf(f))
		call := func() { compiled(tensor.Ones(2)) }
		step = 1
		call()
		step = 2
		for range 3 {
			err := tensor.Try(call)
			require.ErrorContains(t, err, "as a tensor argument", name)
			require.ErrorContains(t, err, "compile_test.go", name)
		}
	}
}

func TestALaterChangeIsFoundAtTheNextRecording(t *testing.T) {
	defer autodiff.CheckCompiled(false)
	for everyCall, want := range map[bool]int{false: 32, true: 10} {
		autodiff.CheckCompiled(everyCall)
		call, scale := 1, 1.0
		compiled := autodiff.Compile(programOf(func(x array) array { return x.MulScalar(scale) }))
		for call < 100 && tensor.Try(func() { compiled(tensor.Ones(2)) }) == nil {
			if call++; call == 10 {
				scale = 2
			}
		}
		assert.Equal(t, want, call)
	}
}

func TestChecksOnValuesStay(t *testing.T) {
	pick := autodiff.Compile(func(xs ...array) []array { return []array{xs[0].Exp().IndexSelect(0, xs[1])} })
	x := tensor.Zeros(3)
	for i := range 3 {
		assert.Equal(t, 1.0, pick(x, tensor.FromSlice([]int{i}))[0].Item())
	}
	require.ErrorContains(t, tensor.Try(func() { pick(x, tensor.FromSlice([]int{3})) }), "index 3, at position 0, is out of range")
	assert.Equal(t, 1.0, pick(x, tensor.FromSlice([]int{0}))[0].Item())
}

func TestCompiledFunctionsAreDifferentiatedAndNested(t *testing.T) {
	compile := func(f autodiff.Func) autodiff.Func {
		compiled := autodiff.Compile(programOf(f))
		return func(x array) array { return compiled(x)[0] }
	}
	cube := compile(func(x array) array { return x.PowScalar(3) })
	second := compile(autodiff.Grad(compile(autodiff.Grad(cube))))
	var captured array
	scaled := compile(func(x array) array { return x.Mul(captured) })
	for v := 1.0; v < 5; v++ {
		x := tensor.Scalar(v)
		_, slope := autodiff.JVP(cube, x, tensor.Scalar(1.0))
		assert.Equal(t, []float64{v * v * v, 3 * v * v, 6 * v}, []float64{cube(x).Item(), slope.Item(), second(x).Item()})
		assert.Equal(t, v, autodiff.Grad(func(w array) array { captured = w; return scaled(x) })(tensor.Scalar(7.0)).Item())
	}
}

func TestACompiledFunctionSeesAModelChange(t *testing.T) {
	layer := nn.NewLinear(1, 1, nn.NoBias())
	predict := autodiff.Compile(programOf(func(x array) array {
		y, err := nn.Predict(layer, x)
		require.NoError(t, err)
		return y
	}))
	for v := 1.0; v < 6; v++ {
		nn.InitConstant(layer.Weight, max(v, 3))
		assert.Equal(t, 2*max(v, 3), predict(tensor.Full(2, 1))[0].Item())
	}
}

func TestACompiledFunctionSeesAChangeInWhatAModelComputesAlone(t *testing.T) {
	layer := nn.NewLinear(1, 1, nn.NoBias())
	for name, weight := range map[string]func(*nn.Pass) array{
		"transformed": func(p *nn.Pass) array { return p.Use(layer.Weight).Abs() },
		"detached":    func(p *nn.Pass) array { return p.Use(layer.Weight).Detach() },
		"fixed input": func(p *nn.Pass) array { return layer.Forward(p, tensor.Ones(1)) },
	} {
		compiled := autodiff.Compile(programOf(func(x array) array {
			w, err := nn.Evaluate(weight)
			require.NoError(t, err)
			return x.Mul(w.AddScalar(1))
		}))
		for v := 1.0; v < 6; v++ {
			nn.InitConstant(layer.Weight, max(v, 3))
			assert.Equal(t, 2*(max(v, 3)+1), compiled(tensor.Full(2, 1))[0].Item(), name)
		}
	}
}

func TestAnEarlierPredictionIsAConstant(t *testing.T) {
	target, err := nn.Predict(nn.NewLinear(1, 2), tensor.Ones(1))
	require.NoError(t, err)
	assert.Contains(t, autodiff.Trace(programOf(target.Sub), tensor.Ones(2)), "Sub(c")
}

func TestACustomFunctionThatReadsValuesIsCalledEachTime(t *testing.T) {
	square := autodiff.CustomGradient(
		func(x array) array { return tensor.Scalar(x.Item() * x.Item()) },
		func(x, _, g array) array { return tensor.Scalar(2 * x.Item() * g.Item()) })
	compiled := autodiff.Compile(func(xs ...array) []array {
		y, gradients := autodiff.ValueAndGrad(func(xs ...array) array { return square(xs[0].AddScalar(1)).MulScalar(10) }, xs...)
		return append(gradients, y)
	})
	for v := 1.0; v < 5; v++ {
		out := compiled(tensor.Scalar(v - 1))
		assert.Equal(t, []float64{20 * v, 10 * v * v}, []float64{out[0].Item(), out[1].Item()})
	}
}

func TestRecordingDoesNotHoldDeadResults(t *testing.T) {
	liveBytes := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	const mebibyte = 1 << 20
	autodiff.Compile(programOf(func(x array) array {
		before := liveBytes()
		for range 64 {
			x = x.Neg()
		}
		assert.Less(t, liveBytes()-before, 8*mebibyte)
		return x
	}))(tensor.Spec{DType: tensor.Float32}.Randn(mebibyte / 4))
}

func TestManyGoroutinesAndManyShapes(t *testing.T) {
	compiled := autodiff.Compile(programOf(func(x array) array { return x.AddScalar(1).Flip(0).Square().Sum() }))
	var callers sync.WaitGroup
	for g := range 4 {
		callers.Go(func() {
			for i := range 400 {
				size := 1 + i%(3+40*(g%3))
				assert.Equal(t, float64(size*(g+1)*(g+1)), compiled(tensor.Full(float64(g), size))[0].Item())
			}
		})
	}
	callers.Wait()
}

func TestTraceDOTKeepsNamesText(t *testing.T) {
	odd := autodiff.Custom{Name: `a"b\N&lt;`, Forward: func(xs ...array) []array { return []array{tensor.Scalar(xs[0].Item())} }}
	dot := autodiff.TraceDOT(func(xs ...array) []array { return odd.Apply(xs[0].Exp()) }, tensor.Scalar(1.0))
	assert.Contains(t, dot, `"a\"b\\N&amp;lt;\n`)
	assert.Equal(t, 3, strings.Count(dot, "->"))
}

func TestAnOpaqueOperationKeepsItsHalfDTypeWhenCompiled(t *testing.T) {
	reading := autodiff.CustomGradient(func(x *tensor.Tensor) *tensor.Tensor { return x.MulScalar(x.Max().Item()) }, nil)
	compiled := autodiff.Compile(func(xs ...*tensor.Tensor) []*tensor.Tensor { return []*tensor.Tensor{reading(xs[0])} })
	for _, dtype := range []tensor.DType{tensor.BFloat16, tensor.Float16} {
		for range 3 { // recorded, confirmed and replayed
			y := compiled(tensor.FromSlice([]float32{1, 2}).Cast(dtype))[0]
			require.Equal(t, dtype, y.DType())
			assert.Equal(t, []float32{2, 4}, tensor.Values[float32](y))
		}
	}
}
