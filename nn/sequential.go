package nn

import (
	"cmp"
	"reflect"

	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/scalar"
	"github.com/adjoint-go/adjoint/tensor"
)

// Sequential runs its modules in order.
type Sequential []Module

// Forward implements Module.
func (s Sequential) Forward(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	for _, m := range s {
		requireModule("Sequential", m)
	}
	x = p.adopt(x)
	if p.observed() {
		for i, m := range s {
			x = p.Report(&s[i], m.Forward(p, x))
		}
		return x
	}
	for len(s) > 0 {
		run := 0
		for !p.pass().Differentiating() && run < len(s) && retainsNothing(s[run]) {
			run++
		}
		if run > 1 && !engine.Tracked(unwrap(x)) {
			x, s = s[:run].forwardReusing(p, x), s[run:]
		} else {
			x, s = s.advance(p, x)
		}
	}
	return x
}

func requireModule(op string, m Module) {
	if m == nil {
		panic(refuse(op, nil, "a module is nil"))
	}
	if v := reflect.ValueOf(m); (v.Kind() == reflect.Pointer || v.Kind() == reflect.Func) && v.IsNil() {
		panic(refuse(op, nil, "a module is a nil %T", m))
	}
}

// advance runs the first module, and with it those that its kernel can take over. It returns the rest.
// The types must match exactly: one that embeds a layer may have a Forward of its own.
func (s Sequential) advance(p *Pass, x *tensor.Tensor) (*tensor.Tensor, Sequential) {
	if m, ok := s[0].(*Linear); ok {
		// In evaluation only ReLU is fused, and any other is better apart: the input is then recycled first.
		if f := functionOf(s.at(1)); f != nil && (f == scalar.ReLU || p.Training()) {
			return m.forward(p, x, f), s[2:]
		}
	}
	if _, rectifies := s.at(1).(ReLU); rectifies {
		switch m := s[0].(type) {
		case *BatchNorm:
			return m.forward(p, x, nil, true), s[2:]
		case *Conv1D:
			return m.plan.forward(p, x, m.Weight, m.Bias, convReLU), s[2:]
		case *Conv2D:
			if pool, pools := s.at(2).(*MaxPool2D); pools {
				return m.plan.forward(p, x, m.Weight, m.Bias, pool.afterConvReLU), s[3:]
			}
			return m.plan.forward(p, x, m.Weight, m.Bias, convReLU), s[2:]
		}
	}
	return s[0].Forward(p, x), s[1:]
}

func (s Sequential) at(i int) Module {
	if i < len(s) {
		return s[i]
	}
	return nil
}

// forwardReusing recycles each activation as soon as the next has been computed.
func (s Sequential) forwardReusing(p *Pass, x *tensor.Tensor) *tensor.Tensor {
	outer := unwrap(p.adopt(x)).Arena() // the scope of an enclosing Sequential, if any
	scope := engine.NewScope(outer)
	defer scope.Close()
	for len(s) > 0 {
		x, s = s.advance(p, wrap(scope.Bind(unwrap(x))))
		scope.Sweep(unwrap(x))
	}
	return wrap(scope.Leave(unwrap(x), cmp.Or(outer, p.pass().Arena())))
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
