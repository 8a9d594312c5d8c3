package cpu

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// Group normalisation keeps the layout of its input. Row-major, a group is a run of planes, one for
// each channel. With the channels last, an example is cut into strips as batch normalisation cuts a batch.

func init() {
	registerFloatKernel(groupNorm[float32], groupNorm[float64])
	registerFloatKernel(groupNormGrad[float32], groupNormGrad[float64])
}

// groupPlan is one call, forward or backward. Groups are numbered through the whole batch.
type groupPlan[F vec.Float] struct {
	kernel.GroupNorm
	batch, channels int
	width, pixels   int   // a group's channels, and a channel's elements
	strides         []int // nil for planes

	x, grad, out, weight, bias []F
	statistics                 []float64
	sums, dots                 []float64 // Σ grad and Σ grad·(x − mean), for each channel of each example
}

func planGroups[F vec.Float](k kernel.GroupNorm, x, weight, statistics *raw.Tensor, copies *layoutCopies) *groupPlan[F] {
	p := &groupPlan[F]{GroupNorm: k, batch: x.Shape()[0], channels: x.Shape()[1]}
	p.width, p.pixels = p.channels/k.Groups, x.Size()/p.batch/p.channels
	if p.pixels == 1 || x.Strides()[1] == 1 {
		p.strides = raw.ChannelsInnermost(x.Shape())
	}
	p.x, p.weight, p.statistics = raw.Data[F](copies.input(x, p.strides)), raw.Data[F](weight), raw.Data[float64](statistics)
	return p
}

// each spreads the groups over the threads if they are planes, and otherwise the examples.
func (p *groupPlan[F]) each(ofGroup func(group int), ofExample func(example int, strips *channelPlan)) {
	count, size, do := p.batch*p.Groups, p.width*p.pixels, ofGroup
	if p.strides != nil {
		strips := planStrips(p.channels, p.channels*p.pixels)
		count, size, do = p.batch, strips.size, func(example int) { ofExample(example, &strips) }
	}
	parallel.For(count, rowNormGrain/size, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			do(i)
		}
	})
}

func (p *groupPlan[F]) record(group int, mean, variance float64) {
	p.statistics[2*group], p.statistics[2*group+1] = mean, 1/math.Sqrt(variance+p.Epsilon)
}

func (p *groupPlan[F]) recorded(group int) (mean, inverse float64) {
	return p.statistics[2*group], p.statistics[2*group+1]
}

func (p *groupPlan[F]) firstChannel(group int) int { return group % p.Groups * p.width }

func groupNorm[F vec.Float](k kernel.GroupNorm, a kernel.Args) {
	var copies layoutCopies
	defer copies.finish()
	p := planGroups[F](k, a.In[0], a.In[1], a.Out[1], &copies)
	p.bias, p.out = raw.Data[F](a.In[2]), raw.Data[F](copies.output(a.Out[0], p.strides))
	p.each(p.normalisePlanes, p.normaliseStrips)
}

func (p *groupPlan[F]) normalisePlanes(group int) {
	size := p.width * p.pixels
	x, y := p.x[group*size:][:size], p.out[group*size:]
	mean := vec.Sum(x) / float64(size)
	p.record(group, mean, vec.RowSpread(x, mean)/float64(size))
	_, inverse := p.recorded(group)
	for i, c := 0, p.firstChannel(group); i < size; i, c = i+p.pixels, c+1 {
		scale := inverse * float64(p.weight[c])
		vec.RescalePlane(y[i:][:p.pixels], x[i:], mean, scale, shiftAbout[F](mean, scale, float64(p.bias[c])))
	}
}

func (p *groupPlan[F]) normaliseStrips(example int, s *channelPlan) {
	x, y := p.x[example*s.size:], p.out[example*s.size:]
	moments, strips := findMoments(s, x), newChannelVectors[F](3, s.strip)
	defer moments.release()
	defer strips.release()
	centre, scale, shift := strips.of[0], strips.of[1], strips.of[2]
	for group := example * p.Groups; group < (example+1)*p.Groups; group++ {
		first := p.firstChannel(group)
		means, variances := moments.of[0][first:][:p.width], moments.of[1][first:][:p.width]
		mean := vec.Sum(means) / float64(p.width)
		p.record(group, mean, (vec.Sum(variances)+vec.RowSpread(means, mean))/float64(p.width))
		_, inverse := p.recorded(group)
		for c := first; c < first+p.width; c++ {
			factor := inverse * float64(p.weight[c])
			centre[c], scale[c], shift[c] = F(mean), F(factor), F(shiftAbout[F](mean, factor, float64(p.bias[c])))
		}
	}
	repeatChannels(p.channels, centre, scale, shift)
	parallel.Tasks(s.blocks(), func(block int) {
		for lo, hi := range s.strips(block) {
			vec.Rescale(y[lo:hi], x[lo:], centre, scale, shift, math.Inf(-1))
		}
	})
}

