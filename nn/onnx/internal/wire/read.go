package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// The limits of a file.
const (
	// MaxFileSize is protobuf's own limit. Larger models keep their weights in other files.
	MaxFileSize = 1<<31 - 1
	// MaxNesting bounds messages within messages. A graph inside another takes three levels.
	MaxNesting = 200
	// MaxFields bounds the fields of all messages together, since each can cost far more memory than
	// its bytes. The elements of a tensor or a list do not count.
	MaxFields = 1 << 22
)

// reader holds what all the messages of a file share. After an error, each has no more fields.
type reader struct {
	err           error
	depth, fields int
	external      []*Tensor
}

// field is one entry of a message.
type field struct {
	r      *reader
	number protowire.Number
	kind   protowire.Type
	scalar uint64
	data   []byte
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

var errMalformed = errors.New("it is not an ONNX file, or it is truncated or corrupt")

// message yields the fields of the message that f holds.
func (f field) message() iter.Seq[field] {
	return func(yield func(field) bool) {
		r, data := f.r, f.bytes()
		if r.depth++; r.depth > MaxNesting {
			r.fail(fmt.Errorf("its messages nest deeper than the limit of %d", MaxNesting))
		}
		defer func() { r.depth-- }()
		for len(data) > 0 && r.err == nil {
			next := field{r: r}
			var size int
			if next.number, next.kind, size = protowire.ConsumeTag(data); size < 0 {
				r.fail(errMalformed)
				return
			}
			if data = next.consume(data[size:]); next.kind == protowire.BytesType {
				r.fields++
			}
			if r.fields > MaxFields {
				r.fail(fmt.Errorf("it has more fields than the limit of %d", MaxFields))
			}
			if r.err != nil || !yield(next) {
				return
			}
		}
	}
}

// consume reads f's value from the front of data, and returns the rest.
func (f *field) consume(data []byte) []byte {
	size := -1
	switch f.kind {
	case protowire.VarintType:
		f.scalar, size = protowire.ConsumeVarint(data)
	case protowire.Fixed64Type:
		f.scalar, size = protowire.ConsumeFixed64(data)
	case protowire.Fixed32Type:
		var bits uint32
		bits, size = protowire.ConsumeFixed32(data)
		f.scalar = uint64(bits)
	case protowire.BytesType:
		f.data, size = protowire.ConsumeBytes(data)
	}
	if size < 0 {
		f.r.fail(errMalformed)
		return nil
	}
	return data[size:]
}

func (f field) expect(kind protowire.Type) field {
	if f.kind != kind {
		f.r.fail(errMalformed)
	}
	return f
}

func (f field) bytes() []byte  { return f.expect(protowire.BytesType).data }
func (f field) string() string { return string(f.bytes()) }
func (f field) int() int64     { return int64(f.expect(protowire.VarintType).scalar) }

// numbers yields the bits of a repeated number, which is either packed or alone in its field.
func (f field) numbers(kind protowire.Type) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		if f.kind != protowire.BytesType {
			yield(f.expect(kind).scalar)
			return
		}
		element := field{r: f.r, kind: kind}
		for data := f.data; len(data) > 0; {
			if data = element.consume(data); f.r.err != nil || !yield(element.scalar) {
				return
			}
		}
	}
}

func (f field) appendInts(list []int64) []int64 {
	for bits := range f.numbers(protowire.VarintType) {
		list = append(list, int64(bits))
	}
	return list
}

// Parse reads a model, whose tensors may share data. It does not read external data.
func Parse(data []byte) (*Model, error) { return new(reader).model(data) }

// ParseTensor reads a file that holds one tensor, as ONNX's tests and model zoo keep their inputs.
func ParseTensor(data []byte) (*Tensor, error) {
	r := new(reader)
	t := field{r: r, kind: protowire.BytesType, data: data}.tensor()
	return t, r.err
}

func (r *reader) model(data []byte) (*Model, error) {
	m := &Model{Metadata: map[string]string{}}
	for f := range (field{r: r, kind: protowire.BytesType, data: data}).message() {
		switch f.number {
		case 1:
			m.IRVersion = f.int()
		case 2:
			m.Producer = f.string()
		case 7:
			if m.Graph != nil { // protobuf would merge the two
				r.fail(errors.New("it holds more than one graph"))
			}
			m.Graph = f.graph()
		case 8:
			m.Opsets = append(m.Opsets, f.opset())
		case 14:
			f.addPair(m.Metadata)
		case 25:
			m.Functions = append(m.Functions, f.function())
		}
	}
	if m.Graph == nil {
		r.fail(errMalformed)
	}
	if r.err != nil {
		return nil, r.err
	}
	return m, nil
}

func (f field) addPair(pairs map[string]string) {
	var key, value string
	for f := range f.message() {
		switch f.number {
		case 1:
			key = f.string()
		case 2:
			value = f.string()
		}
	}
	pairs[key] = value
}

// domain gives the default domain one name, of the two that it has.
func (f field) domain() string {
	if name := f.string(); name != "ai.onnx" {
		return name
	}
	return ""
}

func (f field) opset() (o Opset) {
	for f := range f.message() {
		switch f.number {
		case 1:
			o.Domain = f.domain()
		case 2:
			o.Version = f.int()
		}
	}
	return o
}

