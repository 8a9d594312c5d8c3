package kernel

import "github.com/adjoint-go/adjoint/internal/scalar"

// These specs only save calls, so a backend may offer both or neither. Their operands are row-major,
// not empty, and float32 or float64. Func takes one argument, or is nil for the identity.

// Dense sets Out[0] [m, n] to Func(x·wᵀ + bias), for x = In[0] [m, k], w = In[1] [n, k] and the optional
// bias In[2] [n]. Out[1] gets Func's argument, and is nil if Func is nil or ReLU.
type Dense struct{ Func *scalar.Function }

// DenseGrad gives Dense's gradients for the cotangent In[0], with x = In[1], w = In[2] and Func's
// argument In[3]: that in w as Out[0], and optionally that in the bias as Out[1] and that in x as Out[2].
// Chain's rules about zero apply to Func's slope, and the cotangent masks x and w.
type DenseGrad Dense

// Name implements Spec.
func (Dense) Name() string { return "Dense" }

// Name implements Spec.
func (DenseGrad) Name() string { return "DenseGrad" }