func groupNormGrad[F vec.Float](k kernel.GroupNormGrad, a kernel.Args) {
	var copies layoutCopies
	defer copies.finish()
	p := planGroups[F](kernel.GroupNorm(k), a.In[1], a.In[2], a.In[3], &copies)
	p.grad, p.out = raw.Data[F](copies.input(a.In[0], p.strides)), raw.Data[F](copies.output(a.Out[0], p.strides))
	totals := newChannelVectors[float64](2, p.batch*p.channels)
	defer totals.release()
	p.sums, p.dots = totals.of[0], totals.of[1]
	p.each(p.slopeOfPlanes, p.slopeOfStrips)

	for group := range p.batch * p.Groups {
		_, inverse := p.recorded(group)
		dots := p.dots[group*p.width:][:p.width]
		if !(inverse > 0) && p.clearIfUnused(group) {
			clear(dots)
			continue
		}
		for i := range dots {
			dots[i] *= inverse
		}
	}
	for i, total := range [...][]float64{p.dots, p.sums} {
		for at := p.channels; at < len(total); at += p.channels {
			vec.AddRow(total[:p.channels], total[at:])
		}
		writeChannelVector(a.Out[1+i], total[:p.channels])
	}
}

// fit returns the straight line in x − mean that the gradient in x loses to the group's own moments.
func (p *groupPlan[F]) fit(group int) (tilt, offset float64) {
	for i, weight := range p.weight[p.firstChannel(group):][:p.width] {
		tilt += float64(weight) * p.dots[group*p.width+i]
		offset += float64(weight) * p.sums[group*p.width+i]
	}
	mean, inverse := p.recorded(group)
	share := inverse / float64(p.width*p.pixels)
	tilt = tilt * inverse * inverse * share
	return tilt, shiftAbout[F](mean, tilt, offset*share)
}

func (p *groupPlan[F]) slopeOfPlanes(group int) {
	mean, inverse := p.recorded(group)
	for plane := group * p.width; plane < (group+1)*p.width; plane++ {
		p.sums[plane], p.dots[plane] = vec.SumGapProducts(p.grad[plane*p.pixels:][:p.pixels], p.x[plane*p.pixels:], mean)
	}
	tilt, offset := p.fit(group)
	for i, weight := range p.weight[p.firstChannel(group):][:p.width] {
		at := (group*p.width + i) * p.pixels
		vec.PlaneSlope(p.out[at:][:p.pixels], p.grad[at:], p.x[at:], mean, tilt, offset, inverse*float64(weight))
	}
}

func (p *groupPlan[F]) slopeOfStrips(example int, s *channelPlan) {
	x, grad, dx := p.x[example*s.size:], p.grad[example*s.size:], p.out[example*s.size:]
	means, strips := pool.Slice[float64](p.channels), newChannelVectors[F](4, s.strip)
	defer pool.Release(means)
	defer strips.release()
	for g := range p.Groups {
		mean, _ := p.recorded(example*p.Groups + g)
		for c := g * p.width; c < (g+1)*p.width; c++ {
			means[c] = mean
		}
	}
	totals := sumGapProducts(s, grad, x, means)
	copy(p.sums[example*p.channels:], totals.of[0][:p.channels])
	copy(p.dots[example*p.channels:], totals.of[1][:p.channels])
	totals.release()

	centre, tilt, offset, scale := strips.of[0], strips.of[1], strips.of[2], strips.of[3]
	for g := range p.Groups {
		mean, inverse := p.recorded(example*p.Groups + g)
		slope, height := p.fit(example*p.Groups + g)
		for c := g * p.width; c < (g+1)*p.width; c++ {
			centre[c], tilt[c], offset[c], scale[c] = F(mean), F(slope), F(height), F(inverse*float64(p.weight[c]))
		}
	}
	repeatChannels(p.channels, strips.of[:]...)
	parallel.Tasks(s.blocks(), func(block int) {
		for lo, hi := range s.strips(block) {
			vec.StripSlope(dx[lo:hi], grad[lo:], x[lo:], centre, tilt, offset, scale)
		}
	})
}

// clearIfUnused gives a group a zero gradient if its cotangent is zero throughout, and reports whether it is.
func (p *groupPlan[F]) clearIfUnused(group int) bool {
	// In either layout the group is a run of its width for each pixel.
	start, step := group*p.width*p.pixels, p.width
	if p.strides != nil {
		start, step = group/p.Groups*p.channels*p.pixels+p.firstChannel(group), p.channels
	}
	for pixel := range p.pixels {
		if !allZero(p.grad[start+pixel*step:][:p.width]) {
			return false
		}
	}
	for pixel := range p.pixels {
		clear(p.out[start+pixel*step:][:p.width])
	}
	return true
}
