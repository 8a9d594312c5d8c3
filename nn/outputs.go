package nn

import (
	"reflect"
	"strconv"
	"sync"

	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/tensor"
)

// Outputs calls run with the same pass, and returns what each named part of the model gave meanwhile.
// The names are those of NamedModules, and each such part must run once. The results belong to the
// pass like any other tensor, so a loss may use them.
//
// It sees a Sequential, every module in one, and this package's layers that are pointers. A module of
// your own that is called directly takes part by returning through Pass.Report.
func Outputs(p *Pass, model any, run func(*Pass), names ...string) []*tensor.Tensor {
	const op = "Outputs"
	if run == nil {
		panic(refuse(op, nil, "the function is nil"))
	}
	reporters := reportersOf(model)
	for _, name := range names {
		if reporters[name] == nil {
			panic(refuse(op, nil, "the model has no part %q; NamedModules lists them", name))
		}
	}
	var mu sync.Mutex
	seen := make([][]*tensor.Tensor, len(names))
	run((*Pass)(p.pass().Observed(func(reporter any, y *engine.Value) {
		mu.Lock()
		defer mu.Unlock()
		for i, name := range names {
			if reporter == reporters[name] {
				seen[i] = append(seen[i], wrap(y))
			}
		}
	})))

	mu.Lock()
	defer mu.Unlock()
	outputs := make([]*tensor.Tensor, len(names))
	for i, name := range names {
		switch len(seen[i]) {
		case 0:
			panic(refuse(op, nil, "%q gave no output; it must run on the pass that the function is given, "+
				"and be in a Sequential or return through Pass.Report", name))
		case 1:
			outputs[i] = seen[i][0]
		default:
			panic(refuse(op, nil, "%q ran %d times, so it has no one output", name, len(seen[i])))
		}
	}
	return outputs
}

// Report returns y, and lets Outputs know it as the output of a module, which must be a pointer:
//
//	return p.Report(block, y)
func (p *Pass) Report(module any, y *tensor.Tensor) *tensor.Tensor {
	if observe := p.pass().Observer(); observe != nil {
		observe(module, unwrap(y))
	}
	return y
}

// observed reports whether Outputs is watching, in which case no layer's output may be fused away or recycled.
func (p *Pass) observed() bool { return p.pass().Observer() != nil }

// reportersOf returns the pointer under which each of a model's parts reports. For a module in a
// Sequential that is its place there, since a value such as ReLU{} has no identity.
func reportersOf(model any) map[string]any {
	reporters := map[string]any{}
	set := func(name string, reporter any) {
		if reporters[name] == nil { // the outermost part of a name
			reporters[name] = reporter
		}
	}
	for _, part := range parts(model) {
		switch m := part.module.(type) {
		case Recompute, *Recompute, *compiled: // they give what their module gives
		case Sequential:
			for i := range m {
				set(join(part.name, strconv.Itoa(i)), &m[i])
			}
			if len(m) > 0 {
				set(part.name, &m[len(m)-1])
			}
		default:
			if reflect.TypeOf(m).Kind() != reflect.Pointer {
				m = new(bool) // which nothing reports under
			}
			set(part.name, m)
		}
	}
	return reporters
}
