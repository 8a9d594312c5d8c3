package conformance

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// batch is some draws of a row's inputs. Those that are not mapped are the same in all.
type batch struct {
	Row
	draws [][]T
	dims  []int
}

func (r Row) batch(spec tensor.Spec, size int, dims []int) batch {
	b := batch{r, make([][]T, size), dims}
	for k := range b.draws {
		other := r
		other.Name += fmt.Sprint(k) // the name seeds the samples
		b.draws[k] = other.Samples(spec)
		for i, dim := range dims {
			if dim == autodiff.Shared {
				b.draws[k][i] = b.draws[0][i]
			}
		}
	}
	return b
}

// mappings returns the dims that map all of n inputs, and each one alone.
func mappings(n int) [][]int {
	all := [][]int{make([]int, n)}
	for i := 0; i < n && n > 1; i++ {
		dims := slices.Repeat([]int{autodiff.Shared}, n)
		dims[i] = 0
		all = append(all, dims)
	}
	return all
}

// stacked stacks member i of each list, for every i.
func stacked(lists [][]T) []T {
	stacks := make([]T, len(lists[0]))
	for i := range stacks {
		var members []T
		for _, list := range lists {
			members = append(members, list[i])
		}
		stacks[i] = tensor.Stack(0, members...)
	}
	return stacks
}

// arguments returns the batch as Vmap takes it.
func (b batch) arguments() []T {
	args := stacked(b.draws)
	for i, dim := range b.dims {
		if dim == autodiff.Shared {
			args[i] = b.draws[0][i]
		}
	}
	return args
}

// looped is what Vmap of f must give for the arguments.
func (b batch) looped(f autodiff.Program, args []T) []T {
	results := make([][]T, len(b.draws))
	for k := range results {
		sample := slices.Clone(args)
		for i, dim := range b.dims {
			if dim != autodiff.Shared {
				sample[i] = args[i].Select(0, k)
			}
		}
		results[k] = f(sample...)
	}
	return stacked(results)
}

func (b batch) value(xs ...T) []T   { return []T{b.Apply(xs...)} }
func (b batch) outcome(xs ...T) []T { return b.Outcome(xs) }

func (b batch) mapped(f autodiff.Program) autodiff.Program { return autodiff.VmapAlong(f, b.dims, nil) }

// shapeDependsOnData reports whether the draws give results of different shapes.
func (b batch) shapeDependsOnData() bool {
	first := b.Apply(b.draws[0]...).Shape()
	return slices.ContainsFunc(b.draws, func(draw []T) bool { return !slices.Equal(first, b.Apply(draw...).Shape()) })
}

func (b batch) check(t *testing.T, tolerance float64) {
	args := b.arguments()
	want, got := b.looped(b.value, args), b.mapped(b.value)(args...)
	RequireClose(t, want, got, tolerance, "values, dims %v", b.dims)
	require.Equal(t, want[0].DType(), got[0].DType())

	want = b.looped(b.outcome, args)
	RequireClose(t, want, b.mapped(b.outcome)(args...), tolerance, "Vmap of the gradient, dims %v", b.dims)
	pass := func(xs ...T) []T { return []T{b.gradientInPass(t, xs)} }
	RequireClose(t, b.looped(pass, args), b.mapped(pass)(args...), tolerance, "Vmap of a pass, dims %v", b.dims)

	loop := Row{Apply: func(xs ...T) T { return b.looped(b.value, xs)[0] }}
	vmap := Row{Apply: func(xs ...T) T { return b.mapped(b.value)(xs...)[0] }}
	want = loop.Outcome(args)
	RequireClose(t, want, vmap.Outcome(args), tolerance, "the gradient of Vmap, dims %v", b.dims)
	RequireClose(t, want, vmap.outcomeInPass(t, args), tolerance, "Vmap in a pass, dims %v", b.dims)
	for i := range args {
		args[i] = Strided(args[i])
	}
	RequireClose(t, want, vmap.Outcome(args), tolerance, "strided, dims %v", b.dims)
}

// gradientInPass returns the derivative of the row's Loss in a factor on all its float inputs.
func (r Row) gradientInPass(t *testing.T, xs []T) T {
	factor := nn.NewParameter(tensor.Spec{Backend: xs[0].Spec().Backend, DType: tensor.Float64}.Ones())
	params := []*nn.Parameter{factor}
	_, grads, err := nn.Gradients(params, func(p *nn.Pass) T {
		scaled := slices.Clone(xs)
		for i, x := range xs {
			if x.DType().IsFloat() {
				scaled[i] = x.Mul(p.Use(factor).Cast(x.DType()))
			}
		}
		return Loss(r.Apply(scaled...).Cast(tensor.Float64))
	})
	require.NoError(t, err)
	return grads.Of(factor)
}

