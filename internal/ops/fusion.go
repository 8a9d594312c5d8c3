package ops

import (
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// A fusion is a function of floats that some backends compute in one kernel. Its composition from
// other operations defines it. The kernel serves only values and first-order gradients; other
// backends, forward mode, higher orders and checked values get the composition.
type fusion interface {
	// The primitive's results are those of compose, followed by what gradients needs.
	engine.Primitive
	compose(in []value) []value
	// gradients is the VJP for Plain values. It may return nil to leave the work to the composition.
	gradients(n node, g []value, needed []bool) []value
}

// fuse applies a fusion whose kernel has the given name, and appends its results to room.
// The inputs are float32 or float64.
func fuse[F fusion](room []value, f F, kernelName string, in ...value) []value {
	if canFuse(kernelName, in...) {
		return engine.ApplyMulti(room, fused[F]{f}, in...)
	}
	engine.CheckOperands(f.Name(), in...)
	return append(room, f.compose(slices.Clone(in))...)
}

// fuseOne is fuse for a function with one result.
func fuseOne[F fusion](f F, kernelName string, in ...value) value {
	return fuse(make([]value, 0, 4), f, kernelName, in...)[0]
}

func canFuse(kernelName string, in ...value) bool {
	for _, v := range in {
		if v.Size() == 0 {
			return false
		}
	}
	if engine.Exported(in...) && (engine.Tracked(in...) || !slices.Contains(describedFusions, kernelName)) {
		return false
	}
	return engine.FirstOrder(in...) && kernel.Of(in[0].Place()).Has(kernelName)
}

// forKernel casts operands to one dtype that fused kernels take. It also returns the dtype of the results.
func forKernel(in ...value) ([]value, raw.DType) {
	var dtype raw.DType
	for _, v := range in {
		dtype = raw.Promote(dtype, v.DType())
	}
	return CastAll(ComputeType(dtype), in), FloatType(dtype)
}

// fused gives a fusion its derivative rules.
type fused[F fusion] struct{ fusion F }

func (op fused[F]) Name() string                  { return op.fusion.Name() }
func (op fused[F]) Shape(out results, in []value) { op.fusion.Shape(out, in) }
func (op fused[F]) Run(out, in tensors)           { op.fusion.Run(out, in) }
func (op fused[F]) JVP(n node, t []value) []value { return engine.RerunJVP(n, t, op.fusion.compose) }

func (op fused[F]) VJP(n node, g []value, needed []bool) []value {
	if engine.Plain(g...) {
		if gradients := op.fusion.gradients(n, g, needed); gradients != nil {
			return gradients
		}
	}
	return engine.RerunVJP(n, g, needed, op.fusion.compose)
}
