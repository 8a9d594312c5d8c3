package data

import (
	"fmt"
	"io"

	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/internal/format/bridge"
	"github.com/adjoint-go/adjoint/internal/format/idx"
	"github.com/adjoint-go/adjoint/tensor"
)

// ReadIDX reads a file in the IDX format of MNIST, gzipped or not. The tensor has the file's shape
// and dtype: MNIST's images are Uint8 of shape [count, 28, 28], and its labels Uint8 of shape [count].
//
// A file whose header disagrees with its length is refused before its data is allocated, and so is
// one that unpacks to more than 256 MiB plus 64 times its size.
func ReadIDX(path string) (*tensor.Tensor, error) {
	t, err := array.WithFile(path, func(r *io.SectionReader) (*tensor.Tensor, error) {
		a, err := idx.Read(r, &array.Budget{Limit: array.DefaultLimit(r.Size())})
		if err != nil {
			return nil, err
		}
		return bridge.Tensor(a)
	})
	if err != nil {
		return nil, fmt.Errorf("data: read %s: %w", path, err)
	}
	return t, nil
}
