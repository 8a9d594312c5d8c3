package kernel

import "github.com/adjoint-go/adjoint/internal/core/quant"

// The floats of these specs are float32. A packed matrix is a contiguous Uint8 vector in a quant.Format.

// QuantizedMatMul sets the row-major Out[0] to x·wᵀ + bias, for x = In[0] [m, Columns], the packed
// w = In[1] and the optional bias In[2] [Rows]. Each group of x is first rounded by quant.RoundActivations.
type QuantizedMatMul struct{ quant.Format }

// DecodedMatMul sets the row-major Out[0] to In[0] times the packed In[1], or times its transpose. It rounds nothing.
type DecodedMatMul struct {
	quant.Format
	Transposed bool
}

// Dequantize sets the row-major Out[0] [n, Columns] to the rows of the packed In[0] that the
// Int64 vector In[1] names, or without that to all of them.
type Dequantize struct{ quant.Format }

// IntegerMatMul sets the row-major Int32 Out[0] [..., m, n] to (a − az)·(b − bz). The factors a = In[0] and
// b = In[1] are Int8 or Uint8, and otherwise as MatMul's. Their zero points az = In[2] [..., m, 1] and
// bz = In[3] [..., 1, n] are Int32. A sum wraps around.
type IntegerMatMul struct{}

// Name implements Spec.
func (QuantizedMatMul) Name() string { return "QuantizedMatMul" }

// Name implements Spec.
func (DecodedMatMul) Name() string { return "DecodedMatMul" }

// Name implements Spec.
func (Dequantize) Name() string { return "Dequantize" }

// Name implements Spec.
func (IntegerMatMul) Name() string { return "IntegerMatMul" }
