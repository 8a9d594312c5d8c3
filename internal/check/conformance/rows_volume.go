package conformance

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/nn"
)

func init() {
	conv := func(x ...T) T {
		return nn.Convolve(x[0], x[1], x[2], nn.Stride(2, 1, 1), nn.Padding(1, 0, 1), nn.Dilation(2, 1, 1), nn.Groups(2))
	}
	const torchConv = "F.conv3d(x, y, z, (2, 1, 1), (1, 0, 1), (2, 1, 1), 2)"
	Add("conv3d", torchConv, conv, Reals(1, 4, 3, 2, 1), Reals(2, 2, 2, 1, 2), Reals(2))
	Add("conv3d/no_volumes", torchConv, conv, Reals(0, 2, 3, 2, 1), Reals(2, 1, 2, 1, 2), Reals(2))
	Add("conv_transpose3d", "F.conv_transpose3d(x, y, z, (2, 1, 2), (1, 0, 0), (1, 0, 1), 2)", func(x ...T) T {
		return nn.ConvolveTransposed(x[0], x[1], x[2], nn.Stride(2, 1, 2), nn.Padding(1, 0, 0), nn.OutputPadding(1, 0, 1), nn.Groups(2))
	}, Reals(1, 2, 2, 1, 1), Reals(2, 2, 3, 1, 2), Reals(4))

	type value = *engine.Value
	ones := [2]int{1, 1}
	flat := kernel.Window{Size: [2]int{2, 1}, Stride: ones, Dilation: ones}
	deep := kernel.Window{Size: [2]int{1, 2}, Stride: [2]int{1, 2}, Padding: [2]int{0, 1}, Dilation: ones}
	addPool := func(name string, pool func(images value, w kernel.Window) value) {
		Add(name, "F."+name+"(x, (2, 2, 1), (2, 1, 1), (1, 0, 0))", primitive(func(in []value) value {
			return ops.PoolVolume(in[0], func(x value) value { return pool(x, flat) }, func(x value) value { return pool(x, deep) })
		}), Reals(1, 2, 3, 2, 2))
	}
	addPool("max_pool3d", func(x value, w kernel.Window) value { return ops.MaxPool("MaxPool", x, w, false) })
	addPool("avg_pool3d", func(x value, w kernel.Window) value {
		return ops.AvgPool("AvgPool", x, kernel.AvgPool{Window: w, CountPadding: true}, false)
	})
}
