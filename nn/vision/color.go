package vision

import (
	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/tensor"
)

// How much each colour adds to brightness, in ITU-R BT.601.
const redShare, greenShare, blueShare = 0.299, 0.587, 0.114

func redGreenBlue(x *tensor.Tensor) (r, g, b *tensor.Tensor) {
	return x.Narrow(channelDim, 0, 1), x.Narrow(channelDim, 1, 1), x.Narrow(channelDim, 2, 1)
}

func luma(x *tensor.Tensor) *tensor.Tensor {
	if x.Dim(channelDim) == 1 {
		return x
	}
	r, g, b := redGreenBlue(x)
	return r.MulScalar(redShare).Add(g.MulScalar(greenShare)).Add(b.MulScalar(blueShare))
}

// A change of colours takes an image with one channel or three, and gives floats from 0 to 1.
type change func(x *tensor.Tensor, amount float64) *tensor.Tensor

var (
	scaleBrightness = compiled(func(x, factor *tensor.Tensor) *tensor.Tensor { return x.Mul(factor).Clamp(0, 1) })
	scaleContrast   = compiled(func(x, factor *tensor.Tensor) *tensor.Tensor {
		return awayFrom(luma(x).MeanKeep(rowDim, columnDim), x, factor)
	})
	scaleSaturation = compiled(func(x, factor *tensor.Tensor) *tensor.Tensor { return awayFrom(luma(x), x, factor) })
	turnHue         = compiled(withHueTurned)
)

// compiled keeps the many steps of a change in the cache. One by one, each would fill a new image.
func compiled(f func(x, amount *tensor.Tensor) *tensor.Tensor) change {
	program := autodiff.Compile(func(in ...*tensor.Tensor) []*tensor.Tensor { return []*tensor.Tensor{f(ToFloat(in[0]), in[1])} })
	return func(x *tensor.Tensor, amount float64) *tensor.Tensor { return program(x, perChannel(x, amount))[0] }
}

func awayFrom(gray, x, factor *tensor.Tensor) *tensor.Tensor {
	return x.Sub(gray).Mul(factor).Add(gray).Clamp(0, 1)
}

// withHueTurned turns colours around the wheel, and keeps each pixel's largest and smallest channel.
func withHueTurned(x, turns *tensor.Tensor) *tensor.Tensor {
	if x.Dim(channelDim) == 1 {
		return x
	}
	r, g, b := redGreenBlue(x)
	high := r.Maximum(g).Maximum(b)
	spread := high.Sub(r.Minimum(g).Minimum(b))
	// A hue counts sixths of a turn from red. Its size, up to 3, is how far green or blue has risen
	// and red has fallen; the larger of green and blue gives its sign.
	divisor := spread.Add(spread.EqScalar(0).Cast(x.DType()))
	difference := g.Sub(b)
	size := g.Maximum(b).Sub(r).Div(divisor).AddScalar(1).Add(high.Sub(r).Sub(difference.Abs()).Div(divisor).ReLU())
	hue := tensor.Where(difference.LtScalar(0), size.Neg(), size)
	// A channel is full within a sixth of its own hue, and empty from two sixths on.
	distance := hue.Add(turns.MulScalar(6)).Sub(perChannel(x, 0, 2, 4))
	distance = distance.Sub(distance.DivScalar(6).Round().MulScalar(6)).Abs()
	return high.Sub(spread.Mul(distance.SubScalar(1).Clamp(0, 1)))
}
