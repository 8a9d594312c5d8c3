package conformance

import (
	"fmt"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
)

func init() {
	interpolate := func(torch string, mode nn.Interpolation, from, to []int, opts ...nn.Option) {
		torch = fmt.Sprintf("F.interpolate(x, %s, mode=%s)", pythonList(to), torch)
		Of(torch, torch, func(x T) T { return nn.Interpolate(x, mode, to, opts...) }, Reals(from...))
	}
	image := []int{1, 2, 2, 5}
	interpolate("'nearest'", nn.InterpolateNearest, image, []int{5, 3})
	interpolate("'nearest-exact'", nn.InterpolateNearestExact, image, []int{5, 3})
	interpolate("'area'", nn.InterpolateArea, image, []int{3, 2})
	interpolate("'linear'", nn.InterpolateLinear, []int{2, 1, 3}, []int{7})
	interpolate("'bilinear'", nn.InterpolateLinear, image, []int{5, 3})
	interpolate("'bilinear'", nn.InterpolateLinear, []int{0, 1, 2, 2}, []int{3, 3})
	interpolate("'bilinear', align_corners=True", nn.InterpolateLinear, image, []int{4, 1}, nn.AlignCorners())
	interpolate("'bilinear', antialias=True", nn.InterpolateLinear, image, []int{3, 2}, nn.Antialias())
	interpolate("'trilinear'", nn.InterpolateLinear, []int{1, 1, 2, 2, 3}, []int{3, 3, 2})
	interpolate("'bicubic'", nn.InterpolateCubic, image, []int{5, 3})
	interpolate("'bicubic', align_corners=True", nn.InterpolateCubic, image, []int{3, 4}, nn.AlignCorners())
	interpolate("'bicubic', antialias=True", nn.InterpolateCubic, image, []int{3, 2}, nn.Antialias())

	for torch, mode := range map[string]tensor.PadMode{"constant": tensor.PadZeros, "reflect": tensor.PadReflect, "circular": tensor.PadCircular} {
		Of("pad_each/"+torch, "F.pad(x, (1, 1, 1, 1), '"+torch+"')", func(x T) T { return x.PadEach(1, mode, 1, -1) }, Reals(1, 2, 5))
	}
}

func pythonList(numbers []int) (text string) {
	for _, n := range numbers {
		text += fmt.Sprint(n, ",")
	}
	return "[" + text + "]"
}
