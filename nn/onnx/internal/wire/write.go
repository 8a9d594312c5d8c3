package wire

import (
	"bytes"
	"maps"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// encoded is a message in pieces, so that a tensor's elements are not copied at each level.
type encoded struct {
	pieces [][]byte
	tail   []byte
	size   int64 // of the pieces
}

func (e *encoded) length() int64 { return e.size + int64(len(e.tail)) }

func (e *encoded) all() [][]byte { return append(e.pieces, e.tail) }

func (e *encoded) int(number protowire.Number, v int64) {
	e.tail = protowire.AppendVarint(protowire.AppendTag(e.tail, number, protowire.VarintType), uint64(v))
}

func (e *encoded) float(number protowire.Number, v float32) {
	e.tail = protowire.AppendFixed32(protowire.AppendTag(e.tail, number, protowire.Fixed32Type), math.Float32bits(v))
}

func (e *encoded) strings(number protowire.Number, list ...string) {
	for _, s := range list {
		e.tail = protowire.AppendString(protowire.AppendTag(e.tail, number, protowire.BytesType), s)
	}
}

// name writes a string unless it is empty.
func (e *encoded) name(number protowire.Number, s string) {
	if s != "" {
		e.strings(number, s)
	}
}

// message writes a field whose contents fill produces.
func (e *encoded) message(number protowire.Number, fill func(*encoded)) {
	var inner encoded
	fill(&inner)
	e.tail = protowire.AppendVarint(protowire.AppendTag(e.tail, number, protowire.BytesType), uint64(inner.length()))
	if inner.pieces == nil {
		e.tail = append(e.tail, inner.tail...)
		return
	}
	e.size, e.pieces, e.tail = e.length()+inner.size, append(e.all(), inner.pieces...), inner.tail
}

func (e *encoded) pairs(number protowire.Number, pairs map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		e.message(number, func(e *encoded) {
			e.strings(1, key)
			e.strings(2, pairs[key])
		})
	}
}

// Bytes returns the model as the contents of a file.
func (m *Model) Bytes() []byte {
	var e encoded
	m.encode(&e)
	return bytes.Join(e.all(), nil)
}

func (m *Model) encode(e *encoded) {
	e.int(1, m.IRVersion)
	e.name(2, m.Producer)
	e.message(7, m.Graph.encode)
	for _, o := range m.Opsets {
		e.message(8, o.encode)
	}
	e.pairs(14, m.Metadata)
	for _, f := range m.Functions {
		e.message(25, f.encode)
	}
}

func (o Opset) encode(e *encoded) {
	e.strings(1, o.Domain)
	e.int(2, o.Version)
}

func (g *Graph) encode(e *encoded) {
	for _, n := range g.Nodes {
		e.message(1, n.encode)
	}
	e.name(2, g.Name)
	for _, t := range g.Initializers {
		if t.Values != nil {
			e.message(15, t.encodeSparse)
		} else {
			e.message(5, t.encode)
		}
	}
	for _, v := range g.Inputs {
		e.message(11, v.encode)
	}
	for _, v := range g.Outputs {
		e.message(12, v.encode)
	}
}

func (f *Function) encode(e *encoded) {
	e.name(1, f.Name)
	e.strings(4, f.Inputs...)
	e.strings(5, f.Outputs...)
	for _, n := range f.Nodes {
		e.message(7, n.encode)
	}
	for _, o := range f.Opsets {
		e.message(9, o.encode)
	}
	e.name(10, f.Domain)
	for _, a := range f.Defaults {
		e.message(11, a.encode)
	}
	e.name(13, f.Overload)
}

func (n *Node) encode(e *encoded) {
	e.strings(1, n.Inputs...)
	e.strings(2, n.Outputs...)
	e.name(3, n.Name)
	e.name(4, n.Op)
	for _, a := range n.Attributes {
		e.message(5, a.encode)
	}
	e.name(7, n.Domain)
	e.name(8, n.Overload)
}

func (a *Attribute) encode(e *encoded) {
	e.name(1, a.Name)
	e.int(20, int64(a.Kind))
	if a.Reference != "" {
		e.name(21, a.Reference)
		return
	}
	switch a.Kind {
	case FloatKind:
		e.float(2, a.Float)
	case IntKind:
		e.int(3, a.Int)
	case StringKind:
		e.strings(4, a.String)
	case TensorKind:
		e.message(5, a.Tensor.encode)
	case GraphKind:
		e.message(6, a.Graph.encode)
	case FloatsKind:
		for _, v := range a.Floats {
			e.float(7, v)
		}
	case IntsKind:
		for _, v := range a.Ints {
			e.int(8, v)
		}
	case StringsKind:
		e.strings(9, a.Strings...)
	case TypeKind:
		e.message(14, a.Type.encode)
	case SparseKind:
		e.message(22, a.Tensor.encodeSparse)
	}
}

func (v Value) encode(e *encoded) {
	e.name(1, v.Name)
	if v.Type != nil {
		e.message(2, v.Type.encode)
	}
}

func (t *Type) encode(e *encoded) {
	e.message(protowire.Number(t.Class), func(e *encoded) {
		if t.Inner != nil {
			e.message(1, t.Inner.encode)
		}
		if t.Class == TensorClass {
			e.int(1, int64(t.Element))
		}
		if t.Ranked {
			e.message(2, func(e *encoded) {
				for _, d := range t.Shape {
					e.message(1, d.encode)
				}
			})
		}
	})
}

func (d Dim) encode(e *encoded) {
	if d.Size >= 0 {
		e.int(1, d.Size)
	} else {
		e.name(2, d.Name)
	}
}

func (t *Tensor) encode(e *encoded) {
	for _, n := range t.Dims {
		e.int(1, n)
	}
	e.int(2, int64(t.Type))
	e.name(8, t.Name)
	if t.External != nil {
		e.pairs(13, t.External)
		e.int(14, 1)
		return
	}
	e.message(9, func(e *encoded) { e.pieces, e.size = [][]byte{t.Data}, int64(len(t.Data)) })
}

func (t *Tensor) encodeSparse(e *encoded) {
	e.message(1, t.Values.encode)
	e.message(2, t.Indices.encode)
	for _, n := range t.Dims {
		e.int(3, n)
	}
}
