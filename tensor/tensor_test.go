package tensor_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/backends"
	_ "github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/tensor"
)

type T = *tensor.Tensor

func vector(values ...float64) T { return tensor.FromSlice(values) }

func values(t T) []float64 { return tensor.Values[float64](t) }

func TestNewFollowsTheGoType(t *testing.T) {
	for _, c := range []struct {
		data  any
		dtype tensor.DType
		shape []int
	}{
		{2.5, tensor.Float64, []int{}},
		{[][]float32{{1, 2}, {3, 4}}, tensor.Float32, []int{2, 2}},
		{[2][1]int{}, tensor.Int64, []int{2, 1}},
		{[]any{[]int{1}, []any{0.5}}, tensor.Float64, []int{2, 1}},
		{[][3]bool{}, tensor.Bool, []int{0, 3}},
		{[]uint16{65535}, tensor.Int32, []int{1}},
	} {
		x, err := tensor.New(c.data)
		require.NoError(t, err)
		assert.Equal(t, []any{c.dtype, c.shape}, []any{x.DType(), x.Shape()}, "%v", c.data)
	}
	cycle := []any{nil}
	cycle[0] = cycle
	for cause, data := range map[string]any{
		"has length 1, not 2": [][]int{{1, 2}, {3}}, "among numbers": []any{1, []int{2}}, "string": []string{"a"},
		"nil": nil, "does not fit": uint64(1 << 63), "nested more than": cycle,
	} {
		_, err := tensor.New(data)
		require.ErrorContains(t, err, cause)
	}
}

func TestTensorsShareNothingWithTheirCaller(t *testing.T) {
	data, shape := []int64{math.MaxInt64, -1}, []int{2, 1}
	x := tensor.FromSlice(data, shape...)
	data[0], shape[0] = 0, 9
	tensor.Values[int64](x)[1], x.Shape()[1] = 0, 9
	assert.Equal(t, []int64{math.MaxInt64, -1}, tensor.Values[int64](x))
	assert.Equal(t, []int{2, 1}, x.Shape())
}

func TestPromotion(t *testing.T) {
	of := func(d tensor.DType, shape ...int) T { return tensor.Spec{DType: d}.Ones(shape...) }
	for i, c := range []struct {
		got  T
		want tensor.DType
	}{
		{of(tensor.Uint8, 1).Add(of(tensor.Int8, 1)), tensor.Int16},
		{of(tensor.Int64, 1).Mul(of(tensor.Float16, 1)), tensor.Float16},
		{of(tensor.Float16, 1).Add(of(tensor.BFloat16, 1)), tensor.Float32},
		{of(tensor.Float32, 1).Add(of(tensor.Float64)), tensor.Float32},
		{of(tensor.Float32).Add(of(tensor.Float64)), tensor.Float64},
		{of(tensor.Int32, 1).Add(of(tensor.Float64)), tensor.Float64},
		{of(tensor.Int32, 1).Div(of(tensor.Int32, 1)), tensor.Float32},
		{of(tensor.Int32, 1).AddScalar(2), tensor.Int32},
		{of(tensor.Int32, 1).AddScalar(0.5), tensor.Float32},
		{of(tensor.Float16, 1).MulScalar(3), tensor.Float16},
		{of(tensor.Bool, 2).Sum(), tensor.Int64},
		{of(tensor.Int8, 2).Exp(), tensor.Float32},
		{of(tensor.Int8, 2).Clamp(0, math.Inf(1)), tensor.Int8},
	} {
		assert.Equal(t, c.want, c.got.DType(), "case %d", i)
	}
}

func TestIntegersStayExact(t *testing.T) {
	big := tensor.FromSlice([]int64{1<<62 + 1})
	assert.Equal(t, []int64{1<<62 + 2}, tensor.Values[int64](big.AddScalar(1).Sum()))
	assert.Equal(t, []bool{false}, tensor.Values[bool](big.EqScalar(1<<62)))
	bytes := tensor.FromSlice([]uint8{44, 255})
	assert.Equal(t, []bool{false, false}, tensor.Values[bool](bytes.EqScalar(300)))
	assert.Equal(t, []bool{true, true}, tensor.Values[bool](bytes.Gt(tensor.Scalar(-1))))
	assert.Equal(t, []float64{344, 555}, values(bytes.AddScalar(300)))
	assert.Equal(t, []int64{0, math.MaxInt64, -1}, tensor.Values[int64](vector(math.NaN(), math.Inf(1), -1.9)))
}

