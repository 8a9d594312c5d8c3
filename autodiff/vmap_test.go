package autodiff_test

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/linalg"
)

// each is Vmap for a function of one tensor.
func each(f autodiff.Func) autodiff.Func {
	mapped := autodiff.Vmap(func(xs ...T) []T { return []T{f(xs[0])} })
	return func(x T) T { return mapped(x)[0] }
}

// inLoop is what each must give.
func inLoop(f autodiff.Func) autodiff.Func {
	return func(x T) T {
		results := make([]T, x.Dim(0))
		for i := range results {
			results[i] = f(x.Select(0, i))
		}
		return tensor.Stack(0, results...)
	}
}

func summed(f autodiff.Func) autodiff.Func { return func(x T) T { return f(x).Sum() } }

func normals(shape ...int) T { return tensor.Spec{DType: tensor.Float64}.Randn(shape...) }

func assertSame(t *testing.T, want, got T, context ...any) {
	t.Helper()
	require.Equal(t, want.Shape(), got.Shape(), context...)
	assert.InDeltaSlice(t, values(want), values(got), 1e-10, context...)
}

func TestVmapAlongOtherDims(t *testing.T) {
	a, b, c := normals(2, 5, 3), normals(3, 4), normals(4, 5)
	f := func(xs ...T) []T { return []T{xs[0].MatMul(xs[1]).Add(xs[2]), xs[1].Exp(), xs[1]} }
	got := autodiff.VmapAlong(f, []int{1, autodiff.Shared, -1}, []int{-2, autodiff.Shared, 2})(a, b, c)
	assertSame(t, a.MatMul(b).Add(c.T()), got[0])
	assertSame(t, b.Exp(), got[1])
	assertSame(t, b.Unsqueeze(2).Expand(3, 4, 5), got[2])
}

func TestNestedVmapsKeepTheirSamplesApart(t *testing.T) {
	a, b := normals(3, 2), normals(4, 2)
	got := each(func(x T) T { return each(x.MatMul)(b) })(a)
	assertSame(t, a.MatMul(b.T()), got)
}

func TestVmapNestsWithDerivativesInAnyOrder(t *testing.T) {
	w := normals(2, 2)
	f := func(x T) T { return x.MatMul(w).Tanh().Mul(x.Sum()) }
	x := normals(2, 2, 2, 2)
	for _, first := range []string{"reverse", "forward"} {
		for _, second := range []string{"reverse", "forward"} {
			derive := func(mode string) func(autodiff.Func) autodiff.Func {
				return func(f autodiff.Func) autodiff.Func {
					return func(x T) T { return x.Mul(modes[mode](summed(f))(x)) }
				}
			}
			for _, order := range []string{"vv12", "v1v2", "v12v", "1vv2", "1v2v", "12vv"} {
				build := func(over func(autodiff.Func) autodiff.Func) autodiff.Func {
					steps, g := map[rune]func(autodiff.Func) autodiff.Func{'v': over, '1': derive(first), '2': derive(second)}, f
					for _, step := range order {
						g = steps[step](g)
					}
					return g
				}
				assertSame(t, build(inLoop)(x), build(each)(x), "%s: %s, %s", order, first, second)
			}
		}
	}
}

