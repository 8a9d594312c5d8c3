package tensor_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

// awkward draws arguments from the corners: rank 0, empty dims, views, ties, every dtype, wild integers.
type awkward struct {
	*rand.Rand
	backend backends.Backend
	shape   []int
}

func oneOf[V any](a awkward, choices ...V) V { return choices[a.IntN(len(choices))] }

func (a awkward) newShape() []int {
	shape := make([]int, a.IntN(4))
	for i := range shape {
		shape[i] = oneOf(a, 0, 1, 1, 2, 2, 2, 3, 3)
	}
	return shape
}

func (a awkward) tensor() *tensor.Tensor {
	shape, size := oneOf(a, a.shape, a.shape, a.newShape()), 2
	for _, n := range shape {
		size *= n
	}
	dtype := oneOf(a, tensor.Bool, tensor.Uint8, tensor.Int32, tensor.Int64, tensor.Int64, tensor.Float16, tensor.Float32, tensor.Float64, tensor.Float64)
	choices, data := oneOf(a, []float64{0, 1}, []float64{0, 1, 2, -1, 0.5, -3}), make([]float64, size)
	for i := range data {
		data[i] = oneOf(a, choices...)
	}
	x := tensor.FromSlice(data, append(slices.Clone(shape), 2)...).To(tensor.Spec{DType: dtype, Backend: a.backend}).Select(-1, 1)
	if len(shape) > 0 && shape[0] > 1 && a.IntN(4) == 0 {
		return x.Narrow(0, 1, 1).Expand(shape...)
	}
	return oneOf(a, x, x.Flip())
}

func (a awkward) argument(kind reflect.Type) (reflect.Value, bool) {
	switch kind {
	case reflect.TypeFor[*tensor.Tensor]():
		return reflect.ValueOf(a.tensor()), true
	case reflect.TypeFor[int](), reflect.TypeFor[tensor.PadMode]():
		return reflect.ValueOf(oneOf(a, 0, 0, 0, 1, 1, 1, 2, 2, 3, -1, -1, -2, math.MaxInt, math.MinInt)).Convert(kind), true
	case reflect.TypeFor[float64]():
		return reflect.ValueOf(oneOf(a, 0, 1, 2, -1, 0.5, 300, math.Inf(1), math.NaN())), true
	case reflect.TypeFor[tensor.DType]():
		return reflect.ValueOf(tensor.DType(a.IntN(12))), true
	}
	return reflect.Value{}, false
}

// arguments returns those of a method, the receiver first, or nil if it takes a kind that is not drawn.
func (a awkward) arguments(method reflect.Type) (args []reflect.Value) {
	for i := range method.NumIn() {
		kind, count := method.In(i), 1
		if method.IsVariadic() && i == method.NumIn()-1 {
			kind, count = kind.Elem(), a.IntN(4)
		}
		for range count {
			arg, ok := a.argument(kind)
			if !ok {
				return nil
			}
			args = append(args, arg)
		}
	}
	return args
}

// outcome returns a method's first result and, where there are any, its derivatives in the receiver.
func outcome(t *testing.T, method reflect.Method, args []reflect.Value) (results []*tensor.Tensor) {
	x := args[0].Interface().(*tensor.Tensor)
	f := func(x *tensor.Tensor) *tensor.Tensor {
		y, _ := method.Func.Call(append([]reflect.Value{reflect.ValueOf(x)}, args[1:]...))[0].Interface().(*tensor.Tensor)
		return y
	}
	var y *tensor.Tensor
	if err := tensor.Try(func() { y = f(x) }); err != nil {
		require.ErrorContains(t, err, "methods_test.go")
		return nil
	}
	if y == nil || y.NumElements() > 1000 {
		return nil
	}
	if !x.DType().IsFloat() || !y.DType().IsFloat() {
		return []*tensor.Tensor{y}
	}
	loss := func(x *tensor.Tensor) *tensor.Tensor { return f(x).Square().Sum() }
	gradient, product := autodiff.HVP(loss, x, x.Spec().Ones(x.Shape()...))
	_, tangent := autodiff.JVP(f, x, x.Spec().Ones(x.Shape()...))
	w := nn.NewParameter(x)
	_, grads, err := nn.Gradients([]*nn.Parameter{w}, func(p *nn.Pass) *tensor.Tensor { return loss(p.Use(w)) })
	require.NoError(t, err)
	require.Equal(t, [][]int{x.Shape(), x.Shape(), y.Shape()}, [][]int{gradient.Shape(), product.Shape(), tangent.Shape()})
	require.Equal(t, []tensor.DType{x.DType(), x.DType(), y.DType()}, []tensor.DType{gradient.DType(), product.DType(), tangent.DType()})
	require.True(t, alike(gradient, grads.Of(w)), "%v in a pass, and %v outside", grads.Of(w), gradient)
	forward := y.Cast(tensor.Float64).Mul(tangent).Sum().MulScalar(2)
	if reverse := gradient.Sum(); x.DType() == tensor.Float64 && y.DType() == tensor.Float64 && forward.Add(reverse).IsFinite().Item() == 1 {
		require.True(t, alike(forward, reverse), "%s give %v in forward mode, and %v in reverse", spelledOut(args), forward, reverse)
	}
	return []*tensor.Tensor{y, gradient, product, tangent}
}

