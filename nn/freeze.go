package nn

// Freeze makes the parameters of a model, of a part of one, or a single parameter, constants: they
// get no gradient, and optimizers leave them as they are. Running statistics still move; see FreezeStatistics.
func Freeze(model any) {
	for _, m := range members(model) {
		if m.trained {
			m.variable.SetFrozen(true)
		}
	}
}

// FreezeStatistics makes each BatchNorm in a model use its running statistics in training too, and
// leave them as they are. That suits fine-tuning with small batches.
func FreezeStatistics(model any) {
	for _, m := range members(model) {
		if !m.trained {
			m.variable.SetFrozen(true)
		}
	}
}

// Unfreeze undoes Freeze and FreezeStatistics.
func Unfreeze(model any) {
	for _, m := range members(model) {
		m.variable.SetFrozen(false)
	}
}

// Frozen reports whether Freeze has made the parameter a constant.
func (p *Parameter) Frozen() bool { return p.variable().Frozen() }
