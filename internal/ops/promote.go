package ops

import (
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// ResultType returns the dtype in which operands combine. As in PyTorch, one of rank 0 counts only
// if it is of a higher kind (bool, integer, float) than all the others.
func ResultType(in ...value) raw.DType {
	var arrays, scalars raw.DType
	for _, v := range in {
		if v.Rank() == 0 {
			scalars = raw.Promote(scalars, v.DType())
		} else {
			arrays = raw.Promote(arrays, v.DType())
		}
	}
	if kind(scalars) > kind(arrays) {
		return scalars
	}
	return arrays
}

func kind(d raw.DType) int {
	switch {
	case d.IsFloat():
		return 3
	case d.IsInteger():
		return 2
	case d == raw.Bool:
		return 1
	}
	return 0
}

// FloatType returns d if it is a float, and Float32 otherwise.
func FloatType(d raw.DType) raw.DType {
	if d.IsFloat() {
		return d
	}
	return raw.Float32
}

// ComputeType returns the float type that a computation of several steps on d should run in.
func ComputeType(d raw.DType) raw.DType { return max(d, raw.Float32) }

// promoted casts operands to their ResultType. The last is left out if it is nil, as a bias may be.
func promoted(in ...value) []value {
	if last := len(in) - 1; in[last] == nil {
		in = in[:last]
	}
	for _, v := range in[1:] {
		if v.Raw().DType() != in[0].Raw().DType() {
			return CastAll(ResultType(in...), in)
		}
	}
	return in
}

// CastAll converts operands to one dtype. It returns the slice itself if they all have it.
func CastAll(dtype raw.DType, in []value) []value {
	for _, v := range in {
		if v.DType() != dtype {
			cast := make([]value, len(in))
			for i := range in {
				cast[i] = Cast(in[i], dtype)
			}
			return cast
		}
	}
	return in
}

// Cast converts x's elements.
func Cast(x value, dtype raw.DType) value { return engine.Cast(x, dtype) }

// Move copies x to another backend or device.
func Move(x value, place *raw.Place) value {
	if x.Place() == place {
		return x
	}
	return engine.Apply(moveOp{place}, x)
}

type moveOp struct{ place *raw.Place }

func (moveOp) Name() string                        { return "To" }
func (moveOp) VJP(n node, _ int, g value) value    { return Move(g, n.In[0].Place()) }
func (op moveOp) JVP(_ node, _ int, t value) value { return Move(t, op.place) }

func (op moveOp) Shape(out results, in []value) {
	out.Place = op.place
	out.New(in[0].DType(), in[0].Shape()...)
}

func (op moveOp) Batch(s samples) []value { return s.ApplyToWhole(op) }

func (moveOp) Run(out, in tensors) { kernel.Transfer(out[0], in[0]) }
