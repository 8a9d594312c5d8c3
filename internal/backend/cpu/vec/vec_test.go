package vec

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/isa"
	"github.com/adjoint-go/adjoint/internal/check/guard"
)

// kernels holds every generated function by name. The generated tests fill it.
var kernels = map[string]any{}

func atLevel(level isa.Level, f func()) {
	defer func(previous isa.Level) { isa.Active = previous }(isa.Active)
	isa.Active = level
	f()
}

var awkward = []float64{0, math.Copysign(0, -1), 1, -1, 0.5, 1e-40, -1e-310, 88.5, -100, 3e38, math.Inf(1), math.Inf(-1), math.NaN()}

// trial holds a kernel's arguments as float64: a column for each slice, one number for a scalar.
type trial struct {
	kernel  reflect.Value
	columns [][]float64
}

func newTrial(rng *rand.Rand, kernel any, n int, hostile bool) trial {
	c := trial{kernel: reflect.ValueOf(kernel)}
	for parameter := range c.kernel.Type().Ins() {
		column := []float64{rng.Float64()}
		if parameter.Kind() == reflect.Slice {
			column = make([]float64, n)
			for i := range column {
				if column[i] = rng.NormFloat64() * math.Exp2(float64(rng.IntN(5)-2)); hostile && rng.IntN(4) == 0 {
					column[i] = awkward[rng.IntN(len(awkward))]
				}
			}
		}
		c.columns = append(c.columns, column)
	}
	return c
}

// arena places slices flush against guard pages, reusing its mappings.
type arena struct {
	side    guard.Side
	singles [][]float32
	doubles [][]float64
}

func newArena(t *testing.T, side guard.Side, length int) arena {
	a := arena{side: side}
	for range 24 {
		a.singles = append(a.singles, guard.Make[float32](t, side, length))
		a.doubles = append(a.doubles, guard.Make[float64](t, side, length))
	}
	return a
}

func place[F Float](room []F, side guard.Side, values []float64) reflect.Value {
	if side == guard.After {
		room = room[len(room)-len(values):]
	}
	for i, v := range values {
		room[i] = F(v)
	}
	return reflect.ValueOf(room[:len(values)])
}

// run calls the kernel on elements [lo, hi), and returns the slices afterwards, and the results.
func (c trial) run(level isa.Level, a arena, lo, hi int) (after [][]float64, results []reflect.Value) {
	var args []reflect.Value
	for i, column := range c.columns {
		switch c.kernel.Type().In(i) {
		case reflect.TypeFor[[]float32]():
			args = append(args, place(a.singles[i], a.side, column[lo:hi]))
		case reflect.TypeFor[[]float64]():
			args = append(args, place(a.doubles[i], a.side, column[lo:hi]))
		default:
			args = append(args, reflect.ValueOf(column[0]))
		}
	}
	atLevel(level, func() { results = c.kernel.Call(args) })
	for _, arg := range args {
		if arg.Kind() == reflect.Slice {
			values := make([]float64, arg.Len())
			for i := range values {
				values[i] = arg.Index(i).Float()
			}
			after = append(after, values)
		}
	}
	return after, results
}

func identical(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

// Whatever the level, the length and the position, each element gets the bits that Go gives it.
func TestEveryKernelMatchesItsPortableForm(t *testing.T) {
	const longest = 150
	lengths := []int{0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 47, 63, 64, 65, 127, 139}
	arenas := []arena{newArena(t, guard.Before, longest), newArena(t, guard.After, longest)}
	for name, kernel := range kernels {
		rng := rand.New(rand.NewPCG(1, 2))
		for _, hostile := range []bool{false, true} {
			c := newTrial(rng, kernel, longest, hostile)
			whole, _ := c.run(isa.Portable, arenas[0], 0, longest)
			for _, n := range lengths {
				lo := rng.IntN(longest - n)
				_, want := c.run(isa.Portable, arenas[0], lo, lo+n)
				for _, level := range isa.Supported() {
					for _, a := range arenas {
						after, got := c.run(level, a, lo, lo+n)
						for i := range after {
							if !slices.EqualFunc(whole[i][lo:lo+n], after[i], identical) {
								require.Failf(t, "elements differ", "%s at %s, slice %d of %v:\n got %v\nwant %v", name, level, i, c.columns, after[i], whole[i][lo:lo+n])
							}
						}
						for i := range got {
							if got[i].Kind() == reflect.Bool {
								require.Equal(t, want[i].Bool(), got[i].Bool(), "%s at %s, length %d", name, level, n)
							} else if w, g := want[i].Float(), got[i].Float(); !hostile && !identical(w, g) { // sums differ in order
								require.InDelta(t, w, g, 1e-4*(1+math.Abs(w)), "%s at %s, length %d", name, level, n)
							}
						}
					}
				}
			}
		}
	}
}

func TestShortSliceIsRefused(t *testing.T) {
	long, short := make([]float32, 9), make([]float32, 8, 9)
	assert.PanicsWithValue(t, "vec: a slice is too short for Add", func() { Add(long, long, short) })
}

func TestReductionsKeepNaNApartAndIgnoreTheMaskedLanes(t *testing.T) {
	for _, level := range isa.Supported() {
		atLevel(level, func() {
			greatest, nan := Max([]float32{-3, float32(math.NaN()), -2})
			assert.Equal(t, -2.0, greatest)
			assert.True(t, nan)
			least, nan := Min([]float64{3, 2, 5})
			assert.Equal(t, 2.0, least)
			assert.False(t, nan)
			assert.Equal(t, 1+0x1p-40, Sum([]float32{1, 0x1p-40}))
		})
	}
}
