package interop_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	gorgonia "gorgonia.org/tensor"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/interop"
)

type array = *tensor.Tensor

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func failure[V any](_ V, err error) error { return err }

func flat(x any) []float64 { return tensor.Values[float64](must(interop.From(x))) }

func dense(backing any, shape ...int) *gorgonia.Dense {
	return gorgonia.New(gorgonia.WithShape(shape...), gorgonia.WithBacking(backing))
}

func transposed(d *gorgonia.Dense, axes ...int) *gorgonia.Dense { return must(d, d.T(axes...)) }

func sliced(d *gorgonia.Dense, ranges ...gorgonia.Slice) *gorgonia.Dense {
	return must(d.Slice(ranges...)).(*gorgonia.Dense)
}

func counting(shape ...int) *gorgonia.Dense {
	return dense(gorgonia.Range(gorgonia.Float64, 0, gorgonia.Shape(shape).TotalSize()), shape...)
}

func TestPowKeepsTheTypeAndTheInput(t *testing.T) {
	rows := []float64{1, 4, 6, 2.3, 0.5, 0}
	columns := []float64{1, 2.3, 4, 0.5, 6, 0}
	padded := []float64{9, 1, 4, 6, 9, 2.3, 0.5, 0}
	for name, x := range map[string]any{
		"tensor":             tensor.FromSlice(rows, 2, 3),
		"tensor transpose":   tensor.FromSlice(columns, 3, 2).T(),
		"float64":            [][]float64{{1, 4, 6}, {2.3, 0.5, 0}},
		"float32":            [][]float32{{1, 4, 6}, {2.3, 0.5, 0}},
		"array":              [2][3]float64{{1, 4, 6}, {2.3, 0.5, 0}},
		"any":                []any{[]any{1, 4, 6}, []any{2.3, 0.5, 0}},
		"gonum":              mat.NewDense(2, 3, slices.Clone(rows)),
		"gonum transpose":    mat.NewDense(3, 2, slices.Clone(columns)).T(),
		"gonum view":         mat.NewDense(2, 4, slices.Clone(padded)).Slice(0, 2, 1, 4),
		"gonum vector":       mat.NewVecDense(6, slices.Clone(rows)),
		"gonum row":          mat.NewVecDense(6, slices.Clone(rows)).T(),
		"gonum row vector":   mat.NewVecDense(6, slices.Clone(rows)).TVec(),
		"gonum column view":  mat.NewDense(6, 2, []float64{1, 9, 4, 9, 6, 9, 2.3, 9, 0.5, 9, 0, 9}).ColView(0),
		"gorgonia":           dense([]float32{1, 4, 6, 2.3, 0.5, 0}, 2, 3),
		"gorgonia transpose": transposed(dense(slices.Clone(columns), 3, 2)),
		"gorgonia view":      sliced(dense(slices.Clone(padded), 2, 4), nil, gorgonia.S(1, 4)),
	} {
		for power, want := range map[float64][]float64{
			3.2:  {1, 84.449, 309.089, 14.372, 0.109, 0},
			0.21: {1, 1.338, 1.457, 1.191, 0.865, 0},
		} {
			y, err := interop.Pow(x, power)
			require.NoError(t, err, name)
			assert.IsType(t, x, y, name)
			assert.Equal(t, must(interop.From(x)).Shape(), must(interop.From(y)).Shape(), name)
			assert.Equal(t, must(interop.From(x)).DType(), must(interop.From(y)).DType(), name)
			assert.InDeltaSlice(t, want, flat(y), 5e-4, name)
			assert.InDeltaSlice(t, rows, flat(x), 1e-7, name)
		}
	}
}

func TestPowOfNumbersAndIntegers(t *testing.T) {
	type metres float64
	assert.Equal(t, 8.0, must(interop.Pow(2.0, 3)))
	assert.Equal(t, float32(0.25), must(interop.Pow(float32(2), -2)))
	assert.Equal(t, metres(3), must(interop.Pow(metres(9), 0.5)))
	assert.Equal(t, []uint16{2, 3}, must(interop.Pow([]uint16{4, 9}, 0.5)))
	assert.Equal(t, int64(4052555153018976267), must(interop.Pow(int64(3), 39)))
	assert.Equal(t, int64(math.MinInt64), must(interop.Pow(int64(-2), 63)))
	assert.Equal(t, []int{4, 9}, must(interop.Pow(dense([]int{2, 3}, 2), 2)).Data())
	assert.Equal(t, []float64{0.5, 0.25}, must(interop.Pow(dense([]int{2, 4}, 2), -1)).Data())

	require.ErrorContains(t, failure(interop.Pow(2, 0.5)), "does not fit int")
	require.ErrorContains(t, failure(interop.Pow([]int8{100}, 2)), "10000 does not fit int8")
	require.ErrorContains(t, failure(interop.Pow(int64(2), 63)), "does not fit int64")
	require.ErrorContains(t, failure(interop.Pow(int64(3), 1000)), "does not fit int64")
}

func TestATensorKeepsItsDerivative(t *testing.T) {
	slope := autodiff.Grad(func(x array) array { return must(interop.Pow(x, 3)) })
	assert.Equal(t, 12.0, slope(tensor.Scalar(2.0)).Item())
}

func TestApplyMayChangeTheShape(t *testing.T) {
	assert.Equal(t, [][]int{{1}, {2}}, must(interop.Apply([][]int{{1, 2}}, array.T)))
	m := must(interop.Apply(mat.NewDense(1, 2, []float64{1, 2}), array.T))
	assert.Equal(t, mat.NewDense(2, 1, []float64{1, 2}), m)
	sum := must(interop.Apply(counting(2, 2), func(x array) array { return x.Sum() }))
	assert.Equal(t, 6.0, sum.Data())
	assert.Equal(t, 36.0, must(interop.Pow(sum, 2)).Data())
}

