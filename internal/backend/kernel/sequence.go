package kernel

import "github.com/adjoint-go/adjoint/internal/core/random"

// These kernels are optional: a backend has one together with its gradient, or neither, and then
// the operation composes it from others. Operands are Float32 or Float64, and none is empty.

// RowNorm normalises each row of In[0] [rows, n] into Out[0], then scales it by In[1] [n] and shifts
// it by In[2] [n]. With Center it first subtracts the row's mean. The Float64 Out[1] [rows, 2] gets
// that mean, or 0, and 1/√(mean square + Epsilon). All operands are row-major.
type RowNorm struct {
	Center  bool
	Epsilon float64
}

// RowNormGrad sets Out[0], Out[1] and Out[2] to RowNorm's gradients in its three inputs, for the
// cotangent In[0], the rows In[1], the scale In[2] and the statistics In[3]. All are row-major.
// A row whose cotangent is zero throughout adds nothing, even if it is not finite.
type RowNormGrad RowNorm

// Attention sets Out[0] [..., l, e] to softmax(Scale·q·kᵀ + mask)·v, for the queries In[0] [..., l, d],
// the keys In[1] [..., s, d], the values In[2] [..., s, e] and the optional mask In[3] [..., l, s].
// A row of scores that is -Inf throughout gives zeros. A key that Causal or a -Inf in the mask hides
// counts for nothing, even if it or its value is not finite. The leading axes are equal in all operands,
// often through stride 0, and the last axis of the mask and of each output is contiguous.
type Attention struct {
	Scale  float64
	Causal bool // query i sees no key beyond i + Offset
	Offset int  // from 0 to s

	// The weights [..., l, s] are multiplied by what Random draws for Dropout.
	Rate float64
	Key  random.Key
}

// AttentionGrad sets Out[0], Out[1] and Out[2] to Attention's gradients in the queries, keys and
// values. It takes Attention's inputs, and the cotangent as In[4]. A query whose cotangent is zero
// throughout adds nothing, even if it is not finite or sees a key that is not.
type AttentionGrad Attention

// Cell is the rule by which a recurrent layer takes one step.
type Cell uint8

// The cells, with their gates in PyTorch's order.
const (
	TanhCell Cell = iota
	ReLUCell
	LSTMCell // input, forget, candidate, output
	GRUCell  // reset, update, candidate
)

// Gates returns how many blocks, each as wide as the state, the cell's weights have.
func (c Cell) Gates() int { return [...]int{TanhCell: 1, ReLUCell: 1, LSTMCell: 4, GRUCell: 3}[c] }

// Records returns how many such blocks a step may record for its gradient.
func (c Cell) Records() int { return [...]int{TanhCell: 1, ReLUCell: 1, LSTMCell: 6, GRUCell: 5}[c] }

// Recurrence runs a cell over sequences, from the last step to the first with Reverse. It takes the
// projected inputs In[0] [batch, steps, gates·n], the state's weights In[1] [gates·n, n], the first
// state In[2] [batch, n], and as In[3] an LSTM's first memory [batch, n] or the optional bias
// [gates·n] of a GRU's state. A step at which the optional Bool In[4] [batch, steps] is false
// keeps the state and the memory as they are.
//
// Out[0] [batch, steps, n] gets each step's state, Out[1] an LSTM's last memory, and the optional
// Out[2] [batch, steps, records·n] what RecurrenceGrad needs. All but the weights are row-major.
type Recurrence struct {
	Cell    Cell
	Reverse bool
}

// RecurrenceGrad takes the cotangents of the states In[0] and of an LSTM's last memory In[3], the
// weights In[1], the records In[2] and the optional steps In[4].
// It sets Out[0] to the gradient in the projected inputs, Out[1]
// to that in the first state, and Out[2] to that in an LSTM's first memory. For a GRU, Out[2] gets the
// gradient in the projected states, which for other cells is Out[0]. All but the weights are row-major.
type RecurrenceGrad Recurrence

// Name implements Spec.
func (RowNorm) Name() string { return "RowNorm" }

// Name implements Spec.
func (RowNormGrad) Name() string { return "RowNormGrad" }

// Name implements Spec.
func (Attention) Name() string { return "Attention" }

// Name implements Spec.
func (AttentionGrad) Name() string { return "AttentionGrad" }

// Name implements Spec.
func (Recurrence) Name() string { return "Recurrence" }

// Name implements Spec.
func (RecurrenceGrad) Name() string { return "RecurrenceGrad" }
