package gemm

import (
	"math/bits"
	"unsafe"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/isa"
)

// TileRows is the height of a tile. Products whose rows are a multiple of it are the fastest.
const TileRows = tileRows

const (
	tileRows  = 6
	cacheLine = 64
	// wayBytes is the distance at which addresses fall on the same set of L1.
	wayBytes = 4096
	// maxDepth is the most products summed in a register before they are added to C.
	maxDepth = 256
	// maxHeight is the most rows of A in one block. It also bounds the time for which assembly,
	// which cannot be preempted, keeps the collector waiting.
	maxHeight = 16 * tileRows
	// copyStride lies between the rows of a copy of one tile's A, and keeps them on different sets of L1.
	copyStride = maxDepth + 16
	// smallBytes of an operand stay in L1, and so are not worth packing.
	smallBytes = 16 << 10
)

// A shape holds the sizes, in elements, that suit one instruction set and element type.
type shape struct {
	lanes int // in a vector; a power of two
	panel int // columns in the widest tile; a power of two
	block int // elements of B packed at a time: about half of L2
}

var shapes = [...][2]shape{
	isa.Portable: {{4, 16, 32 << 10}, {4, 8, 16 << 10}},
	isa.NEON:     {{4, 16, 64 << 10}, {2, 8, 32 << 10}},
	isa.AVX2:     {{8, 16, 64 << 10}, {4, 8, 32 << 10}},
	isa.AVX512:   {{16, 64, 128 << 10}, {8, 32, 64 << 10}},
}

func shapeFor[T Float]() *shape { return &shapes[isa.Active][sizeOf[T]()/8] }

// vectorsFor returns how many vectors hold n elements.
func (s *shape) vectorsFor(n int) int { return (n + s.lanes - 1) >> bits.TrailingZeros(uint(s.lanes)) }

// panelsFor returns how many panels hold n columns.
func (s *shape) panelsFor(n int) int { return (n + s.panel - 1) >> bits.TrailingZeros(uint(s.panel)) }

func sizeOf[T Float]() int { return int(unsafe.Sizeof(T(0))) }