func alike(a, b *tensor.Tensor) bool {
	tolerance := 1e-4
	if a.DType() == tensor.Float16 || a.DType() == tensor.BFloat16 {
		tolerance = 1e-2
	}
	return a.DType() == b.DType() && slices.Equal(a.Shape(), b.Shape()) &&
		slices.EqualFunc(tensor.Values[float64](a), tensor.Values[float64](b), func(a, b float64) bool {
			return a == b || math.IsNaN(a) && math.IsNaN(b) || math.Abs(a-b) <= tolerance*max(min(math.Abs(a), math.Abs(b)), 1)
		})
}

// Every method either refuses with an *Error, or gives the reference backend's values and derivatives.
func TestMethodsOnAwkwardArguments(t *testing.T) {
	trials := uint64(40)
	if testing.Short() {
		trials = 5
	}
	for method := range reflect.TypeFor[*tensor.Tensor]().Methods() {
		t.Run(method.Name, func(t *testing.T) {
			for seed := range trials {
				var outcomes [2][]*tensor.Tensor
				var args []reflect.Value
				for i, name := range []string{"cpu", "reference"} {
					backend, err := backends.Get(name)
					require.NoError(t, err)
					a := awkward{Rand: rand.New(rand.NewPCG(seed, 1)), backend: backend}
					a.shape = a.newShape()
					if args = a.arguments(method.Type); args == nil {
						return
					}
					if !assert.NotPanics(t, func() { outcomes[i] = outcome(t, method, args) }) {
						t.Fatal(spelledOut(args))
					}
				}
				if !slices.EqualFunc(outcomes[0], outcomes[1], alike) {
					t.Fatalf("%s give %v, and on the reference backend %v", spelledOut(args), outcomes[0], outcomes[1])
				}
			}
		})
	}
}

func TestLinspaceOverTheWholeRange(t *testing.T) {
	wide := tensor.Spec{DType: tensor.Float64}
	assert.Equal(t, []float64{-1e308, 0, 1e308}, tensor.Values[float64](wide.Linspace(-1e308, 1e308, 3)))
	assert.Equal(t, []float64{-1e308, 1e308}, tensor.Values[float64](wide.Linspace(-1e308, 1e308, 2)))
}

func spelledOut(args []reflect.Value) (text string) {
	for _, arg := range args {
		if x, ok := arg.Interface().(*tensor.Tensor); ok {
			text += fmt.Sprint(x.DType(), x.Shape())
		}
		text += fmt.Sprintf("%v; ", arg)
	}
	return text
}

func TestGradientOfNormAtAnyScale(t *testing.T) {
	for _, c := range []struct{ size, cotangent float64 }{{1e-25, 1e-25}, {1e30, 1e30}, {1e-42, 1}, {8e37, 1}} {
		x := tensor.FromSlice([]float32{3, 4}).MulScalar(c.size)
		_, gradient := autodiff.VJP(func(x *tensor.Tensor) *tensor.Tensor { return x.Norm() }, x, tensor.Full(c.cotangent))
		assert.InEpsilonSlice(t, []float64{0.6 * c.cotangent, 0.8 * c.cotangent}, tensor.Values[float64](gradient), 1e-6)
	}
}
