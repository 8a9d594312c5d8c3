package train

import (
	"maps"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// The methods here are for a wrapper of Differentiate's loss function, to call when that has returned.

// Observe reports gradients during the backward pass, as engine.Observe does. The variables are
// among those asked for, and none is frozen.
func (p *Pass) Observe(loss *engine.Value, variables []*Variable, report func(i int, gradient *engine.Value)) {
	leaves := make([]*engine.Value, len(variables))
	for i, v := range variables {
		leaves[i] = p.Use(v)
	}
	engine.Observe(loss, leaves, func(i int, cotangent *engine.Value) { report(i, p.unscaled(cotangent)) })
}

// TakeStaged offers each staged value to take. The pass no longer commits those that are taken.
func (p *Pass) TakeStaged(take func(*Variable, *raw.Tensor) bool) {
	p.lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.staged, func(v *Variable, value *engine.Value) bool { return take(v, value.Live("Stage")) })
}
