package kernel

// The specs in this file are optional: ask Backend.Has. Their tensors are [batch, channels, ...],
// Float32 or Float64, and not empty. Their vectors have one element for each channel, and may be of
// either of those dtypes.

// ChannelMoments sets the vectors Out[0] and Out[1] to the mean and the biased variance of each
// channel of In[0].
type ChannelMoments struct{}

// BatchNorm sets Out[0] to (In[0] - mean) / √(variance + Epsilon) · weight + bias, with the vectors
// In[1] to In[4] in that order, plus the optional tensor In[5], then optionally applies ReLU.
type BatchNorm struct {
	Epsilon float64
	ReLU    bool
}

// BatchNormGrad takes BatchNorm's In[0] to In[3], and the cotangent In[4]. It sets the vectors
// Out[0] and Out[1] to the gradients in the weight and the bias, and the optional Out[2] to that in
// In[0], given that the mean and the variance are its ChannelMoments.
type BatchNormGrad struct{ Epsilon float64 }

// GroupNorm normalises each group of channels of each example of In[0] into Out[0], then scales and
// shifts each channel by the vectors In[1] and In[2]. The Float64 Out[1] [batch, Groups, 2] gets each
// group's mean and 1/√(variance + Epsilon). The vectors are row-major, and of In[0]'s dtype.
type GroupNorm struct {
	Groups  int
	Epsilon float64
}

// GroupNormGrad is to GroupNorm what RowNormGrad is to RowNorm, with a group for a row.
type GroupNormGrad GroupNorm

// Name implements Spec.
func (GroupNorm) Name() string { return "GroupNorm" }

// Name implements Spec.
func (GroupNormGrad) Name() string { return "GroupNormGrad" }

// Name implements Spec.
func (ChannelMoments) Name() string { return "ChannelMoments" }

// Name implements Spec.
func (BatchNorm) Name() string { return "BatchNorm" }

// Name implements Spec.
func (BatchNormGrad) Name() string { return "BatchNormGrad" }
