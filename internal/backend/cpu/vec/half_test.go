package vec

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/isa"
	"github.com/adjoint-go/adjoint/internal/check/guard"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

type halfCast struct {
	dtype  raw.DType
	widen  func([]float32, []uint16)
	narrow func([]uint16, []float32)
}

var halfCasts = []halfCast{{raw.Float16, FromFloat16, ToFloat16}, {raw.BFloat16, FromBFloat16, ToBFloat16}}

func sameSingle(a, b float32) bool {
	return math.Float32bits(a) == math.Float32bits(b) || a != a && b != b
}

// check narrows singles and widens them again at every level, flush against guard pages.
func (cast halfCast) check(t *testing.T, singles []float32, side guard.Side) {
	x, bits, back := guard.Make[float32](t, side, len(singles)), guard.Make[uint16](t, side, len(singles)), guard.Make[float32](t, side, len(singles))
	copy(x, singles)
	for _, level := range isa.Supported() {
		clear(bits)
		clear(back)
		atLevel(level, func() {
			cast.narrow(bits, x)
			cast.widen(back, bits)
		})
		for i, v := range singles {
			want := raw.HalfToFloat(cast.dtype, raw.FloatToHalf(cast.dtype, float64(v)))
			if stored := raw.HalfToFloat(cast.dtype, bits[i]); !sameSingle(stored, want) || !sameSingle(back[i], want) {
				t.Fatalf("%s at %s: %g, element %d of %d, was stored as %g and read as %g; want %g", cast.dtype, level, v, i, len(x), stored, back[i], want)
			}
		}
	}
}

func TestHalfCastsRoundAtEveryNumberAndEveryTie(t *testing.T) {
	for _, cast := range halfCasts {
		singles := []float32{math.MaxFloat32, math.SmallestNonzeroFloat32, 65519.996, 65520, math.Float32frombits(0x7f800001), math.Float32frombits(0xffffffff)}
		for bits := range 1 << 16 {
			v, next := raw.HalfToFloat(cast.dtype, uint16(bits)), raw.HalfToFloat(cast.dtype, uint16(bits+1))
			tie := float32((float64(v) + float64(next)) / 2)
			singles = append(singles, v, tie, math.Nextafter32(tie, v), math.Nextafter32(tie, next))
		}
		cast.check(t, singles, guard.Sides[0])
	}
}

func TestHalfCastsOfEveryLength(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, cast := range halfCasts {
		var singles []float32
		for range 70 {
			singles = append(singles, math.Float32frombits(r.Uint32()), float32(r.NormFloat64()))
		}
		for n := 1; n <= 100; n++ {
			for _, side := range guard.Sides {
				cast.check(t, singles[:n], side)
			}
		}
		assert.Panics(t, func() { cast.widen(make([]float32, 40), make([]uint16, 39)) })
	}
}
