package onnx

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
	"github.com/adjoint-go/adjoint/tensor"
)

// Port is an input or an output of a model, as its file declares it.
type Port struct {
	Name string
	// DType is 0 if the file does not say.
	DType tensor.DType
	// Shape has -1 for each free size. It is nil if even the rank is free.
	Shape []int
	// Optional says that it may be left out.
	Optional bool

	sizes []string
}

// String returns a line such as "image float32 [batch, 3, 224, 224]".
func (p Port) String() string {
	dtype, shape := "?", "[...]"
	if p.DType != 0 {
		dtype = p.DType.String()
	}
	if p.Shape != nil {
		shape = "[" + strings.Join(p.sizes, ", ") + "]"
	}
	return fmt.Sprint(p.Name, " ", dtype, " ", shape)
}

func portsOf(values []wire.Value) []Port {
	ports := make([]Port, len(values))
	for i, v := range values {
		p, t := &ports[i], v.Type
		if p.Name, p.Optional = v.Name, t != nil && t.Class == wire.OptionalClass; p.Optional {
			t = t.Inner
		}
		if t == nil {
			continue
		}
		if p.DType = t.Element.DType(); t.Ranked {
			p.Shape = []int{}
		}
		for _, dim := range t.Shape {
			text := strconv.FormatInt(dim.Size, 10)
			if dim.Size < 0 {
				text = cmp.Or(dim.Name, "?")
			}
			p.Shape, p.sizes = append(p.Shape, int(min(dim.Size, math.MaxInt))), append(p.sizes, text)
		}
	}
	return ports
}

// checked returns the inputs in the graph's order. It reports whether any has the dtype that nn.To gave the weights.
func (m *Model) checked(op string, inputs map[string]*tensor.Tensor) (_ []*tensor.Tensor, converted bool) {
	ordered, found := make([]*tensor.Tensor, len(m.inputs)), 0
	for i, port := range m.inputs {
		x, given := inputs[port.Name]
		if given {
			found++
		}
		switch {
		case x == nil && port.Optional:
		case x == nil && op == "Forward" && i > 0:
			panic(fault.New(op, "the model takes %s, so use Apply or Run", m.listInputs()))
		case x == nil:
			panic(fault.New(op, "the input %q is missing: the model takes %s, and got %q", port.Name, m.listInputs(), slices.Sorted(maps.Keys(inputs))))
		case port.DType != 0 && x.DType() != port.DType && !m.wasConverted(port.DType, x.DType()):
			panic(fault.New(op, "the input %q must be %s, not %s; Cast it", port.Name, port.DType, x.DType()))
		case port.Shape != nil && !slices.EqualFunc(port.Shape, x.Shape(), func(want, size int) bool { return want < 0 || want == size }):
			panic(fault.New(op, "the input %q must have the shape [%s], not %v", port.Name, strings.Join(port.sizes, ", "), x.Shape()))
		}
		ordered[i], converted = x, converted || x != nil && port.DType != 0 && x.DType() != port.DType
	}
	if found < len(inputs) {
		unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(inputs)), func(name string) bool {
			return slices.ContainsFunc(m.inputs, func(p Port) bool { return p.Name == name })
		})
		panic(fault.New(op, "the model has no input %q: it takes %s", unknown[0], m.listInputs()))
	}
	return ordered, converted
}

func (m *Model) listInputs() string {
	var lines []string
	for _, port := range m.inputs {
		lines = append(lines, port.String())
	}
	return cmp.Or(strings.Join(lines, " and "), "none")
}

// wasConverted reports whether a float of the file may be another now, because nn.To has made all the weights so.
func (m *Model) wasConverted(declared, dtype tensor.DType) bool {
	weights := nn.Parameters(m)
	return declared.IsFloat() && len(weights) > 0 &&
		!slices.ContainsFunc(weights, func(w *nn.Parameter) bool { return (*train.Variable)(w).Layout().DType() != dtype })
}

// declared gives an output its dtype in the file.
func declared(op string, port Port, y *tensor.Tensor) *tensor.Tensor {
	switch dtype := y.DType(); {
	case port.DType == 0 || dtype == port.DType:
		return y
	case !dtype.IsFloat() || !port.DType.IsFloat():
		panic(fault.New(op, "the file declares its output %q as %s, and computes %s", port.Name, port.DType, dtype))
	}
	return y.Cast(port.DType)
}
