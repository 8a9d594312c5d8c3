package kernel

// The operands of these specs are row-major, not empty, and float32 or float64.

// MeanSquaredError sets Out[0], of rank 0, to the mean of (In[0] - In[1])².
type MeanSquaredError struct{}

// MeanSquaredErrorGrad sets Out[0] to its gradient in In[0], for the cotangent In[2]. A zero
// cotangent gives zeros.
type MeanSquaredErrorGrad struct{}

// Name implements Spec.
func (MeanSquaredError) Name() string { return "MeanSquaredError" }

// Name implements Spec.
func (MeanSquaredErrorGrad) Name() string { return "MeanSquaredErrorGrad" }
