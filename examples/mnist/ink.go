package main

import (
	"image"
	"slices"

	"github.com/adjoint-go/adjoint/tensor"
)

// This file finds the digit in a photo or a scan, which may have shading, specks and a border.

const faintestInk = 72 // of 255

// inkOf returns how far each pixel stands out from the paper around it, from 0 to 255.
func inkOf(pixels *tensor.Tensor) *tensor.Tensor {
	light := hasLightInk(pixels)
	if !light {
		pixels = pixels.Neg()
	}
	// Spreading the paper wipes the strokes out, and shrinking it again restores the shadows.
	radius := max(pixels.Dim(0), pixels.Dim(1))/6 + 1
	paper := spread(spread(pixels.Neg(), radius).Neg(), radius)
	ink := pixels.Sub(paper)
	if !light { // A shadow dims the paper and its contrast with the ink alike.
		brightness := paper.Neg()
		ink = ink.Mul(brightness.Max().Div(brightness.Clamp(1+brightness.Max().Item()/2, 256)))
	}
	return brightened(ink)
}

// hasLightInk looks at patches around the middle. Most of a patch is paper, so the pixels that are
// far from its median are ink.
func hasLightInk(pixels *tensor.Tensor) bool {
	height, width, skew := pixels.Dim(0), pixels.Dim(1), 0.0
	for i := range 9 {
		top, left := (i/3+1)*height/10, (i%3+1)*width/10
		patch := pixels.Narrow(0, top, max(6*height/10, 1)).Narrow(1, left, max(6*width/10, 1))
		skew += patch.SubScalar(median(patch)).PowScalar(3).Sum().Item()
	}
	return skew > 0
}

// spread gives each pixel the largest value within a radius.
func spread(pixels *tensor.Tensor, radius int) *tensor.Tensor {
	for dim := range 2 {
		source, positions := pixels, make([]int, pixels.Dim(dim))
		for shift := -radius; shift <= radius; shift++ {
			for i := range positions {
				positions[i] = min(max(i+shift, 0), len(positions)-1)
			}
			pixels = pixels.Maximum(source.IndexSelect(dim, tensor.FromSlice(positions)))
		}
	}
	return pixels
}

func median(pixels *tensor.Tensor) float64 {
	values := tensor.Values[float64](pixels)
	slices.Sort(values)
	return values[len(values)/2]
}

func brightened(ink *tensor.Tensor) *tensor.Tensor {
	return ink.MulScalar(255 / max(ink.Max().Item(), 1))
}

// mark is a connected patch of ink.
type mark struct {
	points  []image.Point
	box     image.Rectangle
	outline int // in sides of pixels
}

func (m mark) extent() int { return max(m.box.Dx(), m.box.Dy()) }

func marksOf(ink *image.Gray) (marks []mark) {
	isInk := func(p image.Point) bool { return ink.GrayAt(p.X, p.Y).Y > faintestInk }
	seen := map[image.Point]bool{}
	for i := range ink.Pix {
		start := image.Pt(i%ink.Stride, i/ink.Stride)
		if seen[start] || !isInk(start) {
			continue
		}
		m := mark{points: []image.Point{start}}
		seen[start] = true
		for next := 0; next < len(m.points); next++ {
			p := m.points[next]
			m.box = m.box.Union(image.Rect(p.X, p.Y, p.X+1, p.Y+1))
			for k := range 9 {
				switch q := p.Add(image.Pt(k%3-1, k/3-1)); {
				case !isInk(q):
					m.outline += k % 2 // The odd neighbours share a side.
				case !seen[q]:
					seen[q], m.points = true, append(m.points, q)
				}
			}
		}
		marks = append(marks, m)
	}
	return marks
}

// isBorder recognises a frame around another mark, or a long one that keeps out of the picture's middle.
func (m mark) isBorder(all []mark, picture image.Rectangle) bool {
	inside := m.box.Inset(m.extent() / 20)
	if slices.ContainsFunc(all, func(o mark) bool { return o.box != m.box && o.box.In(inside) && 4*o.extent() > m.extent() }) {
		return true
	}
	middle := image.Rectangle{Min: picture.Max.Div(4), Max: picture.Max.Sub(picture.Max.Div(4))}
	long := 10*m.box.Dx() > 8*picture.Dx() || 10*m.box.Dy() > 8*picture.Dy()
	return long && !slices.ContainsFunc(m.points, func(p image.Point) bool { return p.In(middle) })
}

// digitIn keeps the largest mark and the pieces of it, and makes a fine pen's strokes as bold as MNIST's.
func digitIn(ink *tensor.Tensor) *tensor.Tensor {
	picture := pictureOf(ink)
	all := marksOf(picture)
	marks := slices.DeleteFunc(slices.Clone(all), func(m mark) bool { return m.isBorder(all, picture.Rect) })
	if !slices.ContainsFunc(marks, func(m mark) bool { return 8*m.extent() > min(ink.Dim(0), ink.Dim(1)) }) {
		marks = all // Only specks are left, so the digit itself looked like a border.
	}
	if len(marks) == 0 {
		return ink
	}
	largest := slices.MaxFunc(marks, func(a, b mark) int { return a.outline - b.outline })
	kept, near := image.NewGray(picture.Rect), largest.box.Inset(-largest.extent()/4)
	for _, m := range marks {
		if m.box.Overlaps(near) && 5*m.extent() >= largest.extent() {
			for _, p := range m.points {
				kept.Pix[kept.PixOffset(p.X, p.Y)] = 1
			}
		}
	}
	stroke := 2 * len(largest.points) / largest.outline
	return spread(brightened(ink.Mul(spread(pixelsOf(kept), 1))), max(largest.extent()/9-stroke, 0)/2)
}
