package conv

import (
	"sync"
	"unsafe"

	"github.com/adjoint-go/adjoint/internal/gemm"
)

const cacheLine = 64

// scratch is what one task needs. A sync.Pool hands it back to the same processor, in whose cache
// it still lies, and the tables of offsets usually need no change.
type scratch[T gemm.Float] struct {
	gather                     gemm.Gather
	input, output, transformed gemm.Buffer[T]
}

var scratches [2]sync.Pool // by element size

func sizeOf[T gemm.Float]() int { return int(unsafe.Sizeof(T(0))) }

func getScratch[T gemm.Float]() *scratch[T] {
	if s, ok := scratches[sizeOf[T]()/8].Get().(*scratch[T]); ok {
		return s
	}
	return new(scratch[T])
}

func (s *scratch[T]) release() { scratches[sizeOf[T]()/8].Put(s) }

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