func TestVmapRefuses(t *testing.T) {
	x, identity := normals(3, 2), func(xs ...T) []T { return xs }
	var escaped T
	each(func(x T) T { escaped = x; return x })(x)
	outer := autodiff.NewTape()
	w := outer.Watch(normals(2))
	inside := func(f autodiff.Func) func() { return func() { each(f)(x) } }
	for name, c := range map[string]struct {
		run   func()
		cause string
	}{
		"no arguments":  {func() { autodiff.Vmap(identity)() }, "no argument to map over"},
		"no function":   {func() { autodiff.Vmap(nil) }, "the function is nil"},
		"nil argument":  {func() { autodiff.Vmap(identity)(x, nil) }, "one of the arguments is nil"},
		"nil result":    {inside(func(T) T { return nil }), "one of the results is nil"},
		"rank 0":        {func() { autodiff.Vmap(identity)(tensor.Scalar(1.0)) }, "rank 0 has no dim 0"},
		"sizes":         {func() { autodiff.Vmap(identity)(x, x.T()) }, "argument 1 has 2 samples, and an earlier one 3"},
		"dims in":       {func() { autodiff.VmapAlong(identity, []int{0, 0}, nil)(x) }, "2 dims are given for 1 arguments"},
		"dim out":       {func() { autodiff.VmapAlong(identity, nil, []int{2})(x) }, "dim 2 is out of range"},
		"shared result": {func() { autodiff.VmapAlong(identity, nil, []int{autodiff.Shared})(x) }, "cannot be Shared"},
		"sample shapes": {inside(normals(5).Add), "shapes [5], [2]"},
		"Item":          {inside(func(x T) T { return x.MulScalar(x.Sum().Item()) }), "stands for every sample"},
		"Detach":        {inside(func(x T) T { return vector(values(x.Detach())...) }), "stands for every sample"},
		"Raw":           {inside(func(x T) T { return tensor.FromRaw(x.Raw()) }), "stands for every sample"},
		"parameter":     {inside(func(x T) T { return nn.NewParameter(x).Value() }), "stands for every sample"},
		"Nonzero":       {inside((*tensor.Tensor).Nonzero), "Nonzero: the shape of the result depends on the data"},
		"outer Watch":   {inside(outer.Watch), "create the tape inside"},
		"outer tape":    {inside(func(x T) T { return outer.Gradient(x.MatMul(w), w)[0] }), "create the tape inside"},
		"index":         {func() { each(func(i T) T { return x.IndexSelect(0, i) })(vector(0, 3).Cast(tensor.Int64)) }, "index 3"},
		"factorisation": {func() { each(linalg.Cholesky)(vector(1, -1).Reshape(2, 1, 1)) }, "batch index [1]"},
		"NaN":           {func() { each((*tensor.Tensor).Log)(autodiff.CheckFinite(vector(1, -1))) }, "made a NaN"},
		"closure": {inside(func(x T) T {
			return autodiff.Recompute(func(ws ...T) T { return ws[0].Mul(x) }, w)
		}), "pass it as an input"},
		"ragged": {func() {
			each(autodiff.CustomGradient((*tensor.Tensor).Nonzero, nil))(vector(0, 1, 1, 1).Reshape(2, 2))
		}, "samples 0 and 1 differ in shape"},

		"escaped operand":  {func() { escaped.Add(x) }, "has ended"},
		"escaped elements": {func() { values(escaped) }, "has ended"},
		"escaped Detach":   {func() { escaped.Detach().Exp() }, "has ended"},
		"escaped gradient": {func() { autodiff.Grad(summed(escaped.Mul))(normals(2)) }, "has ended"},
		"escaped to Vmap":  {inside(escaped.Add), "has ended"},
		"escaped from a nested Vmap": {inside(func(x T) (leaked T) {
			each(func(y T) T { leaked = y; return y })(x)
			return leaked
		}), "has ended"},
	} {
		err := tensor.Try(c.run)
		assert.ErrorContains(t, err, c.cause, name)
		assert.ErrorContains(t, err, "_test.go", name)
	}
}

func TestVmapFromManyGoroutines(t *testing.T) {
	f, x := autodiff.Grad(summed((*tensor.Tensor).Sin)), normals(4, 3)
	mapped, results := each(f), make([]T, 8)
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() { results[i] = mapped(x) })
	}
	group.Wait()
	for _, got := range results {
		assertSame(t, x.Cos(), got)
	}
}

