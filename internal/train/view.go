package train

import (
	"maps"

	"github.com/adjoint-go/adjoint/internal/core/random"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// view is how one part of a model sees a run. Passes that differ only in it share everything else.
type view struct {
	training bool
	given    map[*Variable]*engine.Value // stands in for the variables' own values; never changed
	unsaved  map[*Variable]*engine.Value // if not nil, takes what is staged in place of the run
	stream   *random.Stream              // if not nil, gives the keys in place of the run
	observer Observer
}

// Observer is told of the outputs of modules.
type Observer func(module any, y *engine.Value)

// Evaluating returns the pass in evaluation mode. What is staged through it never takes effect.
func (p *Pass) Evaluating() *Pass {
	if !p.Training() {
		return p
	}
	derived := *p
	derived.training, derived.unsaved = false, map[*Variable]*engine.Value{}
	return &derived
}

// With returns the pass with values that stand in for some variables. It keeps the map.
func (p *Pass) With(values map[*Variable]*engine.Value) *Pass {
	derived := *p.valid()
	for v, value := range values {
		values[v] = p.arena.Bind(value)
	}
	derived.given = values
	if len(p.given) > 0 {
		derived.given = maps.Clone(p.given)
		maps.Copy(derived.given, values)
	}
	return &derived
}

// WithStream returns the pass with its keys taken from a stream.
func (p *Pass) WithStream(stream *random.Stream) *Pass {
	derived := *p.valid()
	derived.stream = stream
	return &derived
}

// Observed returns the pass with one more observer.
func (p *Pass) Observed(observe Observer) *Pass {
	derived := *p.valid()
	derived.observer = func(module any, y *engine.Value) {
		observe(module, y)
		if p.observer != nil {
			p.observer(module, y)
		}
	}
	return &derived
}

// Observer returns what tells all the pass's observers, or nil if it has none.
func (p *Pass) Observer() Observer {
	if p == nil {
		return nil
	}
	return p.observer
}

// Differentiating reports whether gradients may be asked of the run, whatever the mode of this pass.
func (p *Pass) Differentiating() bool { return p.valid().differentiating }
