package kernel

import (
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
)

// OnHost returns t with elements that Go can read: t itself, or a download.
func OnHost(t *raw.Tensor) *raw.Tensor {
	if t.Storage().Remote == nil {
		return t
	}
	b, width := Of(t.Place()), t.DType().Size()
	buffer := b.download(t.Storage().Buffer, t.Offset()*width, t.Span()*width)
	return raw.Wrap(b.host.Host(), buffer, t.DType(), t.Shape(), t.Strides())
}

func (b *Backend) download(src raw.Buffer, offset, size int) raw.Buffer {
	bytes := pool.Fresh(size)
	b.Download(bytes, src, offset)
	return raw.Buffer{Host: bytes}
}

// Load has fill set the elements of a new row-major tensor, through a twin in host memory if need be.
func Load(t *raw.Tensor, fill func(host *raw.Tensor)) {
	if t.Storage().Remote == nil {
		fill(t)
		return
	}
	b := Of(t.Place())
	bytes := pool.Fresh(t.Size() * t.DType().Size())
	fill(raw.Wrap(b.host.Host(), raw.Buffer{Host: bytes}, t.DType(), t.Shape(), nil))
	b.Upload(t.Storage().Buffer, bytes)
}

// Transfer copies src into dst, a new row-major tensor of its shape in any place.
func Transfer(dst, src *raw.Tensor) {
	Load(dst, func(host *raw.Tensor) { Run(Copy{}, Args{In: In{OnHost(src)}, Out: Out{host}}) })
}
