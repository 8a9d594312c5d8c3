package conv

import (
	"github.com/adjoint-go/adjoint/internal/backend/cpu/gemm"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
)

// Packing is the form in which Forward reads some filters. A caller whose filters seldom change can
// make it once. Equal packings of the same filters are equal, whatever the image.
type Packing struct {
	Len int // in elements, or 0 if the filters are best read as they are
	// Transformed says that it is for Winograd's method, which needs the filters too for numbers that are not finite.
	Transformed bool

	groups, depth, filters int
}

// PackingOf returns the packing for images like y and x, whose data it does not read.
func PackingOf(k kernel.Conv, y, x Image[float32], size [2]int) Packing {
	c := correlation[float32]{patches: patchesOf(k.Geometry, x, size), out: y}
	p := Packing{Len: transformedLen(&c), groups: c.groups, depth: c.depth(), filters: y.Channels}
	if p.Transformed = p.Len > 0; p.Transformed {
		return p
	}
	p.Len = c.groups * gemm.PackedLen[float32](c.depth(), c.width())
	const small = 1 << 14
	if mostlyEmpty := p.Len > 4*p.depth*p.filters+small; mostlyEmpty || c.pointwise() && !gemm.RepaysPacking(y.pixels(), p.filters) {
		return Packing{}
	}
	return p
}

// Pack fills dst from the filters.
func (p Packing) Pack(dst, weights []float32) {
	filters := gemm.Matrix[float32]{Data: weights, RowStride: 1, ColStride: p.depth}
	if p.Transformed {
		transformAll(dst, filters, p.depth/9, p.filters)
		return
	}
	parallel.Tasks(p.groups, func(g int) {
		own := filters
		own.Data = weights[g*(len(weights)/p.groups):]
		gemm.Pack(dst[g*(p.Len/p.groups):], own, p.depth, p.filters/p.groups)
	})
}
