package cpu

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/random"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func init() {
	kernel.Register(Backend, func(k kernel.Random, a kernel.Args) bool {
		draw := draws[a.Out[0].DType()]
		if draw != nil {
			draw(k, a.Out[0])
		}
		return draw != nil
	})
}

var draws = [...]func(kernel.Random, *raw.Tensor){
	raw.Bool: drawAll[uint8], raw.Uint8: drawAll[uint8], raw.Int8: drawAll[int8], raw.Int16: drawAll[int16],
	raw.Int32: drawAll[int32], raw.Int64: drawAll[int64], raw.Float32: drawAll[float32], raw.Float64: drawAll[float64],
}

func drawAll[E element](k kernel.Random, out *raw.Tensor) {
	grain := vectorGrain
	if k.Distribution == kernel.Normal && out.DType() != raw.Float32 {
		grain = scalarGrain // both are even, so that no pair is split
	}
	spread(drawing[E]{k, raw.Data[E](out), out.DType()}, out.Size(), grain)
}

type drawing[E element] struct {
	kernel.Random
	out   []E
	dtype raw.DType
}

func (d drawing[E]) run(lo, hi int) {
	out, key, first := d.out[lo:hi], d.Key, uint64(lo)
	switch d.Distribution {
	case kernel.Uniform:
		precision := kernel.Precision(d.dtype)
		unit := math.Ldexp(1, -precision)
		for i := range out {
			out[i] = E(float64(int64(key.Word(first+uint64(i))>>((64-precision)&63))) * unit)
		}
	case kernel.Normal:
		if d.dtype == raw.Float32 {
			done := drawNormalPairs(view[float32](bytesOf(out)), key, first)
			out, first = out[done:], first+uint64(done)
		}
		for i := 0; i < len(out); i += 2 {
			even, odd := key.NormalPair((first + uint64(i)) / 2)
			if out[i] = E(even); i+1 < len(out) {
				out[i+1] = E(odd)
			}
		}
	case kernel.Integer:
		for i := range out {
			v := d.Low + int64(key.Below(first+uint64(i), uint64(d.High-d.Low)))
			if d.dtype == raw.Bool {
				v = int64(indexOf(v != 0))
			}
			out[i] = E(v)
		}
	case kernel.Dropout:
		// The sign of a difference picks the value: a branch would be mispredicted.
		threshold := uint64(math.Ceil(math.Ldexp(d.Rate, 53)))
		values := [2]E{E(1 / (1 - d.Rate)), 0}
		for i := range out {
			out[i] = values[(key.Word(first+uint64(i))>>11-threshold)>>63]
		}
	}
}

// drawNormalPairs gives the very numbers that Key.NormalPair rounds to, for an even first draw.
// It returns how many it wrote, which leaves out an odd last one.
func drawNormalPairs(out []float32, key random.Key, first uint64) int {
	const tile = 256
	words, draws := pool.Slice[float64](2*tile), pool.Slice[float32](2*tile)
	for rest := out; len(rest) > 1; {
		n := min(tile, len(rest)/2)
		u, v, even, odd := words[:n], words[tile:][:n], draws[:n], draws[tile:][:n]
		key.UnfinishedPairs(view[uint64](bytesOf(u)), view[uint64](bytesOf(v)), first)
		vec.BoxMuller(even, odd, u, v)
		if vec.AnyNonFinite(even) || vec.AnyNonFinite(odd) {
			for i := range even {
				if isNaN(even[i] + odd[i]) {
					a, b := key.NormalPair(first/2 + uint64(i))
					even[i], odd[i] = float32(a), float32(b)
				}
			}
		}
		interleave(rest, even, odd)
		rest, first = rest[2*n:], first+2*uint64(n)
	}
	pool.Release(words)
	pool.Release(draws)
	return len(out) &^ 1
}

// interleave stands alone so that its variables stay in registers.
//
//go:noinline
func interleave(dst, even, odd []float32) {
	odd = odd[:len(even)]
	for i, v := range even {
		dst[2*i], dst[2*i+1] = v, odd[i]
	}
}
