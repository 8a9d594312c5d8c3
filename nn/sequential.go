package nn

import (
	"reflect"

	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/tensor"
)

// Sequential runs its modules in order.
type Sequential []Module

// Forward implements Module.
func (s Sequential) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	x = p.adopt(x)
	for len(s) > 0 {
		run := 0
		for !p.Training() && run < len(s) && retainsNothing(s[run]) {
			run++
		}
		if run > 1 && !engine.Tracked(unwrap(x)) {
			x, s = s[:run].forwardReusing(p, x), s[run:]
		} else {
			x, s = forward("Sequential", s[0], p, x), s[1:]
		}
	}
	return x
}

// forwardReusing recycles each activation as soon as the next has been computed.
func (s Sequential) forwardReusing(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	scope := engine.NewArena()
	for _, m := range s {
		x = m.Forward(p, wrap(scope.Bind(unwrap(x))))
		scope.Sweep(unwrap(x))
	}
	return wrap(scope.Leave(unwrap(x), p.pass().Arena()))
}

// container is a module of this package that runs modules of the user's choice.
type container interface{ children() []Module }

func (s Sequential) children() []Module { return s }

// retainsNothing reports whether only this package's code sees the module's tensors. Other code
// might hold on to one, for a skip connection, say.
func retainsNothing(m Module) bool {
	t := reflect.TypeOf(m)
	if t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t == nil || t.PkgPath() != ownPackage || t == reflect.TypeFor[Func]() {
		return false
	}
	if c, ok := m.(container); ok {
		for _, child := range c.children() {
			if !retainsNothing(child) {
				return false
			}
		}
	}
	return true
}

var ownPackage = reflect.TypeFor[Func]().PkgPath()

// Func makes a module of a function without parameters.
type Func func(*tensor.Tensor) *tensor.Tensor

// Forward implements Module.
func (f Func) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor { return f(p.adopt(x)) }
