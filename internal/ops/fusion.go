package ops

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// A fusion is a function of floats that some backends compute in one kernel. Its composition from
// other operations defines it, and serves other backends, forward mode and higher orders.
type fusion interface {
	Name() string
	compose(in []value) []value
	// Forward returns compose's results, followed by what gradients needs.
	Forward(in []value) []value
	// gradients is the VJP for constants. It may return nil to leave the work to the composition.
	gradients(n node, g []value, needed []bool) []value
}

// fuse applies a fusion whose kernel is spec. The inputs are promoted, and half floats compute in float32.
func fuse(f fusion, spec kernel.Spec, in ...value) []value {
	var dtype raw.DType
	for _, v := range in {
		dtype = raw.Promote(dtype, v.DType())
	}
	dtype = FloatType(dtype)
	place := engine.Enter(f.Name(), in...).Place
	in = CastAll(ComputeType(dtype), in)
	var out []value
	if slices.ContainsFunc(in, func(v value) bool { return v.Size() == 0 }) || !kernel.Of(place).Has(spec.Name()) {
		out = f.compose(in)
	} else {
		out = engine.ApplyMulti(fusionOp{f}, in...)
	}
	if raw.IsHalf(dtype) {
		return CastAll(dtype, out)
	}
	return out
}

type fusionOp struct{ fusion }

func (op fusionOp) VJP(n node, g []value, needed []bool) []value {
	if !engine.Tracked(g...) && !engine.Tracked(n.In...) {
		if gradients := op.gradients(n, g, needed); gradients != nil {
			return gradients
		}
	}
	return engine.RerunVJP(n, g, needed, op.compose)
}

func (op fusionOp) JVP(n node, t []value) []value { return engine.RerunJVP(n, t, op.compose) }

// runFused runs a kernel with several outputs, and returns those that are not nil. Nil inputs stay nil.
func runFused[S kernel.Spec](f engine.Frame, spec S, out kernel.Out, in ...value) []value {
	args := kernel.Args{Out: out}
	for i, v := range in {
		if v != nil {
			args.In[i] = v.Raw()
		}
	}
	kernel.Run(spec, args)
	results := make([]value, 0, len(out))
	for _, t := range out {
		if t != nil {
			results = append(results, f.Result(t))
		}
	}
	return results
}
