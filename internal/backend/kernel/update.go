package kernel

// An update reads the weights In[0] and the gradient In[1], and writes the new weights to Out[0],
// which is often In[0] itself. Out[1] and on are its state, which it reads and rewrites. All are
// row-major floats of one shape. The formulas are PyTorch's. A kernel may flush subnormal state to zero.

// SGD is a step of gradient descent. Out[1] is the velocity, and is nil without momentum.
// The velocity starts at zero, and on the first step Dampening is zero.
type SGD struct {
	Rate, WeightDecay, Momentum, Dampening float64
	Nesterov                               bool
}

// Adam is a step of Adam, or with Decoupled of AdamW. Out[1] and Out[2] are the moments.
// Correction1 and Correction2 are 1 - Beta^step.
type Adam struct {
	Rate, WeightDecay, Beta1, Beta2, Epsilon float64
	Correction1, Correction2                 float64
	Decoupled                                bool
}

// RMSProp is a step that divides the gradient by the root of Out[1], which becomes
// Keep·Out[1] + Take·gradient². With Keep and Take of 1 it is Adagrad. Out[2] is the velocity, nil
// without momentum, and Out[3] the mean gradient, nil unless the variance is centred.
type RMSProp struct {
	Rate, WeightDecay, Keep, Take, Epsilon, Momentum float64
}

// Name implements Spec.
func (SGD) Name() string { return "SGD" }

// Name implements Spec.
func (Adam) Name() string { return "Adam" }

// Name implements Spec.
func (RMSProp) Name() string { return "RMSProp" }
