package cpu

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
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
	if k.Distribution == kernel.Normal {
		grain = scalarGrain // even, so that no pair is split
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
