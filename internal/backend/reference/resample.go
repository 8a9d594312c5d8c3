package reference

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func init() { register(resample) }

func resample(k kernel.Resample, a kernel.Args) {
	x := a.In[0]
	for _, along := range k.Along {
		shape := slices.Clone(x.Shape())
		shape[along.Axis] = along.Table.Outputs()
		y := kernel.Scratch(x.Place(), raw.Float64, shape...)
		defer y.Storage().Release()
		in, out := readLanes[float64](x, along.Axis), readLanes[float64](y, along.Axis)
		for i, lane := range out.all() {
			for output := range lane {
				lane[output] = 0
				sources, weights := along.Table.Taps(output)
				for tap, source := range sources {
					if term := weights[tap] * in.at(i)[source]; tap == 0 {
						lane[output] = term // a copy keeps the sign of a zero
					} else {
						lane[output] += term
					}
				}
			}
		}
		out.writeBack()
		x = y
	}
	raw.Write(a.Out[0], raw.Read[float64](x))
}
