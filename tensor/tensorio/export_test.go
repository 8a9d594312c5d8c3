package tensorio

import (
	"bytes"
	"io"

	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/tensor"
)

// ReadBytes spares the fuzz tests the file system.
func ReadBytes(data []byte, limit int64) (map[string]*tensor.Tensor, error) {
	return read(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), "", &array.Budget{Limit: limit})
}
