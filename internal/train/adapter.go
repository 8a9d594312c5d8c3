package train

// Adapter is a change of low rank, B·A, that a linear layer adds to its weight.
type Adapter struct {
	A *Variable // [rank, in]
	B *Variable // [out, rank]
}

// Adapter returns the adapter of a weight, or nil.
func (v *Variable) Adapter() *Adapter {
	if v == nil {
		return nil
	}
	return v.adapter.Load()
}

// SetAdapter changes what Adapter returns.
func (v *Variable) SetAdapter(a *Adapter) { v.adapter.Store(a) }
