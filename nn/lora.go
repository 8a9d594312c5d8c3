package nn

import (
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/tensor"
)

// AddLoRA prepares a model for fine-tuning with few parameters (Hu and others, 2021). Each Linear whose
// name ends in one of names gets an adapter, and then computes as if its weight were Weight + B·A.
// All other parameters are frozen. Make the optimizer afterwards.
//
// A is [rank, in], drawn as a Linear's weight is, and B is [out, rank] and zero, so at first the model
// gives the same results. State has them as the layer's "lora_A.weight" and "lora_B.weight". They are
// Float32 over half or quantised weights. Code that reads Weight itself does not see the adapter.
//
// It is an error, and nothing changes, if a name matches no Linear, or one that has an adapter already,
// or one whose weight is tied to another kind of layer.
func AddLoRA(model any, rank int, names ...string) (err error) {
	const op = "AddLoRA"
	defer fault.Recover(&err)
	if rank < 1 {
		return fault.New(op, "the rank must be positive, not %d", rank)
	}
	all, layers := auditedMembers(op, model), linearLayers(model)
	adapters := map[*train.Variable]*train.Adapter{}
	for _, l := range chooseLayers(op, layers, names) {
		requireAdaptable(op, l, all)
		if adapters[l.weight] == nil {
			adapters[l.weight] = newAdapter(l.weight, rank)
		}
	}
	for _, m := range all {
		if m.trained && !m.adapts {
			m.variable.SetFrozen(true)
		}
	}
	for weight, adapter := range adapters {
		weight.SetAdapter(adapter)
	}
	return nil
}

// MergeLoRA adds each adapter's B·A to its weight and removes the adapter, so that the model has its
// old names and speed. A quantised weight becomes floats, since rounding it again would undo much of
// the tuning. Frozen parameters stay frozen. Do not call it while the model runs.
func MergeLoRA(model any) (err error) {
	const op = "MergeLoRA"
	defer fault.Recover(&err)
	merged := map[*train.Variable]*raw.Tensor{}
	for _, l := range linearLayers(model) {
		if a := l.weight.Adapter(); a != nil {
			weight := (*Parameter)(l.weight).Value()
			wide := ops.ComputeType(weight.DType())
			change := wrap(a.B.Snapshot()).Cast(wide).MatMul(wrap(a.A.Snapshot()).Cast(wide))
			merged[l.weight] = train.Copy(op, unwrap(change.Add(weight)), weight.DType(), unwrap(weight).Place())
		}
	}
	train.ReplaceAll(merged, false)
	for weight := range merged {
		weight.SetAdapter(nil)
	}
	return nil
}

// linearLayer is a Linear under one of its names.
type linearLayer struct {
	name   string
	weight *train.Variable
}

func linearLayers(model any) (layers []linearLayer) {
	for _, m := range members(model) {
		if m.linear != nil {
			layers = append(layers, linearLayer{*m.linear, m.variable})
		}
	}
	return layers
}

// chooseLayers returns the layers whose names end in one of names, each of which must fit some.
func chooseLayers(op string, layers []linearLayer, names []string) (chosen []linearLayer) {
	var endings []string
	matched := map[string]bool{}
	for _, l := range layers {
		endings = append(endings, l.name[strings.LastIndex(l.name, ".")+1:])
		for _, name := range names {
			if strings.HasSuffix("."+l.name, name) {
				chosen, matched[name] = append(chosen, l), true
			}
		}
	}
	slices.Sort(endings)
	endings = slices.Compact(endings)
	if len(names) == 0 {
		panic(fault.New(op, "no layer is named; the names of the model's Linear layers end in %q", endings))
	}
	for _, name := range names {
		if !matched[name] {
			panic(fault.New(op, "no Linear has a name that ends in %q; the model's end in %q", name, endings))
		}
	}
	return chosen
}

func requireAdaptable(op string, l linearLayer, all []member) {
	if l.weight.Adapter() != nil {
		panic(fault.New(op, "the layer %q has an adapter already; merge it first", l.name))
	}
	if shape := (*Parameter)(l.weight).Shape(); len(shape) != 2 {
		panic(fault.New(op, "the weight of %q is %v, not [out, in]", l.name, shape))
	}
	for _, m := range all {
		if m.variable == l.weight && m.linear == nil {
			panic(fault.New(op, "the weight of %q is also %q, which merging would change; leave the layer out, or give it a weight of its own", l.name, m.name))
		}
	}
}

func newAdapter(weight *train.Variable, rank int) *train.Adapter {
	shape, spec := (*Parameter)(weight).Shape(), wrap(engine.Wrap(weight.Layout())).Spec()
	spec.DType = max(spec.DType, tensor.Float32)
	out, in := shape[0], shape[1]
	return &train.Adapter{A: settings{spec: spec}.uniform(in, rank, in).variable(), B: NewParameter(spec.Zeros(out, rank)).variable()}
}

// adapted adds x·Aᵀ·Bᵀ to a layer's output y, and keeps its dtype.
func adapted(p *Pass, adapter *train.Adapter, x, y *engine.Value) *engine.Value {
	change := ops.Linear(ops.Linear(x, p.pass().Use(adapter.A), nil), p.pass().Use(adapter.B), nil)
	return ops.Cast(ops.Add(y, change), y.DType())
}
