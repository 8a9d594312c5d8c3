package ops

import (
	"fmt"
	"slices"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/engine"
)

// maxReach bounds strides, padding and dilation, so that sizes computed from them cannot overflow.
const maxReach = 1 << 24

func checkMoves(stride, padding, dilation [2]int) error {
	for axis := range 2 {
		if min(stride[axis], dilation[axis], padding[axis]+1) < 1 || max(stride[axis], dilation[axis], padding[axis]) > maxReach {
			return fmt.Errorf("stride %v and dilation %v must be in [1, %d], and padding %v in [0, %[3]d]", stride, dilation, maxReach, padding)
		}
	}
	return nil
}

func checkConv(op string, x, weight, bias value, g kernel.Geometry, channels, filters func() int) {
	in := []value{x, weight}
	if x.Rank() != 4 || weight.Rank() != 4 {
		panic(engine.Refuse(op, in, "the input must be [batch, channels, height, width], and the weight of rank 4"))
	}
	if err := checkMoves(g.Stride, g.Padding, g.Dilation); err != nil {
		panic(engine.Refuse(op, in, "%w", err))
	}
	switch {
	case g.Groups < 1 || weight.Shape()[0]%g.Groups != 0:
		panic(engine.Refuse(op, in, "%d groups do not divide the weight's first dim", g.Groups))
	case x.Shape()[1] != channels():
		panic(engine.Refuse(op, in, "the input has %d channels, and the weight takes %d", x.Shape()[1], channels()))
	case weight.Shape()[2] == 0 || weight.Shape()[3] == 0:
		panic(engine.Refuse(op, in, "the kernel is empty"))
	case bias != nil && !slices.Equal(bias.Shape(), []int{filters()}):
		panic(engine.Refuse(op, append(in, bias), "the bias must have one value for each of the %d output channels", filters()))
	}
}

// Conv cross-correlates images with weights [out, in/groups, height, width]. The bias may be nil.
func Conv(op string, x, weight, bias value, g kernel.Geometry) value {
	conv := planConv(op, x, weight, bias, g)
	return convolve(x, weight, bias, func(in []value) value { return engine.Apply(conv, in...) })
}

func planConv(op string, x, weight, bias value, g kernel.Geometry) convOp {
	checkConv(op, x, weight, bias, g, func() int { return weight.Shape()[1] * g.Groups }, func() int { return weight.Shape()[0] })
	shape := [4]int{x.Shape()[0], weight.Shape()[0]}
	for axis := range 2 {
		room := x.Shape()[2+axis] + 2*g.Padding[axis] - (weight.Shape()[2+axis]-1)*g.Dilation[axis] - 1
		if room < 0 {
			panic(engine.Refuse(op, []value{x, weight}, "the kernel is larger than the padded input"))
		}
		shape[2+axis] = room/g.Stride[axis] + 1
	}
	return convOp{Geometry: g, role: convOutput, shape: shape}
}

// ConvTranspose is the transpose of Conv, with weights [in, out/groups, height, width]. The extra
// rows and columns choose among the sizes that a strided Conv maps to the input's.
func ConvTranspose(op string, x, weight, bias value, g kernel.Geometry, extra [2]int) value {
	checkConv(op, x, weight, bias, g, func() int { return weight.Shape()[0] }, func() int { return weight.Shape()[1] * g.Groups })
	shape := [4]int{x.Shape()[0], weight.Shape()[1] * g.Groups}
	for axis := range 2 {
		if extra[axis] < 0 || extra[axis] >= max(g.Stride[axis], g.Dilation[axis]) {
			panic(engine.Refuse(op, []value{x, weight}, "output padding %v must be below the stride or the dilation", extra))
		}
		shape[2+axis] = (x.Shape()[2+axis]-1)*g.Stride[axis] - 2*g.Padding[axis] + (weight.Shape()[2+axis]-1)*g.Dilation[axis] + extra[axis] + 1
		if shape[2+axis] < 1 || x.Shape()[2+axis] == 0 {
			panic(engine.Refuse(op, []value{x, weight}, "the output would be empty"))
		}
	}
	return convolve(x, weight, bias, func(in []value) value { return convOp{Geometry: g, role: convInput, shape: shape}.spread(in, extra) })
}

