package intgemm

import (
	"unsafe"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/isa"
)

// A kind is what a kernel multiplies.
type kind uint8

const (
	eightBits kind = iota
	fourBits
	exact // 8-bit codes without scales, into int32
	kinds
)

// tallest is the most rows in any tile.
const tallest = 8

// kernels is the code for one kind of processor, with the shapes of its tiles.
type kernels struct {
	tiles  [kinds]func(*tilesArgs)
	round  func(*roundArgs)
	decode [exact]func(*decodeArgs)

	streams   int  // the panels that one row goes through side by side
	tallest   int  // rows in a tile
	tallLanes int  // how many of a panel's rows a tile of several rows covers
	widens    bool // for 8-bit codes a record holds its even integers and then its odd ones, in 16 bits
}

func active() *kernels {
	if isa.Active == isa.Portable {
		return &portable
	}
	if isa.Offered[isa.Active].IntegerDots {
		return &assembly[isa.Active].withDots
	}
	return &assembly[isa.Active].plain
}

type levelKernels struct{ plain, withDots kernels }

// In the kernels' arguments, distances are in bytes.

// tilesArgs describes 2^(shape−1) rows of records against some panels. A single row goes through
// several streams of so many panels at once.
type tilesArgs struct {
	shape                        int
	x                            *byte
	xStride, groups              int
	scales                       *byte
	toCodes, panels, panelStride int
	out                          unsafe.Pointer
	outStride                    int
	bias                         *float32
	stream, outStream            int
}

// roundArgs describes whole groups of floats, and the records to make of them.
type roundArgs struct {
	x                  *float32
	out                *byte
	groups, outStride  int
	minusZero, widened int
}

// decodeArgs describes some groups of a panel, and where each column's 16 floats go.
type decodeArgs struct {
	scales, codes           *byte
	out                     *float32
	outStride, groups, bits int
}
