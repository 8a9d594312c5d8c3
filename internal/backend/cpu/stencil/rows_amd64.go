//go:build !purego

package stencil

import (
	"unsafe"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/isa"
)

const (
	vectorBytes = 32
	passBytes   = 4 * vectorBytes // of channels, in one pass of a kernel over a run of pixels
)

// rowArgs is one row of a rectangle, as the kernels from tools/gemmgen take it. Steps count elements.
type rowArgs struct {
	out, x, weights, bias, divisor unsafe.Pointer
	places                         *int32
	taps                           *int
	outStep, xStep, weightStep     int
	place, placeStep               int
	pixels, channels, tapCount     int
	run                            int // it divides pixels
	relu                           int
}

func (r *rows[T]) compute() {
	size := int(unsafe.Sizeof(r.divisor))
	if isa.Active < isa.AVX2 || r.channels*size < vectorBytes {
		r.computePortable()
		return
	}
	r.checkBounds()
	args := rowArgs{
		bias: unsafe.Pointer(unsafe.SliceData(r.bias)), divisor: unsafe.Pointer(&r.divisor), taps: unsafe.SliceData(r.taps),
		outStep: r.outSteps.pixel, xStep: r.xSteps.pixel, weightStep: r.weightSteps.pixel, placeStep: r.placeSteps.pixel,
		pixels: r.pixels, channels: r.channels, tapCount: len(r.taps) / 2,
	}
	if args.run = r.pixels; r.channels*size > passBytes {
		args.run = 1 // several passes over a long run would stray from the order of memory
	}
	if r.relu {
		args.relu = 1
	}
	for row := range r.count {
		outAt, xAt := row*r.outSteps.row, row*r.xSteps.row
		args.out, args.x = unsafe.Pointer(&r.out[outAt]), unsafe.Pointer(&r.x[xAt])
		args.place = r.place + row*r.placeSteps.row
		switch {
		case r.operation == weigh:
			args.weights = unsafe.Pointer(&r.weights[row*r.weightSteps.row])
		case r.operation == route:
			args.places = &r.places[xAt]
		case r.places != nil:
			args.places = &r.places[outAt]
		}
		if size == 4 {
			runFloat32(r.operation, &args)
		} else {
			runFloat64(r.operation, &args)
		}
	}
}

func runFloat32(op operation, args *rowArgs) {
	switch op {
	case weigh:
		weighAVX2F32(args)
	case average:
		averageAVX2F32(args)
	case maximum:
		maximumAVX2F32(args)
	case route:
		routeAVX2F32(args)
	}
}

func runFloat64(op operation, args *rowArgs) {
	switch op {
	case weigh:
		weighAVX2F64(args)
	case average:
		averageAVX2F64(args)
	case maximum:
		maximumAVX2F64(args)
	case route:
		routeAVX2F64(args)
	}
}

//go:noescape
func weighAVX2F32(args *rowArgs)

//go:noescape
func averageAVX2F32(args *rowArgs)

//go:noescape
func maximumAVX2F32(args *rowArgs)

//go:noescape
func routeAVX2F32(args *rowArgs)

//go:noescape
func weighAVX2F64(args *rowArgs)

//go:noescape
func averageAVX2F64(args *rowArgs)

//go:noescape
func maximumAVX2F64(args *rowArgs)

//go:noescape
func routeAVX2F64(args *rowArgs)