func TestLongFloat32ReductionsStayAccurate(t *testing.T) {
	const n = 1 << 22
	for _, x := range []T{tensor.Full(0.1, n, 2), tensor.Full(0.1, 2, n).T(), tensor.Full(0.1).Expand(n, 2)} {
		assert.InEpsilonSlice(t, []float64{0.1, 0.1}, values(x.Mean(0)), 1e-6)
		column := x.Select(1, 1)
		assert.InEpsilon(t, 419430.40625, column.Sum().Item(), 1e-6)
		assert.InEpsilon(t, 204.800003, column.Norm().Item(), 1e-6)
	}
	x := tensor.Full(0.1, n)
	assert.InEpsilon(t, 419430.40625, x.CumSum(0).Select(0, -1).Item(), 1e-6)
	assert.InEpsilon(t, 41943.04125, x.MatMul(x).Item(), 1e-6)
	assert.Zero(t, x.Var().Item())
}

func TestReductionsAtExtremes(t *testing.T) {
	inf := math.Inf(1)
	assert.InEpsilon(t, 5e300, vector(3e300, 4e300).Norm().Item(), 1e-15)
	assert.InEpsilon(t, 5e-30, vector(3e-30, 4e-30).Cast(tensor.Float32).Norm().Item(), 1e-6)
	assert.InEpsilon(t, 1, vector(1e15+1, 1e15+2, 1e15+3).Var().Item(), 1e-15)
	assert.InEpsilon(t, 4.248354255291589e-18, vector(0, -40).LogSumExp().Item(), 1e-15)
	assert.Equal(t, []float64{math.Ln2, -inf, inf}, values(vector(0, 0, -inf, -inf, inf, 1).Reshape(3, 2).LogSumExp(1)))
	assert.Equal(t, []float64{inf, 0, -inf, 1}, []float64{vector(inf, 1).Norm().Item(), vector().Norm().Item(), vector().LogSumExp().Item(), vector().Prod().Item()})
	for _, undefined := range []T{vector().Mean(), vector(1).Var(), vector(1).Std(), vector(1, math.NaN()).Max(), vector(1, math.NaN()).LogSumExp()} {
		assert.True(t, math.IsNaN(undefined.Item()))
	}
}

func TestAnEmptyInnerAxisGivesZeros(t *testing.T) {
	assert.True(t, tensor.Ones(1, 0).MatMul(tensor.Ones(0, 2)).Equal(tensor.Zeros(1, 2)))
	assert.True(t, tensor.Einsum("bij,bj->bi", tensor.Ones(2, 3, 0), tensor.Ones(2, 0)).Equal(tensor.Zeros(2, 3)))
}

func TestReshapeOfAnyViewKeepsTheOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		x := tensor.Arange(0, 96, 1).Reshape(4, 6, 1, 4).Permute(rng.Perm(4)...).Slice(rng.IntN(4), 0, math.MaxInt, 1+rng.IntN(2))
		if rng.IntN(3) == 0 {
			x = x.Expand(2, -1, -1, -1, -1)
		}
		var shape []int
		for left := x.NumElements(); left > 1; {
			if size := 1 + rng.IntN(8); left%size == 0 {
				shape, left = append(shape, size), left/size
			}
		}
		require.Equal(t, values(x), values(x.Reshape(shape...)))
	}
}

func TestSliceIsPythons(t *testing.T) {
	x := tensor.Arange(0, 5, 1)
	for bounds, want := range map[[3]int][]float64{
		{1, 99, 3}: {1, 4}, {-99, -1, 2}: {0, 2}, {3, 1, 1}: {}, {99, math.MinInt, -2}: {4, 2, 0},
		{1, 3, -1}: {}, {0, math.MaxInt, math.MaxInt}: {0}, {-1, math.MinInt, math.MinInt}: {4},
	} {
		assert.Equal(t, want, values(x.Slice(0, bounds[0], bounds[1], bounds[2])), "%v", bounds)
	}
}

func TestRanges(t *testing.T) {
	assert.Equal(t, []float64{5, 3, 1}, values(tensor.Arange(5, 0, -2)))
	assert.Equal(t, []float64{1, 0, 0, 1}, values(tensor.Eye(2)))
	assert.Equal(t, []float64{3}, values(tensor.Linspace(3, 4, 1)))
	grid := values(tensor.Spec{DType: tensor.Float64}.Linspace(0.1, 0.7, 50))
	assert.Equal(t, []float64{0.1, 0.7}, []float64{grid[0], grid[49]})
	assert.True(t, slices.IsSorted(grid))
}

func TestSeededRandomNumbers(t *testing.T) {
	const n = 40000
	tensor.Seed(5)
	normal, uniform := tensor.Randn(n), tensor.Rand(n)
	assert.InDelta(t, 0, normal.Mean().Item(), 0.02)
	assert.InDelta(t, 1, normal.Std().Item(), 0.02)
	assert.InDelta(t, 3, normal.PowScalar(4).Mean().Item(), 0.2)
	assert.InDelta(t, 1.0/12, uniform.Var().Item(), 0.002)
	assert.InDelta(t, 0, normal.Mul(tensor.Randn(n)).Mean().Item(), 0.02)
	tensor.Seed(5)
	assert.True(t, normal.Equal(tensor.Randn(n)))
	tensor.Seed(6)
	assert.False(t, normal.Equal(tensor.Randn(n)))
}

