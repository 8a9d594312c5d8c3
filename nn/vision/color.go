package vision

import "github.com/adjoint-go/adjoint/tensor"

// These functions take floats from 0 to 1, in one channel or three.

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

func scaleBrightness(x *tensor.Tensor, factor float64) *tensor.Tensor {
	return x.MulScalar(factor).Clamp(0, 1)
}

func scaleContrast(x *tensor.Tensor, factor float64) *tensor.Tensor {
	return awayFrom(luma(x).MeanKeep(rowDim, columnDim), x, factor)
}

func scaleSaturation(x *tensor.Tensor, factor float64) *tensor.Tensor {
	return awayFrom(luma(x), x, factor)
}

func awayFrom(gray, x *tensor.Tensor, factor float64) *tensor.Tensor {
	return x.MulScalar(factor).Add(gray.MulScalar(1-factor)).Clamp(0, 1)
}

// turnHue turns colours around the wheel, and keeps each pixel's largest and smallest channel.
func turnHue(x *tensor.Tensor, turns float64) *tensor.Tensor {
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
	distance := hue.Sub(perChannel(x, -6*turns, 2-6*turns, 4-6*turns))
	distance = distance.Sub(distance.DivScalar(6).Round().MulScalar(6)).Abs()
	return high.Sub(spread.Mul(distance.SubScalar(1).Clamp(0, 1)))
}
