package backends_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/backend/registry"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/tensor"
)

var cpu backends.Device

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func failure(_ backends.RawTensor, err error) error { return err }

func floats(r backends.RawTensor, err error) []float64 {
	return tensor.Values[float64](tensor.FromRaw(must(r, err)))
}

func integers(r backends.RawTensor, err error) []int64 {
	return tensor.Values[int64](tensor.FromRaw(must(r, err)))
}

func draw(b backends.Backend) []float64 { return floats(b.Random([]int{4}, backends.Float64, cpu)) }

func onEachBackend(t *testing.T, test func(t *testing.T, b backends.Backend)) {
	for _, name := range []string{"cpu", "reference"} {
		t.Run(name, func(t *testing.T) {
			backends.Seed(1)
			test(t, must(backends.Get(name)))
		})
	}
}

func TestGet(t *testing.T) {
	assert.Equal(t, must(backends.Get("cpu")), must(backends.Get("")))
	assert.Subset(t, backends.Names(), []string{"cpu", "reference"})
	_, err := backends.Get("tpu")
	require.ErrorContains(t, err, `"tpu"`)
	for _, name := range backends.Names() {
		require.ErrorContains(t, err, name)
		assert.Equal(t, name, must(backends.Get(name)).Name())
	}
}

func TestSeedReachesABackendThatRegistersLater(t *testing.T) {
	backends.Seed(42)
	want := draw(must(backends.Get("cpu")))
	name := fmt.Sprint("late", len(backends.Names()))
	registry.Register(kernel.NewBackend(raw.HostDriver(name), registry.Default()))
	assert.Equal(t, want, draw(must(backends.Get(name))))
}

func TestSeeds(t *testing.T) {
	a, b := must(backends.Get("cpu")), must(backends.Get("reference"))
	seed := backends.SeedFromTime()
	first, second := draw(a), draw(a)
	assert.NotEqual(t, first, second)
	backends.Seed(seed)
	assert.Equal(t, first, draw(a))
	b.Seed(seed + 1)
	assert.NotEqual(t, first, draw(b))
	assert.Equal(t, second, draw(a), "seeding one backend leaves the others alone")
}

func TestDevices(t *testing.T) {
	onEachBackend(t, func(t *testing.T, b backends.Backend) {
		assert.Equal(t, []backends.Device{cpu}, b.Devices())
		assert.Equal(t, []backends.Device{cpu}, b.Devices(backends.CUDA, backends.CPU))
		assert.Empty(t, b.Devices(backends.CUDA))
		assert.True(t, b.IsDeviceTypeAvailable(backends.CPU))
		assert.False(t, b.IsDeviceTypeAvailable(backends.CUDA))
	})
}

func TestZeroAndOneHaveRankZero(t *testing.T) {
	onEachBackend(t, func(t *testing.T, b backends.Backend) {
		for _, dtype := range raw.DTypes {
			for want, r := range []backends.RawTensor{must(b.Zero(dtype, cpu)), must(b.One(dtype, cpu))} {
				assert.Empty(t, r.Shape())
				assert.Equal(t, dtype, r.DType())
				assert.Equal(t, []float64{float64(want)}, floats(r, nil))
			}
		}
	})
}

func TestRandomFloats(t *testing.T) {
	onEachBackend(t, func(t *testing.T, b backends.Backend) {
		const n = 20000 // enough to round up to 1 in a half float, were that possible
		for _, dtype := range []backends.DType{backends.Float16, backends.BFloat16, backends.Float32, backends.Float64} {
			uniform := floats(b.Random([]int{n}, dtype, cpu))
			assert.GreaterOrEqual(t, slices.Min(uniform), 0.0)
			assert.Less(t, slices.Max(uniform), 1.0)
			assert.InDelta(t, 0.5, tensor.FromSlice(uniform).Mean().Item(), 0.01)
			normal := tensor.FromSlice(floats(b.RandomNormal([]int{n}, dtype, cpu)))
			assert.InDelta(t, 0, normal.Mean().Item(), 0.03)
			assert.InDelta(t, 1, normal.Std().Item(), 0.03)
		}
	})
}