// spread applies a transposed convolution to an input, weights and perhaps a bias.
func (op convOp) spread(in []value, extra [2]int) value {
	// Extra rows beyond the stride lie outside what Conv maps to x: they meet zeros added to it.
	for axis := range 2 {
		if size, more := in[0].Shape()[2+axis], extra[axis]/op.Stride[axis]; more > 0 {
			in[0] = Embed(in[0], Range{2 + axis, 0, size, 1}, size+more)
		}
	}
	y := engine.Apply(op, in[:2]...)
	if len(in) == 2 {
		return y
	}
	return Add(y, Reshape(in[2], op.shape[1], 1, 1))
}

// A convolution ties an input, weights and an output together in one sum of triple products.
// Each role is a primitive that computes its member from the other two, so they differentiate
// into each other.
type convRole uint8

const (
	convOutput convRole = iota // from the input, the weights and an optional bias
	convInput                  // from the output and the weights
	convWeight                 // from the input and the output
)

var convOperands = [...][2]convRole{
	convOutput: {convInput, convWeight},
	convInput:  {convOutput, convWeight},
	convWeight: {convInput, convOutput},
}

// groupedAxis returns the axis that the groups divide.
func (r convRole) groupedAxis() int {
	if r == convWeight {
		return 0
	}
	return 1
}

type convOp struct {
	kernel.Geometry
	role  convRole
	shape [4]int
	masks kernel.Masks // as in productOp
}

func (convOp) Name() string { return "Conv" }

func (op convOp) Shape(out results, in []value) {
	if op.role == convWeight {
		out.New(in[0].DType(), op.shape[:]...)
	} else {
		declareImage(out, in[0].DType(), op.shape)
	}
}

func (op convOp) Run(out, in tensors) {
	switch empty := in[0].Size() == 0 || in[1].Size() == 0; {
	case empty && len(in) == 3:
		kernel.Compute(kernel.Copy{}, out[0], in[2].Reshape(op.shape[1], 1, 1))
	case empty:
		kernel.Compute(kernel.Fill{}, out[0])
	case op.role == convOutput:
		kernel.Call(kernel.Conv{Geometry: op.Geometry, Masks: op.masks}, out, in)
	case op.role == convInput:
		kernel.Call(kernel.ConvInputGrad{Geometry: op.Geometry, Masks: op.masks}, out, in)
	default:
		kernel.Call(kernel.ConvWeightGrad{Geometry: op.Geometry, Masks: op.masks}, out, in)
	}
}

func (op convOp) VJP(n node, i int, g value) value {
	if i == 2 {
		return Sum(g, Reduction{Axes: 0b1101})
	}
	var members [3]value
	roles := convOperands[op.role]
	members[op.role], members[roles[0]], members[roles[1]] = g, n.In[0], n.In[1]
	var masks [3]bool
	masks[op.role], masks[roles[0]], masks[roles[1]] = true, op.masks[0], op.masks[1]
	a, b := convOperands[roles[i]][0], convOperands[roles[i]][1]
	return engine.Apply(convOp{op.Geometry, roles[i], [4]int(n.In[i].Shape()), kernel.Masks{masks[a], masks[b]}}, members[a], members[b])
}

func (op convOp) JVP(n node, i int, t value) value {
	if i == 2 {
		return Expand(Reshape(t, op.shape[1], 1, 1), op.shape[:]...)
	}
	op.masks[i] = true
	return bilinear(op, n, i, t)
}

func (op convOp) Batch(s samples) []value {
	if op.role != convWeight && !slices.Contains(s.Batched[1:], true) {
		op.shape = timesSamples(s, op.shape, 0)
		return unmerged(s, engine.ApplyConstants(nil, op, append([]value{mergeAxes(s.In[0], 0)}, s.In[1:]...)...))
	}
	// Each sample has weights of its own, as a group of channels does.
	in := make([]value, len(s.In))
	for i := range in {
		axis := 0 // of a bias
		if i < 2 {
			axis = convOperands[op.role][i].groupedAxis()
		}
		in[i] = foldInto(s.Whole(i), axis)
	}
	axis := op.role.groupedAxis()
	op.Groups, op.shape = op.Groups*s.Size, timesSamples(s, op.shape, axis)
	return unfoldFrom(s, engine.Apply(op, in...), axis)
}

// declareImage declares an NCHW result with its channels last in memory.
func declareImage(out results, dtype raw.DType, shape [4]int) {
	strides := raw.ChannelsLast(shape)
	out.NewStrided(dtype, shape[:], strides[:])
}
