package raw

// Ref is the opaque form of a Tensor. The public RawTensor is defined as one, so the two convert.
type Ref struct{ tensor *Tensor }

// Ref returns the opaque form of t.
func (t *Tensor) Ref() Ref { return Ref{t} }

// Tensor returns what r refers to: nil for the zero Ref.
func (r Ref) Tensor() *Tensor { return r.tensor }
