package vision

import (
	"image"
	"math"

	"github.com/adjoint-go/adjoint/tensor"
)

// levels turns brightness and two colour differences into red, green and blue, as in ITU-R BT.601.
// For each byte it holds what that adds to the three colours, side by side in one word.
type levels struct {
	y, cb, cr [256]int64
	clamped   [1 << wholeBits]uint8
}

// A colour's part of the word is a fixed-point number. It includes an offset, so that no sum is negative.
const wholeBits, fractionBits, colourBits, offset = 10, 11, 21, 384

var (
	fullLevels  = newLevels(0, 255, 255)  // JPEG's
	videoLevels = newLevels(16, 219, 224) // WebP's, which Go's own conversion would leave pale
)

func newLevels(black, brightnessRange, colourRange float64) (l levels) {
	word := func(red, green, blue float64) (w int64) {
		for i, v := range []float64{red, green, blue} {
			w += int64(math.Round(v*(1<<fractionBits))) << (i * colourBits)
		}
		return w
	}
	for i := range 256 {
		y := (float64(i)-black)*255/brightnessRange + offset + 0.5 // The half rounds the sum.
		difference := float64(i-128) * 255 / colourRange
		red, blue := 2*(1-redShare)*difference, 2*(1-blueShare)*difference
		l.y[i], l.cb[i], l.cr[i] = word(y, y, y), word(0, -blue*blueShare/greenShare, blue), word(red, -red*redShare/greenShare, 0)
	}
	for sum := range l.clamped {
		l.clamped[sum] = uint8(min(max(sum-offset, 0), 255))
	}
	return l
}

func (l *levels) planes(p *image.YCbCr) *tensor.Tensor {
	x, planes := newPlanes(3, p.Rect)
	height, width := p.Rect.Dy(), p.Rect.Dx()
	colours := newChroma(p)
	for y := range height {
		row := func(plane int) []uint8 { return planes[(plane*height+y)*width:][:width] }
		l.convertRow(row(0), row(1), row(2), p.Y[y*p.YStride:][:width], colours.row(p.Rect.Min.Y+y))
	}
	return x
}

func (l *levels) convertRow(red, green, blue, brightness []uint8, colours []uint32) {
	red, green, blue, colours = red[:len(brightness)], green[:len(brightness)], blue[:len(brightness)], colours[:len(brightness)]
	for i, v := range brightness {
		const whole = 1<<wholeBits - 1
		colour := colours[i]
		sums := (l.y[v] + l.cb[uint8(colour)] + l.cr[uint8(colour>>16)]) >> fractionBits
		red[i] = l.clamped[sums&whole]
		green[i] = l.clamped[sums>>colourBits&whole]
		blue[i] = l.clamped[sums>>(2*colourBits)&whole]
	}
}

// chroma gives each pixel its Cb and Cr, in the low bytes of the two halves of a word. Most files
// keep them at half the resolution. Go's image package repeats those samples, which leaves steps at
// coloured edges; this interpolates, as libjpeg does, and with it every viewer and torchvision.
type chroma struct {
	*image.YCbCr
	step           image.Point // pixels to a sample
	samples, whole []uint32    // of the current row
}

var chromaSteps = map[image.YCbCrSubsampleRatio]image.Point{
	image.YCbCrSubsampleRatio444: {1, 1}, image.YCbCrSubsampleRatio422: {2, 1}, image.YCbCrSubsampleRatio420: {2, 2},
	image.YCbCrSubsampleRatio440: {1, 2}, image.YCbCrSubsampleRatio411: {4, 1}, image.YCbCrSubsampleRatio410: {4, 2},
}

func newChroma(p *image.YCbCr) chroma {
	step := chromaSteps[p.SubsampleRatio]
	count := (p.Rect.Max.X-1)/step.X - p.Rect.Min.X/step.X + 1
	return chroma{p, step, make([]uint32, count), make([]uint32, count*step.X)}
}

func (c chroma) row(y int) []uint32 {
	const bothHalves = 0x00010001
	other := y // a row of the second nearest samples
	if c.step.Y == 2 && c.step.X <= 2 {
		other = min(max(y+2*(y&1)-1, c.Rect.Min.Y), c.Rect.Max.Y-1)
	}
	near, far, samples := c.COffset(c.Rect.Min.X, y), c.COffset(c.Rect.Min.X, other), c.samples
	nearCb, nearCr, farCb, farCr := c.Cb[near:][:len(samples)], c.Cr[near:][:len(samples)], c.Cb[far:][:len(samples)], c.Cr[far:][:len(samples)]
	for i := range samples { // four times their values
		samples[i] = 3*(uint32(nearCb[i])|uint32(nearCr[i])<<16) + (uint32(farCb[i]) | uint32(farCr[i])<<16)
	}
	whole := c.whole
	switch c.step.X {
	case 1:
		for i, sample := range samples {
			whole[i] = (sample + 2*bothHalves) >> 2
		}
	case 2:
		previous := samples[0]
		whole[0] = (previous + 2*bothHalves) >> 2
		for i, sample := range samples[1:] {
			pair := whole[2*i+1 : 2*i+3]
			pair[0], pair[1] = (3*previous+sample+7*bothHalves)>>4, (previous+3*sample+8*bothHalves)>>4
			previous = sample
		}
		whole[2*len(samples)-1] = (4*previous + 7*bothHalves) >> 4
	default:
		for i := range whole {
			whole[i] = samples[min(i/c.step.X, len(samples)-1)] >> 2
		}
	}
	return whole[c.Rect.Min.X%c.step.X:]
}
