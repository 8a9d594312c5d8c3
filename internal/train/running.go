package train

import (
	"slices"
	"sync"

	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// running lists the passes in progress. Its mutex is taken before a pass's, and that before a variable's.
var running struct {
	sync.Mutex
	passes []*Pass
}

func (p *Pass) enter() {
	running.Lock()
	defer running.Unlock()
	p.position = len(running.passes)
	running.passes = append(running.passes, p)
}

func (p *Pass) leave() {
	running.Lock()
	defer running.Unlock()
	last := len(running.passes) - 1
	running.passes[p.position] = running.passes[last]
	running.passes[p.position].position = p.position
	running.passes[last] = nil
	running.passes = running.passes[:last]
}

// ReplaceAll gives each variable a new value at one moment. A pass that has used any of them goes on
// with the old values of all, and any other pass gets the new ones.
//
// The tensors are permanent and row-major. If they are shared, others may hold them too, and the
// first update of each makes a copy.
func ReplaceAll(values map[*Variable]*raw.Tensor, shared bool) {
	running.Lock()
	defer running.Unlock()
	for _, p := range running.passes {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.holdAllIfAny(values)
	}
	for v, t := range values {
		v.replace(&version{tensor: t}, shared)
	}
}

func (p *Pass) holdAllIfAny(values map[*Variable]*raw.Tensor) {
	if p.ended || !slices.ContainsFunc(p.used.variables, func(v *Variable) bool { return values[v] != nil }) {
		return
	}
	for v := range values {
		if _, held := p.used.find(v); !held {
			p.borrow(v, new(engine.Loan))
		}
	}
}

// SnapshotAll returns each variable as a state holds it. No ReplaceAll falls between two of them.
func SnapshotAll(variables map[string]*Variable) map[string]*engine.Value {
	values := storedAll(variables)
	for v, stored := range values {
		values[v] = v.saved(stored)
	}
	snapshots := make(map[string]*engine.Value, len(variables))
	for name, v := range variables {
		snapshots[name] = values[v]
	}
	return snapshots
}

func storedAll(variables map[string]*Variable) map[*Variable]*engine.Value {
	running.Lock()
	defer running.Unlock()
	values := make(map[*Variable]*engine.Value, len(variables))
	for _, v := range variables {
		values[v] = v.Stored()
	}
	return values
}
