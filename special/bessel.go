package special

import (
	"github.com/adjoint-go/adjoint/internal/scalar"
	"github.com/adjoint-go/adjoint/tensor"
)

// I0 returns the modified Bessel function of the first kind and order 0.
func I0(x *tensor.Tensor) *tensor.Tensor { return apply(scalar.I0, x) }

// I0e returns e^−|x|·I0(x), which never overflows. Its slope at the kink at 0 is 0.
func I0e(x *tensor.Tensor) *tensor.Tensor { return apply(scalar.I0e, x) }

// I1 returns the modified Bessel function of the first kind and order 1.
func I1(x *tensor.Tensor) *tensor.Tensor { return apply(scalar.I1, x) }

// I1e returns e^−|x|·I1(x), which never overflows.
func I1e(x *tensor.Tensor) *tensor.Tensor { return apply(scalar.I1e, x) }