func TestPrinting(t *testing.T) {
	assert.Equal(t, "[[  1 2.5]\n [-30   4]]", vector(1, 2.5, -30, 4).Reshape(2, 2).String())
	assert.Equal(t, "[0 1 2 ... 1997 1998 1999] float32[2000]", tensor.Arange(0, 2000, 1).String())
	assert.Equal(t, "[] float32[2 0] true 0.1 [1.00]", fmt.Sprintf("%v %v %s %.2f", tensor.Ones(2, 0), tensor.Scalar(true), tensor.Full(0.1), tensor.FromSlice([]int{1})))
	assert.Less(t, len(tensor.Ones().Expand(slices.Repeat([]int{2}, 24)...).String()), 100_000)
}

func TestMisuseNamesTheOperationTheShapesAndTheLine(t *testing.T) {
	reference, err := backends.Get("reference")
	require.NoError(t, err)
	x, index := tensor.Ones(2, 3), tensor.FromSlice([]int{0, 3})
	tooLarge := map[int]string{32: "overflows", 64: "more than this machine's memory"}[strconv.IntSize]
	for want, misuse := range map[string]func(){
		"Add: the shapes do not broadcast; shapes [2 3], [2]":    func() { x.Add(tensor.Ones(2)) },
		"MatMul: the inner sizes 3 and 2 differ; shapes [2 3], ": func() { x.MatMul(x) },
		"Var: dim 2 is out of range [-2, 1]; shape [2 3]":        func() { x.Var(2) },
		"Gt: the shapes do not broadcast; shapes [2 3], [2]":     func() { x.Gt(index) },
		"Sum: dim 1 is given twice":                              func() { x.Sum(1, -1) },
		"Max: an empty dim":                                      func() { tensor.Ones(0).Max() },
		"Reshape: 6 elements do not fill the shape [4 -1]":       func() { x.Reshape(4, -1) },
		"Reshape: size -2 is negative":                           func() { x.Reshape(-2, -3) },
		"Expand: the number of elements":                         func() { x.Expand(math.MaxInt, 2, 3) },
		"Zeros: size -1 is negative":                             func() { tensor.Zeros(-1) },
		"Ones: the number of elements":                           func() { tensor.Ones(1<<30, 1<<30, 1<<30) },
		tooLarge:                                                 func() { tensor.Zeros(1<<25, 1<<25) },
		"FromSlice: the shape takes 4":                           func() { tensor.FromSlice([]int{1}, 2, 2) },
		"Narrow: start 1 and length":                             func() { x.Narrow(0, 1, math.MaxInt) },
		"Select: index -3":                                       func() { x.Select(0, -3) },
		"IndexSelect: index 3, at position 1":                    func() { x.IndexSelect(1, index) },
		"Gather: the indices are float32":                        func() { x.Gather(0, x) },
		"OneHot: index 3":                                        func() { index.OneHot(3) },
		"Permute: dim 0 is given twice":                          func() { x.Permute(0, 0) },
		"Concat: tensors 0 and 1 differ":                         func() { tensor.Concat(0, x, x.T()) },
		"Split: the sizes [1 1]":                                 func() { x.Split(1, 1, 1) },
		"Pad: the padding":                                       func() { x.Pad(0, math.MaxInt, math.MaxInt, tensor.PadZeros) },
		"Where: the condition is float32":                        func() { tensor.Where(x, x, x) },
		"Item: the tensor has 6":                                 func() { x.Item() },
		"Mod: integers have no result":                           func() { index.Mod(index) },
		"Cast: DType(99) is not a dtype":                         func() { x.Cast(99) },
		"Arange: steps of 0":                                     func() { tensor.Arange(0, 1, 0) },
		`Einsum: in "ij,ij", 'i' has different sizes`:            func() { tensor.Einsum("ij,ij", x, x.T()) },
		`Mul: one operand is in backend "cpu"`:                   func() { x.Mul(x.To(tensor.Spec{Backend: reference})) },
		`To: backend "cpu" has no device cuda:0`:                 func() { x.To(tensor.Spec{Device: backends.Device{Type: backends.CUDA}}) },
		"Sub: Tensor: the tensor is nil":                         func() { x.Sub(nil) },
	} {
		var e *tensor.Error
		require.ErrorAs(t, tensor.Try(misuse), &e, want)
		assert.Contains(t, e.Error(), want)
		assert.True(t, strings.HasSuffix(e.Error(), fmt.Sprintf("(tensor_test.go:%d)", e.Line)), e.Error())
	}
	assert.PanicsWithValue(t, "other", func() { _ = tensor.Try(func() { panic("other") }) })
}