// cubes are x³ with rules that are written in different ways.
func cubes() map[string]autodiff.Func {
	cube := func(x T) T { return x.PowScalar(3) }
	inGo := func(x, g T) T {
		slopes := values(g)
		for i, v := range values(x) {
			slopes[i] *= 3 * v * v
		}
		return vector(slopes...).Reshape(x.Shape()...)
	}
	withTangent := autodiff.Custom{
		Forward:  func(xs ...T) []T { return []T{cube(xs[0])} },
		Backward: func(xs, _, gs []T) []T { return []T{inGo(xs[0], gs[0])} },
		Tangent:  func(xs, _, ts []T) []T { return []T{inGo(xs[0], ts[0])} },
	}
	return map[string]autodiff.Func{
		"tensors": autodiff.CustomGradient(cube, func(x, _, g T) T { return g.Mul(x.Square()).MulScalar(3) }),
		"branch": autodiff.CustomGradient(cube, func(x, _, g T) T {
			if math.IsNaN(g.Mul(x).Sum().Item()) {
				return nil
			}
			return g.Mul(x.Square()).MulScalar(3)
		}),
		"Go":      autodiff.CustomGradient(cube, func(x, _, g T) T { return inGo(x, g) }),
		"Tangent": func(x T) T { return withTangent.Apply(x)[0] },
		"Recompute": func(x T) T {
			return autodiff.Recompute(func(xs ...T) T { return cube(xs[0]) }, x)
		},
	}
}

func TestCustomRulesUnderVmap(t *testing.T) {
	x := normals(3, 2)
	slopes := x.Square().MulScalar(3)
	gradient := func(f autodiff.Func) autodiff.Func { return autodiff.Grad(summed(f)) }
	for name, cube := range cubes() {
		assertSame(t, x.PowScalar(3), each(cube)(x), name)
		assertSame(t, slopes, each(gradient(cube))(x), name)
		assertSame(t, slopes, gradient(each(cube))(x), name)
		assertSame(t, slopes, each(each(gradient(cube)))(x), name)
		assertSame(t, slopes, each(autodiff.Jacobian(cube))(x).Sum(-1), name)
		assertSame(t, slopes, autodiff.Jacobian(each(cube))(x).Sum(0, 1), name)
		assert.Equal(t, []int{0, 2}, each(gradient(cube))(x.Narrow(0, 0, 0)).Shape(), name)

		forward := func() { assertSame(t, slopes, each(modes["forward"](cube))(x), name) }
		second := func() {
			assertSame(t, x.MulScalar(6), each(gradient(gradient(cube)))(x), name)
			assertSame(t, x.MulScalar(6), gradient(each(gradient(cube)))(x), name)
			assertSame(t, x.MulScalar(6), each(modes["forward"](gradient(cube)))(x), name)
			assertSame(t, x.MulScalar(6), each(autodiff.Hessian(summed(cube)))(x).Sum(-1), name)
		}
		const cause = "not built from tensor operations"
		switch name {
		case "Go":
			assert.ErrorContains(t, tensor.Try(forward), cause)
			assert.ErrorContains(t, tensor.Try(second), cause)
		case "Tangent":
			forward()
			assert.ErrorContains(t, tensor.Try(second), cause)
		default:
			forward()
			second()
		}
	}
}

func TestCustomRulesUnderVmapAndCompile(t *testing.T) {
	compile := func(f autodiff.Func) autodiff.Func {
		program := autodiff.Compile(func(xs ...T) []T { return []T{f(xs[0])} })
		return func(x T) T { return program(x)[0] }
	}
	gradient := func(f autodiff.Func) autodiff.Func { return autodiff.Grad(summed(f)) }
	for name, cube := range cubes() {
		for i, slopes := range []autodiff.Func{
			compile(gradient(cube)),
			compile(each(gradient(cube))),
			compile(gradient(each(cube))),
			each(compile(gradient(cube))),
			each(gradient(compile(cube))),
			gradient(each(compile(cube))),
			compile(func(x T) T { return autodiff.Jacobian(cube)(x).Sum(0, 1) }),
			func(x T) T { return autodiff.Jacobian(compile(cube))(x).Sum(0, 1) },
		} {
			for range 4 { // the first calls record, and the later ones replay
				x := normals(3, 2)
				err := tensor.Try(func() { assertSame(t, x.Square().MulScalar(3), slopes(x), "%s, nesting %d", name, i) })
				assert.NoError(t, err, "%s, nesting %d", name, i)
			}
		}
	}
}

