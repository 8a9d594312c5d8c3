package onnx

import (
	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
)

// LoadBytes spares the fuzzing a file for each model.
func LoadBytes(data []byte) (*Model, error) {
	file, err := wire.Parse(data)
	if err != nil {
		return nil, err
	}
	return build(file, &array.Budget{Limit: 1 << 20})
}