func TestRandomIntCoversItsRangeWithoutBias(t *testing.T) {
	onEachBackend(t, func(t *testing.T, b backends.Backend) {
		const n = 30000
		for _, c := range []struct {
			dtype     backends.DType
			low, high int64
		}{
			{backends.Int8, -1, 2}, {backends.Uint8, 64, 256}, {backends.BFloat16, -3, 3}, {backends.Float32, 0, 3 << 22},
			{backends.Int32, math.MinInt32, 1 << 30},
			{backends.Int64, math.MinInt64, 1 << 62}, // a remainder would put half of the draws in the first third
		} {
			var thirds [3]int
			for _, v := range integers(b.RandomInt([]int{n}, c.low, c.high, c.dtype, cpu)) {
				require.True(t, c.low <= v && v < c.high, "%d in %v", v, c)
				thirds[uint64(v-c.low)/(uint64(c.high-c.low)/3)]++
			}
			assert.InDeltaSlice(t, []int{n / 3, n / 3, n / 3}, thirds[:], 400, "%v", c) // five standard deviations
		}
		assert.Equal(t, []int64{math.MaxInt64 - 1}, integers(b.RandomInt(nil, math.MaxInt64-1, math.MaxInt64, 0, cpu)))
	})
}

func TestCreateFromFlatArrayCopiesAndConverts(t *testing.T) {
	onEachBackend(t, func(t *testing.T, b backends.Backend) {
		data := []int64{math.MaxInt64, -2}
		r := must(b.CreateFromFlatArray(data, []int{2, 1}, 0, cpu))
		data[1] = 9
		assert.Equal(t, backends.Int64, r.DType())
		assert.Equal(t, []int{2, 1}, r.Shape())
		assert.Equal(t, []int64{math.MaxInt64, -2}, integers(r, nil))
		assert.Equal(t, []float64{1, -1}, floats(b.CreateFromFlatArray([2]float32{1.9, -1.9}, []int{2}, backends.Int8, cpu)))
		assert.Equal(t, []float64{1}, floats(b.CreateFromFlatArray([]bool{true}, nil, backends.Float16, cpu)))
		assert.Equal(t, []float64{-2, -2}, floats(b.Full([]int{2}, -2.5, backends.Int16, cpu)))
	})
}

func TestFactoriesRefuseBadArguments(t *testing.T) {
	onEachBackend(t, func(t *testing.T, b backends.Backend) {
		two := []int{2}
		for want, err := range map[string]error{
			"Random: bool is not a float":          failure(b.Random(two, backends.Bool, cpu)),
			"RandomNormal: int32 is not a float":   failure(b.RandomNormal(two, backends.Int32, cpu)),
			"the range [3, 3) is empty":            failure(b.RandomInt(two, 3, 3, backends.Int64, cpu)),
			"uint8 does not hold":                  failure(b.RandomInt(two, 0, 257, backends.Uint8, cpu)),
			"float16 does not hold":                failure(b.RandomInt(two, 0, 5000, backends.Float16, cpu)),
			"takes 2 elements, and the data has 3": failure(b.CreateFromFlatArray([]int{1, 2, 3}, two, 0, cpu)),
			"takes 2 elements, and the data has 0": failure(b.CreateFromFlatArray([]int{}, two, 0, cpu)),
			"[][]int is not a flat slice":          failure(b.CreateFromFlatArray([][]int{{1, 2}}, two, 0, cpu)),
			"string is not a number":               failure(b.CreateFromFlatArray([]string{"1", "2"}, two, 0, cpu)),
			"300 does not fit int8":                failure(b.Full(two, 300, backends.Int8, cpu)),
			"NaN does not fit int64":               failure(b.Full(two, math.NaN(), backends.Int64, cpu)),
			"size -1 is negative":                  failure(b.Zeros([]int{-1}, 0, cpu)),
			"overflows":                            failure(b.Empty([]int{math.MaxInt, 2}, 0, cpu)),
			"DType(99) is not a dtype":             failure(b.Ones(two, 99, cpu)),
			"no device cuda:0":                     failure(b.Zero(0, backends.Device{Type: backends.CUDA})),
		} {
			assert.ErrorContains(t, err, want)
		}
	})
}
