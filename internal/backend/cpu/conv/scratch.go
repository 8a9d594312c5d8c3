package conv

import (
	"unsafe"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/gemm"
	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
)

const cacheLine = 64

// scratch is what one task needs. Its tables of offsets usually suit the next task as they are.
type scratch[T gemm.Float] struct {
	gather                     gemm.Gather
	input, output, transformed gemm.Buffer[T]
	loan                       *parallel.Loan[scratch[T]]
}

// scratches holds one Local for each element size.
var scratches = [...]any{new(parallel.Local[scratch[float32]]), new(parallel.Local[scratch[float64]])}

func sizeOf[T gemm.Float]() int { return int(unsafe.Sizeof(T(0))) }

func getScratch[T gemm.Float]() *scratch[T] {
	loan := scratches[sizeOf[T]()/8].(*parallel.Local[scratch[T]]).Borrow()
	loan.Value.loan = loan
	return &loan.Value
}

func (s *scratch[T]) release() {
	s.input.Trim()
	s.output.Trim()
	s.transformed.Trim()
	s.loan.Return()
}

// staged lays out an image in a buffer, for the micro-kernel to read.
func staged[T gemm.Float](buffer *gemm.Buffer[T], batch, height, width, channels int, planar bool) Image[T] {
	m := Image[T]{Batch: batch, Height: height, Width: width, Channels: channels}
	if planar {
		m.ColStride, m.RowStride, m.ChannelStride = 1, width, spread[T](height*width+1)
		m.BatchStride = channels * m.ChannelStride
	} else {
		m.ChannelStride, m.ColStride = 1, spread[T](channels)
		m.RowStride = width * m.ColStride
		m.BatchStride = height * m.RowStride
	}
	m.Data = buffer.Take(batch * m.BatchStride)
	return m
}

// spread lengthens a stride that would put too many elements in one set of the cache.
func spread[T gemm.Float](stride int) int {
	if line := cacheLine / sizeOf[T](); stride >= 8*line && stride/line%8 == 0 {
		return stride + line
	}
	return stride
}

// Dense returns an image that fills data, with its channels last.
func Dense[T gemm.Float](data []T, batch, height, width, channels int) Image[T] {
	return Image[T]{data, batch, height, width, channels, height * width * channels, width * channels, channels, 1}
}