// checkEdges maps twice over, and over no samples.
func (b batch) checkEdges(t *testing.T, tolerance float64) {
	args := b.arguments()
	want := b.looped(b.outcome, args)
	twice, none := slices.Clone(args), slices.Clone(args)
	for i, dim := range b.dims {
		if dim != autodiff.Shared {
			twice[i], none[i] = tensor.Stack(0, args[i], args[i].Flip(0)), args[i].Narrow(0, 0, 0)
		}
	}
	nested, empty := b.mapped(b.mapped(b.outcome))(twice...), b.mapped(b.outcome)(none...)
	for i, y := range want {
		RequireClose(t, []T{tensor.Stack(0, y, y.Flip(0)), y.Narrow(0, 0, 0)}, []T{nested[i], empty[i]}, tolerance, "nested and empty, dims %v", b.dims)
	}
}

// checkForward compares tangents, with the tape outside Vmap and inside it.
func (b batch) checkForward(t *testing.T, tolerance float64) {
	tangent := func(f autodiff.Program) autodiff.Program {
		return func(xs ...T) []T {
			_, dy := autodiff.JVP(func(x T) T { return f(slices.Concat([]T{x}, xs[1:])...)[0] }, xs[0], xs[0].Cos())
			return []T{dy}
		}
	}
	args := b.arguments()
	want := b.looped(tangent(b.value), args)
	RequireClose(t, want, b.mapped(tangent(b.value))(args...), tolerance, "Vmap of JVP, dims %v", b.dims)
	RequireClose(t, want, tangent(b.mapped(b.value))(args...), tolerance, "JVP of Vmap, dims %v", b.dims)
}

// checkCompiled nests Vmap and Compile both ways.
func (b batch) checkCompiled(t *testing.T, tolerance float64) {
	args := b.arguments()
	want := b.looped(b.outcome, args)
	outside, inside := autodiff.Compile(b.mapped(b.outcome)), b.mapped(autodiff.Compile(b.outcome))
	for range 3 { // the third call is a replay
		RequireClose(t, want, outside(args...), tolerance, "Compile of Vmap, dims %v", b.dims)
		RequireClose(t, want, inside(args...), tolerance, "Vmap of Compile, dims %v", b.dims)
	}
}

// checkOtherDTypes compares values in dtypes that a row may refuse, with and without Vmap alike.
func (r Row) checkOtherDTypes(t *testing.T, dims []int) {
	for _, dtype := range []tensor.DType{tensor.BFloat16, tensor.Int8, tensor.Bool} {
		b := r.batch(tensor.Spec{DType: dtype}, 2, dims)
		var want, got []T
		refusal := tensor.Try(func() { want = b.looped(b.value, b.arguments()) })
		err := tensor.Try(func() { got = b.mapped(b.value)(b.arguments()...) })
		require.Equal(t, refusal == nil, err == nil, "%s: %v, and in a loop %v", dtype, err, refusal)
		if err == nil {
			require.Equal(t, want[0].DType(), got[0].DType())
			RequireClose(t, want, got, tolerances[got[0].DType()], "%s, dims %v", dtype, dims)
		}
	}
}

func TestRowsBatched(t *testing.T) {
	for _, row := range Rows() {
		t.Run(row.Name, func(t *testing.T) {
			for _, dims := range mappings(len(row.Inputs)) {
				b := row.batch(tensor.Spec{DType: tensor.Float64}, 3, dims)
				var refusal *tensor.Error
				err := tensor.Try(func() { b.mapped(b.value)(b.arguments()...) })
				if errors.As(err, &refusal) {
					assert.ErrorContains(t, err, "the shape of the result depends on the data")
					assert.Contains(t, strings.ReplaceAll(row.Name, "_", ""), strings.ToLower(refusal.Op))
					assert.True(t, row.batch(tensor.Spec{}, 16, dims).shapeDependsOnData())
					continue
				}
				tolerance := 10 * tolerances[tensor.Float64]
				b.check(t, tolerance)
				b.checkEdges(t, tolerance)
				b.checkCompiled(t, tolerance)
				row.checkOtherDTypes(t, dims)
				if b.draws[0][0].DType().IsFloat() {
					b.checkForward(t, tolerance)
				}
				row.batch(on(t, "delayed", tensor.Float32), 2, dims).check(t, tolerances[tensor.Float32])
			}
		})
	}
}

// A Jacobian sends a batch of cotangents through operations that were recorded without one.
func TestRowsTakeBatchedCotangents(t *testing.T) {
	for _, row := range Rows() {
		t.Run(row.Name, func(t *testing.T) {
			samples := row.Samples(tensor.Spec{DType: tensor.Float64})
			want := row.Outcome(samples)
			var floats []T
			for _, x := range samples {
				if x.DType().IsFloat() {
					floats = append(floats, x)
				}
			}
			blocks := autodiff.Jacobians(func(xs ...T) []T {
				inputs := slices.Clone(samples)
				for i, x := range inputs {
					if x.DType().IsFloat() {
						inputs[i], xs = xs[0], xs[1:]
					}
				}
				return []T{row.Apply(inputs...)}
			}, floats...)[0]
			size := want[0].NumElements()
			for i, gradient := range want[1:] {
				weights := autodiff.Grad(Loss)(want[0]).Reshape(size)
				got := weights.MatMul(blocks[i].Reshape(size, gradient.NumElements())).Reshape(gradient.Shape()...)
				RequireClose(t, []T{gradient}, []T{got}, 10*tolerances[tensor.Float64], "input %d", i)
			}
		})
	}
}
