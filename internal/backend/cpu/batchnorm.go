package cpu

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

func init() {
	registerFloatKernel(channelMoments[float32], channelMoments[float64])
	registerFloatKernel(batchNorm[float32], batchNorm[float64])
	registerFloatKernel(batchNormGrad[float32], batchNormGrad[float64])
}

// channelPlan cuts a tensor whose channels are last into blocks, one for each task, and those into
// strips of whole pixels. What is known of the channels is repeated along a strip, so that few
// channels fill vectors as well as many do.
type channelPlan struct {
	channels, size int
	strip, block   int // in elements
	strides        []int
}

func planChannels(x *raw.Tensor) channelPlan {
	p := planStrips(x.Shape()[1], x.Size())
	p.strides = raw.ChannelsInnermost(x.Shape())
	return p
}

func planStrips(channels, size int) channelPlan {
	const leastStrip, leastStrips = 384, 16
	p := channelPlan{channels: channels, size: size}
	p.strip = min(max(leastStrip/p.channels, 1)*p.channels, p.size)
	p.block = max(memoryGrain/p.strip, leastStrips) * p.strip
	return p
}

func (p *channelPlan) pixels() float64 { return float64(p.size / p.channels) }

func (p *channelPlan) blocks() int { return (p.size + p.block - 1) / p.block }

func (p *channelPlan) blockPixels(block int) float64 {
	return float64(min(p.block, p.size-block*p.block) / p.channels)
}

// strips yields the bounds of a block's strips.
func (p *channelPlan) strips(block int) func(yield func(lo, hi int) bool) {
	return func(yield func(lo, hi int) bool) {
		for lo, end := block*p.block, min((block+1)*p.block, p.size); lo < end && yield(lo, min(lo+p.strip, end)); {
			lo += p.strip
		}
	}
}

// gatherChannels adds up each channel's entries in a strip, and clears the strip.
func gatherChannels(totals, strip []float64) {
	copy(totals, strip)
	for at := len(totals); at < len(strip); at += len(totals) {
		vec.AddRow(totals, strip[at:])
	}
	clear(strip)
}

// repeatChannels fills each strip with copies of its first pixel.
func repeatChannels[F vec.Float](channels int, strips ...[]F) {
	for _, strip := range strips {
		for n := channels; n < len(strip); n *= 2 {
			copy(strip[n:], strip[:n])
		}
	}
}

// channelVectors holds up to four vectors side by side.
type channelVectors[F vec.Float] struct {
	room []F
	of   [4][]F
}

func newChannelVectors[F vec.Float](count, length int) channelVectors[F] {
	v := channelVectors[F]{room: pool.Slice[F](count * length)}
	for i := range count {
		v.of[i] = v.room[i*length:][:length]
	}
	return v
}

func (v channelVectors[F]) release() { pool.Release(v.room) }

// readChannelVectors widens the mean, the variance and what follows them, and replaces the variance
// with the reciprocal of the deviation.
func readChannelVectors(epsilon float64, in ...*raw.Tensor) channelVectors[float64] {
	v := newChannelVectors[float64](len(in), in[0].Size())
	for i, t := range in {
		switch t.DType() {
		case raw.Float32:
			copyChannels(v.of[i], 1, raw.Data[float32](t), t.Strides()[0], t.Size())
		case raw.Float64:
			copyChannels(v.of[i], 1, raw.Data[float64](t), t.Strides()[0], t.Size())
		default:
			panic(notSingleOrDouble(t))
		}
	}
	for c, variance := range v.of[1] {
		v.of[1][c] = 1 / math.Sqrt(variance+epsilon)
	}
	return v
}

func writeChannelVector(t *raw.Tensor, values []float64) {
	switch t.DType() {
	case raw.Float32:
		copyChannels(raw.Data[float32](t), t.Strides()[0], values, 1, len(values))
	case raw.Float64:
		copyChannels(raw.Data[float64](t), t.Strides()[0], values, 1, len(values))
	default:
		panic(notSingleOrDouble(t))
	}
}

func copyChannels[To, From vec.Float](dst []To, dstStride int, src []From, srcStride, n int) {
	for c := range n {
		dst[c*dstStride] = To(src[c*srcStride])
	}
}

func channelMoments[F vec.Float](_ kernel.ChannelMoments, a kernel.Args) {
	var copies layoutCopies
	defer copies.finish()
	p := planChannels(a.In[0])
	moments := findMoments(&p, raw.Data[F](copies.input(a.In[0], p.strides)))
	defer moments.release()
	writeChannelVector(a.Out[0], moments.of[0][:p.channels])
	writeChannelVector(a.Out[1], moments.of[1][:p.channels])
}

// findMoments returns two vectors that begin with each channel's mean and biased variance. It makes two
// passes over each block while it is in cache, and then joins the blocks' moments as Chan, Golub and
// LeVeque (1983) do, so that no large mean cancels.
func findMoments[F vec.Float](p *channelPlan, x []F) channelVectors[float64] {
	parts := newChannelVectors[float64](2, p.blocks()*p.channels)
	parallel.Tasks(p.blocks(), func(block int) {
		work := newChannelVectors[float64](2, p.strip)
		defer work.release()
		sums, centre := work.of[0], work.of[1]
		mean, squares := parts.of[0][block*p.channels:][:p.channels], parts.of[1][block*p.channels:][:p.channels]
		clear(sums)
		for lo, hi := range p.strips(block) {
			vec.AddRow(sums[:hi-lo], x[lo:])
		}
		gatherChannels(mean, sums)
		for c := range mean {
			mean[c] /= p.blockPixels(block)
		}
		repeatChannels(copy(centre, mean), centre)
		for lo, hi := range p.strips(block) {
			vec.AddSquaredGaps(sums[:hi-lo], x[lo:], centre)
		}
		gatherChannels(squares, sums)
	})
	mean, variance, seen := parts.of[0][:p.channels], parts.of[1][:p.channels], p.blockPixels(0)
	for block := 1; block < p.blocks(); block++ {
		share := p.blockPixels(block) / (seen + p.blockPixels(block))
		for c := range mean {
			gap := parts.of[0][block*p.channels+c] - mean[c]
			mean[c] += gap * share
			variance[c] += parts.of[1][block*p.channels+c] + gap*gap*seen*share
		}
		seen += p.blockPixels(block)
	}
	for c := range variance {
		variance[c] /= seen
	}
	return parts
}