func (f field) graph() *Graph {
	g := new(Graph)
	for f := range f.message() {
		switch f.number {
		case 1:
			g.Nodes = append(g.Nodes, f.node())
		case 2:
			g.Name = f.string()
		case 5:
			g.Initializers = append(g.Initializers, f.tensor())
		case 11:
			g.Inputs = append(g.Inputs, f.value())
		case 12:
			g.Outputs = append(g.Outputs, f.value())
		case 15:
			g.Initializers = append(g.Initializers, f.sparse())
		}
	}
	return g
}

func (f field) function() *Function {
	fn := new(Function)
	for f := range f.message() {
		switch f.number {
		case 1:
			fn.Name = f.string()
		case 4:
			fn.Inputs = append(fn.Inputs, f.string())
		case 5:
			fn.Outputs = append(fn.Outputs, f.string())
		case 7:
			fn.Nodes = append(fn.Nodes, f.node())
		case 9:
			fn.Opsets = append(fn.Opsets, f.opset())
		case 10:
			fn.Domain = f.domain()
		case 11:
			fn.Defaults = append(fn.Defaults, f.attribute())
		case 13:
			fn.Overload = f.string()
		}
	}
	return fn
}

func (f field) node() *Node {
	n := new(Node)
	for f := range f.message() {
		switch f.number {
		case 1:
			n.Inputs = append(n.Inputs, f.string())
		case 2:
			n.Outputs = append(n.Outputs, f.string())
		case 3:
			n.Name = f.string()
		case 4:
			n.Op = f.string()
		case 5:
			n.Attributes = append(n.Attributes, f.attribute())
		case 7:
			n.Domain = f.domain()
		case 8:
			n.Overload = f.string()
		}
	}
	return n
}

func (f field) attribute() *Attribute {
	a := new(Attribute)
	for f := range f.message() {
		switch f.number {
		case 1:
			a.Name = f.string()
		case 2:
			a.Float = math.Float32frombits(uint32(f.expect(protowire.Fixed32Type).scalar))
		case 3:
			a.Int = f.int()
		case 4:
			a.String = f.string()
		case 5:
			a.Tensor = f.tensor()
		case 6:
			a.Graph = f.graph()
		case 7:
			for bits := range f.numbers(protowire.Fixed32Type) {
				a.Floats = append(a.Floats, math.Float32frombits(uint32(bits)))
			}
		case 8:
			a.Ints = f.appendInts(a.Ints)
		case 9:
			a.Strings = append(a.Strings, f.string())
		case 14:
			a.Type = f.valueType()
		case 20:
			a.Kind = AttributeKind(f.int())
		case 21:
			a.Reference = f.string()
		case 22:
			a.Tensor = f.sparse()
		}
	}
	return a
}

func (f field) value() (v Value) {
	for f := range f.message() {
		switch f.number {
		case 1:
			v.Name = f.string()
		case 2:
			v.Type = f.valueType()
		}
	}
	return v
}

func (f field) valueType() (t *Type) {
	for f := range f.message() {
		switch class := TypeClass(f.number); class {
		case TensorClass:
			t = f.tensorType()
		case SequenceClass, OptionalClass:
			t = &Type{Class: class}
			for f := range f.message() {
				if f.number == 1 {
					t.Inner = f.valueType()
				}
			}
		case MapClass, SparseClass:
			t = &Type{Class: class}
		}
	}
	return t
}

func (f field) tensorType() *Type {
	t := &Type{Class: TensorClass}
	for f := range f.message() {
		switch f.number {
		case 1:
			t.Element = DataType(f.int())
		case 2:
			t.Ranked = true
			for f := range f.message() {
				if f.number == 1 {
					t.Shape = append(t.Shape, f.dim())
				}
			}
		}
	}
	return t
}

func (f field) dim() Dim {
	d := Dim{Size: -1}
	for f := range f.message() {
		switch f.number {
		case 1:
			d.Size = max(f.int(), -1) // some exporters write a free size as a negative one
		case 2:
			d.Name = f.string()
		}
	}
	return d
}

func (f field) tensor() *Tensor {
	t, external, isExternal := new(Tensor), map[string]string{}, false
	var integers []int64 // their width is known only at the end
	for f := range f.message() {
		switch f.number {
		case 1:
			t.Dims = f.appendInts(t.Dims)
		case 2:
			t.Type = DataType(f.int())
		case 3:
			f.r.fail(errors.New("a tensor is stored in segments, which is not supported"))
		case 4:
			for bits := range f.numbers(protowire.Fixed32Type) {
				t.Data = binary.LittleEndian.AppendUint32(t.Data, uint32(bits))
			}
		case 5, 7:
			integers = f.appendInts(integers)
		case 8:
			t.Name = f.string()
		case 9:
			t.Data = f.bytes()[:len(f.data):len(f.data)]
		case 10:
			for bits := range f.numbers(protowire.Fixed64Type) {
				t.Data = binary.LittleEndian.AppendUint64(t.Data, bits)
			}
		case 13:
			f.addPair(external)
		case 14:
			isExternal = f.int() == 1
		}
	}
	width := t.Type.DType().Size()
	for _, bits := range integers {
		t.Data = binary.LittleEndian.AppendUint64(t.Data, uint64(bits))[:len(t.Data)+width]
	}
	if isExternal {
		t.External, f.r.external = external, append(f.r.external, t)
	}
	return t
}

func (f field) sparse() *Tensor {
	t := &Tensor{Values: new(Tensor)}
	for f := range f.message() {
		switch f.number {
		case 1:
			t.Values = f.tensor()
		case 2:
			t.Indices = f.tensor()
		case 3:
			t.Dims = f.appendInts(t.Dims)
		}
	}
	t.Name, t.Type = t.Values.Name, t.Values.Type
	return t
}