func TestJacobianGivesARuleEachRow(t *testing.T) {
	var seen []string
	f := func(x T) T {
		return autodiff.CustomGradient((*tensor.Tensor).Square, func(_, _, g T) T {
			seen = append(seen, fmt.Sprint(g))
			return g.Mul(x).MulScalar(2) // x is captured, with its tape
		})(x)
	}
	assert.Equal(t, []float64{6, 0, 0, 10}, values(autodiff.Jacobian(f)(vector(3, 5))))
	assert.Equal(t, []string{"[1 0]", "[0 1]"}, seen)
	assert.Equal(t, []float64{2, 2}, values(autodiff.Grad(summed(autodiff.Jacobian(f)))(vector(3, 5))))
}

func TestRecomputeUnderVmapNoticesAnotherResult(t *testing.T) {
	noisy := func(x T) T { return autodiff.Recompute(func(xs ...T) T { return xs[0].Mul(normals(2)) }, x).Sum() }
	assert.ErrorContains(t, tensor.Try(func() { each(autodiff.Grad(noisy))(normals(3, 2)) }), "another result")
}

func TestJacobiansOfSeveralInputs(t *testing.T) {
	// There are more rows and columns than one batch holds; the second result goes by columns.
	a, tall, x, y, empty := normals(129, 130), normals(300, 130), normals(130), tensor.Scalar(2.0), normals(0)
	blocks := autodiff.Jacobians(func(xs ...T) []T {
		return []T{a.MatMul(xs[0]).Mul(xs[1]), tall.MatMul(xs[0]), xs[1].GtScalar(0)}
	}, x, y, empty)
	zeros := x.Spec().Zeros
	for i, row := range [][]T{{a.Mul(y), a.MatMul(x), zeros(129, 0)}, {tall, zeros(300), zeros(300, 0)}, {zeros(130), zeros(), zeros(0)}} {
		for j, want := range row {
			assertSame(t, want, blocks[i][j], "block %d, %d", i, j)
		}
	}
}

func TestPerSampleGradientsOfAModel(t *testing.T) {
	spec := nn.WithSpec(tensor.Spec{DType: tensor.Float64})
	model := nn.Sequential{
		nn.NewConv2D(1, 2, 3, spec), nn.ReLU{}, nn.NewMaxPool2D(2), nn.Flatten{},
		nn.Recompute{Module: nn.Sequential{nn.NewLinear(8, 4, spec), nn.Tanh{}}}, nn.NewLinear(4, 3, spec),
	}
	params, images := nn.Parameters(model), normals(4, 2, 1, 6, 6)
	labels := tensor.FromSlice([]int64{0, 2, 1, -100, -100, -100, 2, 2}).Reshape(4, 2)
	loss := func(p *nn.Pass, xs ...T) T { return nn.CrossEntropy(model.Forward(p, xs[0]), xs[1]) }
	gradientsOf := func(loss func(*nn.Pass) T) (gradients []T) {
		_, grads, err := nn.Gradients(params, loss)
		require.NoError(t, err)
		for _, param := range params {
			gradients = append(gradients, grads.Of(param))
		}
		return gradients
	}
	perSample := func(xs ...T) []T { return gradientsOf(func(p *nn.Pass) T { return loss(p, xs...) }) }

	got := autodiff.Vmap(perSample)(images, labels)
	for k := range images.Dim(0) {
		for i, want := range perSample(images.Select(0, k), labels.Select(0, k)) {
			assertSame(t, want, got[i].Select(0, k), "sample %d, parameter %d", k, i)
		}
	}
	total := gradientsOf(func(p *nn.Pass) T {
		return autodiff.Vmap(func(xs ...T) []T { return []T{loss(p, xs...)} })(images, labels)[0].Sum()
	})
	for i := range total {
		assertSame(t, got[i].Sum(0), total[i], "parameter %d", i)
	}

	predict := func(x T) T {
		y, err := nn.Predict(model, x)
		require.NoError(t, err)
		return y
	}
	assertSame(t, inLoop(predict)(images), each(predict)(images))
	sensitivity := autodiff.Grad(summed(predict))
	assertSame(t, inLoop(sensitivity)(images), each(sensitivity)(images))
	assertSame(t, inLoop(sensitivity)(images), autodiff.Grad(summed(each(predict)))(images))
}