func TestResultsShareNoMemory(t *testing.T) {
	same := func(x array) array { return x }
	backing := []float64{1, 2}
	must(interop.Apply(backing, same))[0] = 9
	must(interop.Apply(mat.NewVecDense(2, backing), same)).SetVec(0, 9)
	must(interop.Apply(dense(backing, 2), same)).Set(0, 9.0)
	assert.Equal(t, []float64{1, 2}, backing)

	x := must(interop.From(dense(backing, 2)))
	backing[0] = 9
	assert.Equal(t, []float64{1, 2}, flat(x))
}

func TestGorgoniaViews(t *testing.T) {
	for name, c := range map[string]struct {
		x    *gorgonia.Dense
		want []float64
	}{
		"column":              {sliced(counting(3, 2), nil, gorgonia.S(1)), []float64{1, 3, 5}},
		"step":                {sliced(counting(6), gorgonia.S(0, 6, 2)), []float64{0, 2, 4}},
		"rows with a step":    {sliced(counting(4, 2), gorgonia.S(0, 4, 2)), []float64{0, 1, 4, 5}},
		"element":             {sliced(counting(3, 2), gorgonia.S(1), gorgonia.S(1)), []float64{3}},
		"slice of transpose":  {sliced(transposed(counting(2, 3)), gorgonia.S(1, 3)), []float64{1, 4, 2, 5}},
		"transpose of slice":  {transposed(sliced(counting(2, 3), nil, gorgonia.S(1, 3))), []float64{1, 4, 2, 5}},
		"transposed row":      {transposed(counting(1, 3)), []float64{0, 1, 2}},
		"permutation":         {transposed(counting(2, 2, 2), 2, 0, 1), []float64{0, 2, 4, 6, 1, 3, 5, 7}},
		"column-major matrix": {gorgonia.New(gorgonia.WithShape(2, 2), gorgonia.AsFortran([]float64{1, 2, 3, 4})), []float64{1, 2, 3, 4}},
	} {
		assert.Equal(t, c.want, flat(c.x), name)
	}
}

func TestRoundTrips(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.Bool, tensor.Uint8, tensor.Int8, tensor.Int16, tensor.Int32, tensor.Int64, tensor.Float32, tensor.Float64} {
		for _, shape := range [][]int{{}, {1}, {1, 1}, {3, 1}, {2, 3, 2}, {0}, {2, 0}} {
			x := tensor.Spec{DType: dtype}.RandInt(0, 2, shape...)
			back := must(interop.From(must(interop.To[*gorgonia.Dense](x))))
			assert.Equal(t, dtype, back.DType())
			assert.True(t, x.Equal(back), "%s %v", dtype, shape)
		}
	}
	assert.Equal(t, []float32{1}, must(interop.To[*gorgonia.Dense](tensor.Ones(1).Cast(tensor.Float16))).Data())
	assert.Equal(t, []int64{math.MaxInt64}, must(interop.To[[]int64](tensor.FromSlice([]int64{math.MaxInt64}))))
	assert.True(t, must(interop.Pow(&mat.Dense{}, 2)).IsEmpty())
	assert.True(t, must(interop.Pow(&mat.VecDense{}, 2)).IsEmpty())
	assert.Equal(t, [][]float64{}, must(interop.Pow([][]float64{}, 2)))
}

func TestErrorsNameTheTypeAndTheCause(t *testing.T) {
	masked := gorgonia.New(gorgonia.WithBacking([]float64{1, 2}, []bool{true, false}))
	for want, err := range map[string]error{
		"Pow: cannot take string":             failure(interop.Pow("2", 2)),
		"cannot take []complex128":            failure(interop.Pow([]complex128{1}, 2)),
		"cannot take map[string]float64":      failure(interop.Pow(map[string]float64{}, 2)),
		"cannot take *mat.SymDense":           failure(interop.Pow(mat.NewSymDense(1, nil), 2)),
		"*mat.Dense: it is nil":               failure(interop.Pow((*mat.Dense)(nil), 2)),
		"<nil>: it is nil":                    failure(interop.Pow[any](nil, 2)),
		"it has no dtype":                     failure(interop.From(&gorgonia.Dense{})),
		"it is masked":                        failure(interop.From(masked)),
		"complex64 is not a number":           failure(interop.From(dense([]complex64{1, 2}, 2))),
		"ragged":                              failure(interop.Pow([][]float64{{1}, {1, 2}}, 2)),
		"Apply: the function is nil":          failure(interop.Apply(1.0, nil)),
		"the function returned nil":           failure(interop.Apply(1.0, func(array) array { return nil })),
		"Reshape":                             failure(interop.Apply(1.0, func(x array) array { return x.Reshape(2) })),
		"rank 2, and the tensor has rank 1":   failure(interop.To[*mat.Dense](tensor.Ones(2))),
		"rank 1, and the tensor has rank 2":   failure(interop.To[[]float32](tensor.Ones(0, 2))),
		"[3]int cannot take a dim of size 2":  failure(interop.To[[3]int](tensor.Ones(2))),
		"-1 does not fit uint":                failure(interop.To[uint](tensor.Scalar(-1))),
		"only empty matrix":                   failure(interop.To[*mat.Dense](tensor.Ones(0, 2))),
		"cannot make []string":                failure(interop.To[[]string](tensor.Ones(1))),
		"mat.Matrix is an interface":          failure(interop.To[mat.Matrix](tensor.Ones(1, 1))),
		"the tensor is nil (interop_test.go:": failure(interop.To[float64](nil)),
	} {
		assert.ErrorContains(t, err, want)
	}
}
