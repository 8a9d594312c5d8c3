package graph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/ops"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/operators"
	"github.com/adjoint-go/adjoint/tensor"
)

// A file does not say which of its constants were trained, so that is told from how they are stored and used.

// findWeights makes parameters and buffers of some constants. The others are copied, which frees the file's memory.
func (b *builder) findWeights() {
	roles, layers := b.model.main.roles()
	kept, isOurs := initializer, b.file.Producer == "adjoint"
	if !isOurs && !slices.ContainsFunc(b.constants, func(v *value) bool { return v.storedIn == initializer && v.constant().DType().IsFloat() }) {
		kept = constantNode // as PaddlePaddle's files do
	}
	copies := map[*tensor.Tensor]*tensor.Tensor{}
	for _, v := range b.constants {
		t := v.constant()
		role, used := roles[v]
		mayTrain := used && v.storedIn != elsewhere && t.DType().IsFloat() && t.NumElements() > 0 && !role.Has(operators.Read|operators.Setting)
		switch {
		case mayTrain && role.Has(operators.Statistic):
			v.buffer, v.constant = nn.NewBuffer(t), nil
			b.model.Members[b.freeName(v.name)] = v.buffer
		case mayTrain && v.storedIn == kept && (isOurs || looksTrained(v, role)):
			b.addParameter(v, layers[v])
		default:
			if copies[t] == nil {
				copies[t] = (*tensor.Tensor)(ops.Clone((*engine.Value)(t)))
			}
			copied := copies[t]
			v.constant = func() *tensor.Tensor { return copied }
		}
	}
	b.model.main.each(useLayer)
	clear(b.decoded)
	b.file, b.functions, b.constants = nil, nil, nil
}

// roles returns, for each value in use, all that it is to any node. What a setting is computed from is a
// setting too, as long as no data goes into it. It also returns the first layer that could hold each.
func (g *graph) roles() (map[*value]operators.Role, map[*value]*operators.Layer) {
	roles, layers, fromData := map[*value]operators.Role{}, map[*value]*operators.Layer{}, map[*value]bool{}
	isData := func(v *value) bool { return fromData[v] || v.constant == nil && v.producer == nil }
	var nodes []*node
	g.each(func(n *node) {
		nodes = append(nodes, n)
		for i, v := range n.in {
			roles[v] |= n.inputs[i].Role
		}
		data := !n.isPure() || slices.ContainsFunc(n.causes(), isData)
		for _, v := range n.out {
			fromData[v] = data
		}
		if matrix, layer := n.matrix(); matrix != nil && layers[matrix] == nil {
			layers[matrix] = &layer
		}
	})
	for _, n := range slices.Backward(nodes) {
		var handed operators.Role
		for _, v := range n.out {
			if v != nil && !fromData[v] {
				handed |= roles[v] & (operators.Read | operators.Setting | operators.Statistic)
			}
		}
		for _, v := range n.causes() {
			roles[v] |= handed
		}
	}
	return roles, layers
}

// matrix returns what a layer could hold for the node, and how, or nil. It looks through a Transpose.
func (n *node) matrix() (*value, operators.Layer) {
	if n.op == nil || n.op.Layer == nil {
		return nil, operators.Layer{}
	}
	layer := *n.op.Layer
	v := n.in[layer.Weight]
	if from := v.producer; from != nil && from.op != nil && from.op.Transposes {
		v, layer.Transposed = from.in[0], !layer.Transposed
	}
	return v, layer
}

// looksTrained tells weights from the single numbers of formulas, and from masks.
func looksTrained(v *value, role operators.Role) bool {
	t := v.constant()
	if t.NumElements() == 1 {
		return t.Rank() > 0 && role.Has(operators.Learned) || strings.HasSuffix(v.name, "weight") || strings.HasSuffix(v.name, "bias")
	}
	const mask = -1e30
	return role.Has(operators.Learned) || t.Min().Item() > mask
}

// freeName returns a name that no member has. Graphs within a model may repeat one.
func (b *builder) freeName(name string) string {
	taken := func(name string) bool {
		members := b.model.Members
		return members[name] != nil || members[name+".weight"] != nil || members[strings.TrimSuffix(name, ".weight")] != nil
	}
	if name == "" || taken(name) {
		for i, base := len(b.model.Members), name; name == base || taken(name); i++ {
			name = fmt.Sprintf("%s#%d", base, i)
		}
	}
	return name
}

// addParameter puts a matrix in a Linear or an Embedding, if it has a place for one.
func (b *builder) addParameter(v *value, layer *operators.Layer) {
	t, name := v.constant(), b.freeName(v.name)
	inLayer := layer != nil && t.Rank() == 2
	if v.transposed = inLayer && layer.Transposed; v.transposed {
		t = t.T()
	}
	v.parameter, v.constant = nn.NewParameter(t), nil
	if inLayer {
		b.model.Members[strings.TrimSuffix(name, ".weight")] = layerOf(layer, v.parameter, nil)
	} else {
		b.model.Members[name] = v.parameter
	}
}

func layerOf(layer *operators.Layer, weight, bias *nn.Parameter) nn.Module {
	if layer.Table {
		return &nn.Embedding{Weight: weight}
	}
	return &nn.Linear{Weight: weight, Bias: bias}
}

// useLayer has a layer do a node's work, so that quantised weights and adapters take effect.
func useLayer(n *node) {
	weight, wanted := n.matrix()
	if weight == nil || weight.parameter == nil || len(weight.parameter.Shape()) != 2 || weight.transposed != wanted.Transposed {
		return
	}
	layer := n.op.Layer
	layer.Shape, n.in[layer.Weight] = weight.parameter.Shape(), nil
	var bias *nn.Parameter
	if v := n.in[layer.Bias]; layer.Bias > 0 && v != nil && v.parameter != nil && slices.Equal(v.parameter.Shape(), layer.Shape[:1]) {
		bias, n.in[layer.Bias] = v.parameter, nil
	}
	layer.Module, n.layered = layerOf(layer, weight.parameter, bias), weight.parameter
}
