package kernel

// Rotate turns each pair of features i and i + n of In[0] [..., 2n] into Out[0], by the angle whose cosine
// and sine are that pair of In[1], or by its opposite with Back. In[1] broadcasts to In[0]. Operands are
// Float32 or Float64, with a contiguous last axis. A backend need not have this kernel.
type Rotate struct{ Back bool }

// Name implements Spec.
func (Rotate) Name() string { return "Rotate" }
