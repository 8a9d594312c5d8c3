package kernel

import "github.com/adjoint-go/adjoint/internal/core/resample"

// Resampling is a table, and the axis that it applies to.
type Resampling struct {
	Axis  int
	Table resample.Table
}

// Resample sets Out[0] to the floats In[0] with one or two axes mixed by their tables. In[0] may be
// empty. The layout to be fast on is dense, with the axes of both in the same order.
type Resample struct{ Along []Resampling }

// Name implements Spec.
func (Resample) Name() string { return "Resample" }
