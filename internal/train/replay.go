package train

import (
	"github.com/adjoint-go/adjoint/internal/core/random"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// Replay makes a pure function of part of a model: it runs it in training mode any number of times,
// with values standing in for its variables and with the same random numbers each time.
type Replay struct {
	parent    *Pass // supplies the random numbers and other variables, and gets what the first run stages
	variables index
	keys      []random.Key
	ran       bool
}

// NewReplay returns a replay for distinct variables. Without a parent it affects nothing outside itself.
func NewReplay(parent *Pass, variables []*Variable) *Replay {
	r := &Replay{parent: parent}
	for _, v := range variables {
		r.variables.add(v)
	}
	return r
}

// noArena leaves every value in the arena that it came with.
var noArena = func() *engine.Arena {
	a := engine.NewArena()
	a.Close()
	return a
}()

// Run runs f with one value for each variable.
func (r *Replay) Run(values []*engine.Value, f func(*Pass) *engine.Value) *engine.Value {
	p := newPass(noArena, true)
	p.replay, p.standIns = r, values
	y := f(p)
	if r.parent != nil && !r.ran {
		for v, value := range p.staged {
			r.parent.Stage(v, value.Detach()) // the run's storage may be about to go
		}
	}
	r.ran = true
	return y
}

func (r *Replay) use(v *Variable, standIns []*engine.Value) *engine.Value {
	if i, ok := r.variables.find(v); ok {
		return standIns[i]
	}
	if r.parent == nil {
		return v.Stored()
	}
	return r.parent.Stored(v)
}

func (r *Replay) key(i int, stream *random.Stream) random.Key {
	switch {
	case i < len(r.keys):
	case r.parent != nil:
		r.keys = append(r.keys, r.parent.keyFrom(stream))
	case stream != nil:
		r.keys = append(r.keys, stream.Next())
	default:
		r.keys = append(r.keys, random.Key(0).Child(uint64(i)))
	}
	return r.keys[i]
}