func TestDropoutMasksEachSampleApart(t *testing.T) {
	for _, model := range []nn.Module{nn.NewDropout(0.5), nn.Recompute{Module: nn.NewDropout(0.5)}} {
		got := autodiff.Vmap(func(xs ...T) []T {
			w := nn.NewParameter(tensor.Ones(64))
			var y T
			_, grads, err := nn.Gradients([]*nn.Parameter{w}, func(p *nn.Pass) T {
				kept := model.Forward(p, xs[0].Mul(p.Use(w)))
				y = kept.Detach()
				return kept.Sum()
			})
			require.NoError(t, err)
			return []T{y, grads.Of(w)}
		})(tensor.Ones(2, 64))
		assertSame(t, got[0], got[1])
		assert.NotEqual(t, values(got[0].Select(0, 0)), values(got[0].Select(0, 1)))
		assert.Equal(t, []float64{0, 2}, slices.Compact(slices.Sorted(slices.Values(values(got[0])))))
	}
}

func TestRunningStatisticsRefuseSamples(t *testing.T) {
	norm := nn.NewBatchNorm(2)
	_, _, err := nn.Gradients(nn.Parameters(norm), func(p *nn.Pass) T {
		return each(func(x T) T { return norm.Forward(p, x) })(tensor.Randn(3, 4, 2)).Sum()
	})
	assert.ErrorContains(t, err, "cannot follow each sample of a Vmap")
}

// classifierGradients returns the gradients of a two-layer network for one sample and its label.
func classifierGradients(tb testing.TB, features, hidden int) autodiff.Program {
	model := nn.Sequential{nn.NewLinear(features, hidden), nn.Tanh{}, nn.NewLinear(hidden, 10)}
	params := nn.Parameters(model)
	return func(xs ...T) (gradients []T) {
		_, grads, err := nn.Gradients(params, func(p *nn.Pass) T { return nn.CrossEntropy(model.Forward(p, xs[0]), xs[1]) })
		require.NoError(tb, err)
		for _, param := range params {
			gradients = append(gradients, grads.Of(param))
		}
		return gradients
	}
}

// A loop over the samples would allocate for each of them.
func TestPerSampleGradientsLoopOverNothing(t *testing.T) {
	mapped := autodiff.Vmap(classifierGradients(t, 4, 8))
	allocations := func(samples int) float64 {
		x, labels := tensor.Randn(samples, 4), tensor.Zeros(samples).Cast(tensor.Int64)
		return testing.AllocsPerRun(5, func() { mapped(x, labels) })
	}
	assert.Less(t, allocations(1024), allocations(24)+500)
}

func BenchmarkPerSampleGradients(b *testing.B) {
	for _, sizes := range [][2]int{{32, 64}, {784, 128}} {
		perSample := classifierGradients(b, sizes[0], sizes[1])
		x, labels := tensor.Randn(128, sizes[0]), tensor.Zeros(128).Cast(tensor.Int64)
		b.Run(fmt.Sprint("Vmap", sizes), func(b *testing.B) {
			for b.Loop() {
				autodiff.Vmap(perSample)(x, labels)
			}
		})
		b.Run(fmt.Sprint("loop", sizes), func(b *testing.B) {
			for b.Loop() {
				for k := range x.Dim(0) {
					perSample(x.Select(0, k), labels.Select(0, k))
				}
			}
		})
	}
}

func BenchmarkHessian(b *testing.B) {
	rosenbrock := func(x T) T {
		head, tail := x.Narrow(0, 0, 99), x.Narrow(0, 1, 99)
		return tail.Sub(head.Square()).Square().MulScalar(100).Add(head.SubScalar(1).Square()).Sum()
	}
	x := normals(100)
	for b.Loop() {
		autodiff.Hessian(rosenbrock)(x)
	}
}
