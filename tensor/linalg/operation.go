package linalg

import (
	"errors"
	"math"
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/core/pool"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/tensor"
)

var (
	errNotFinite     = errors.New("holds a NaN or an infinity")
	errNoConvergence = errors.New("made the iteration fail to converge")
)

// operation is a primitive on Float64 batches of matrices that have the same leading dims.
type operation struct {
	name string
	// shapes are those of the results for one matrix.
	shapes [][]int
	// finiteOnly refuses a first operand that is not finite, in place of giving NaN.
	finiteOnly bool
	// compute fills the zeroed results for one matrix, which is finite and not empty. It may overwrite
	// its row-major operands. Its error completes the sentence "the matrix ...".
	compute func(in, out [][]float64) error
	// backward returns the cotangents of the operands. Among g, nil is zero.
	backward func(in, out, g []*tensor.Tensor, needed []bool) []*tensor.Tensor
	// tangent, which is optional, returns the tangents of the results, given that of the only operand.
	tangent func(out []*tensor.Tensor, t *tensor.Tensor) []*tensor.Tensor
}

func tensors(vs []*engine.Value) []*tensor.Tensor { return engine.Convert[tensor.Tensor](vs) }

func (op *operation) apply(in ...*tensor.Tensor) []*tensor.Tensor {
	return tensors(engine.ApplyMulti(nil, op, values(in...)...))
}

func (op *operation) Name() string { return op.name }

func (op *operation) VJP(n *engine.Node, g []*engine.Value, needed []bool) []*engine.Value {
	return values(op.backward(tensors(n.In), tensors(n.Out), tensors(g), needed)...)
}

func (op *operation) JVP(n *engine.Node, t []*engine.Value) []*engine.Value {
	if op.tangent == nil {
		return engine.Transpose(op, n, t)
	}
	return values(op.tangent(tensors(n.Out), tensors(t)[0])...)
}

func (op *operation) Shape(out *engine.Results, in []*engine.Value) {
	for _, shape := range op.shapes {
		out.New(raw.Float64, slices.Concat(batchOf(tensors(in)[0]), shape)...)
	}
}

func (op *operation) Batch(s *engine.Samples) []*engine.Value { return s.ApplyToWhole(op) }

func (op *operation) Run(out, in []*raw.Tensor) {
	operands, results := make([][]float64, len(in)), make([][]float64, len(out))
	for i, t := range in {
		operands[i] = raw.Read[float64](kernel.OnHost(t))
	}
	for i, t := range out {
		results[i] = pool.Make[float64](op.name, t.Size())
	}
	if in[0].Size() > 0 {
		op.computeAll((*tensor.Tensor)(engine.Wrap(in[0])), operands, results)
	}
	for i, t := range out {
		kernel.Load(t, func(host *raw.Tensor) { raw.Write(host, results[i]) })
	}
}

// elementsPerTask is about how much of a batch is worth a thread of its own.
const elementsPerTask = 1024

func (op *operation) computeAll(a *tensor.Tensor, operands, results [][]float64) {
	size := a.Dim(-2) * a.Dim(-1)
	count := a.NumElements() / size
	errs := make([]error, count)
	parallel.For(count, max(elementsPerTask/size, 1), func(lo, hi int) {
		in, out := make([][]float64, len(operands)), make([][]float64, len(results))
		for index := lo; index < hi; index++ {
			pick(in, operands, index, count)
			pick(out, results, index, count)
			errs[index] = op.computeOne(in, out)
		}
	})
	for index, err := range errs {
		if err != nil {
			panic(refuseMatrix(op.name, a, index, err))
		}
	}
}

// pick sets parts to one member of each batch.
func pick(parts, batches [][]float64, index, count int) {
	for i, batch := range batches {
		size := len(batch) / count
		parts[i] = batch[index*size:][:size:size]
	}
}

func (op *operation) computeOne(in, out [][]float64) error {
	switch {
	case !slices.ContainsFunc(in[0], func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }):
		return op.compute(in, out)
	case op.finiteOnly:
		return errNotFinite
	}
	for _, result := range out {
		for i := range result {
			result[i] = math.NaN()
		}
	}
	return nil
}

// refuseMatrix blames the matrix at a row-major position in the batch a.
func refuseMatrix(op string, a *tensor.Tensor, position int, cause error) *fault.Error {
	if a.Rank() == 2 {
		return refuse(op, list(a), "the matrix %w", cause)
	}
	index := slices.Clone(batchOf(a))
	for i, size := range slices.Backward(index) {
		index[i], position = position%size, position/size
	}
	return refuse(op, list(a), "the matrix at batch index %v %w", index, cause)
}

// refuseWhere blames the first matrix of a that a mask marks. The mask's leading dims are the batch's.
func refuseWhere(op string, a, mask *tensor.Tensor, cause error) {
	ops.Check(op, (*engine.Value)(mask), func(host *raw.Tensor) {
		first := slices.Index(raw.Read[int64](host), 1)
		if first >= 0 {
			count, _ := raw.Count(batchOf(a))
			panic(refuseMatrix(op, a, first/(host.Size()/count), cause))
		}
	})
}

// reached narrows a mask to the elements that a cotangent gives weight. One that is itself being
// differentiated may be zero only at this point, so it reaches them all.
func reached(mask, g *tensor.Tensor) *tensor.Tensor {
	if engine.Tracked(values(g)...) {
		return mask
	}
	return mask.And(g.NeScalar(0))
}