// shiftAbout corrects the shift of (x − mean)·factor + shift for the rounding of the mean to F.
func shiftAbout[F vec.Float](mean, factor, shift float64) float64 {
	if lost := mean - float64(F(mean)); math.Abs(lost) > 0 {
		return shift - lost*factor
	}
	return shift
}

func batchNorm[F vec.Float](k kernel.BatchNorm, a kernel.Args) {
	var copies layoutCopies
	defer copies.finish()
	p := planChannels(a.In[0])
	given, strips := readChannelVectors(k.Epsilon, a.In[1:5]...), newChannelVectors[F](3, p.strip)
	defer given.release()
	defer strips.release()
	centre, scale, shift := strips.of[0], strips.of[1], strips.of[2]
	for c, mean := range given.of[0] {
		factor := given.of[1][c] * given.of[2][c]
		centre[c], scale[c], shift[c] = F(mean), F(factor), F(shiftAbout[F](mean, factor, given.of[3][c]))
	}
	repeatChannels(p.channels, centre, scale, shift)

	x, y := raw.Data[F](copies.input(a.In[0], p.strides)), raw.Data[F](copies.output(a.Out[0], p.strides))
	var addend []F
	if a.In[5] != nil {
		addend = raw.Data[F](copies.input(a.In[5], p.strides))
	}
	floor := math.Inf(-1)
	if k.ReLU {
		floor = 0
	}
	parallel.Tasks(p.blocks(), func(block int) {
		for lo, hi := range p.strips(block) {
			if addend == nil {
				vec.Rescale(y[lo:hi], x[lo:], centre, scale, shift, floor)
			} else {
				vec.RescaleAdd(y[lo:hi], x[lo:], centre, scale, shift, addend[lo:], floor)
			}
		}
	})
}

func batchNormGrad[F vec.Float](k kernel.BatchNormGrad, a kernel.Args) {
	var copies layoutCopies
	defer copies.finish()
	p := planChannels(a.In[0])
	x, grad := raw.Data[F](copies.input(a.In[0], p.strides)), raw.Data[F](copies.input(a.In[4], p.strides))
	given := readChannelVectors(k.Epsilon, a.In[1:4]...)
	defer given.release()
	mean, inverse, weight := given.of[0], given.of[1], given.of[2]
	totals := sumGapProducts(&p, grad, x, mean)
	defer totals.release()
	byBias, byWeight := totals.of[0][:p.channels], totals.of[1][:p.channels]
	vec.Mul(byWeight, byWeight, inverse)
	writeChannelVector(a.Out[0], byWeight)
	writeChannelVector(a.Out[1], byBias)
	if a.Out[2] == nil {
		return
	}

	// The gradient in x is what remains of the cotangent after a straight line in x is fitted to it.
	strips := newChannelVectors[F](4, p.strip)
	defer strips.release()
	centre, tilt, offset, scale := strips.of[0], strips.of[1], strips.of[2], strips.of[3]
	for c := range mean {
		slope := byWeight[c] * inverse[c] / p.pixels()
		centre[c], tilt[c], scale[c] = F(mean[c]), F(slope), F(inverse[c]*weight[c])
		offset[c] = F(byBias[c]/p.pixels() - (mean[c]-float64(centre[c]))*slope)
	}
	repeatChannels(p.channels, strips.of[:]...)
	dx := raw.Data[F](copies.output(a.Out[2], p.strides))
	parallel.Tasks(p.blocks(), func(block int) {
		for lo, hi := range p.strips(block) {
			vec.RescaleSlope(dx[lo:hi], grad[lo:], x[lo:], centre, tilt, offset, scale)
		}
	})
}

// sumGapProducts returns two vectors that begin with each channel's Σ grad and Σ grad·(x - mean).
func sumGapProducts[F vec.Float](p *channelPlan, grad, x []F, mean []float64) channelVectors[float64] {
	centre := pool.Slice[float64](p.strip)
	defer pool.Release(centre)
	repeatChannels(copy(centre, mean), centre)
	parts := newChannelVectors[float64](2, p.blocks()*p.channels)
	parallel.Tasks(p.blocks(), func(block int) {
		work := newChannelVectors[float64](2, p.strip)
		defer work.release()
		clear(work.room)
		for lo, hi := range p.strips(block) {
			vec.AddGapProducts(work.of[0][:hi-lo], work.of[1], grad[lo:], x[lo:], centre)
		}
		for i := range 2 {
			gatherChannels(parts.of[i][block*p.channels:][:p.channels], work.of[i])
		}
	})
	for _, part := range parts.of[:2] {
		for at := p.channels; at < len(part); at += p.channels {
			vec.AddRow(part[:p.channels], part[at:])
		}
	}
	return parts
}
