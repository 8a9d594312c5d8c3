// Package wire reads and writes ONNX files as plain Go structs. It knows the format, and nothing of
// what the operators mean. Fields that do not affect a model's results are skipped.
package wire

// Model is the contents of a file.
type Model struct {
	IRVersion int64
	Producer  string
	Opsets    []Opset
	Graph     *Graph
	Functions []*Function
	Metadata  map[string]string
}

// Opset is the version of a domain's operators that a model uses. The default domain is "".
type Opset struct {
	Domain  string
	Version int64
}

// Graph is a list of nodes, each of which comes after those that it reads from.
type Graph struct {
	Name            string
	Nodes           []*Node
	Initializers    []*Tensor
	Inputs, Outputs []Value
}

// Function is an operator that the model itself defines.
type Function struct {
	Name, Domain, Overload string
	Inputs, Outputs        []string
	Defaults               []*Attribute
	Nodes                  []*Node
	Opsets                 []Opset
}

// Node is one use of an operator. An optional input or output that is left out has the name "".
type Node struct {
	Name, Op, Domain, Overload string
	Inputs, Outputs            []string
	Attributes                 []*Attribute
}

// AttributeKind says which field of an Attribute holds its value.
type AttributeKind int32

// The kinds, numbered as in the format.
const (
	FloatKind   AttributeKind = 1
	IntKind     AttributeKind = 2
	StringKind  AttributeKind = 3
	TensorKind  AttributeKind = 4
	GraphKind   AttributeKind = 5
	FloatsKind  AttributeKind = 6
	IntsKind    AttributeKind = 7
	StringsKind AttributeKind = 8
	SparseKind  AttributeKind = 11 // the value is in Tensor
	TypeKind    AttributeKind = 13
)

// Attribute is a setting of a node.
type Attribute struct {
	Name string
	Kind AttributeKind
	// Reference, inside a function, names the caller's attribute that supplies the value.
	Reference string

	Float   float32
	Int     int64
	String  string
	Tensor  *Tensor
	Graph   *Graph
	Floats  []float32
	Ints    []int64
	Strings []string
	Type    *Type
}

// Int returns an attribute that holds an integer.
func Int(name string, v int64) *Attribute { return &Attribute{Name: name, Kind: IntKind, Int: v} }

// Ints returns an attribute that holds a list of integers.
func Ints(name string, v ...int64) *Attribute { return &Attribute{Name: name, Kind: IntsKind, Ints: v} }

// Float returns an attribute that holds a float.
func Float(name string, v float32) *Attribute {
	return &Attribute{Name: name, Kind: FloatKind, Float: v}
}

// String returns an attribute that holds text.
func String(name, v string) *Attribute { return &Attribute{Name: name, Kind: StringKind, String: v} }

// Value declares an input or an output of a graph. Type is nil if the file does not say.
type Value struct {
	Name string
	Type *Type
}

// TypeClass says what sort of thing a value is.
type TypeClass int32

// The classes, numbered as the fields that hold them.
const (
	TensorClass   TypeClass = 1
	SequenceClass TypeClass = 4
	MapClass      TypeClass = 5
	SparseClass   TypeClass = 8
	OptionalClass TypeClass = 9
)

// Type describes a value.
type Type struct {
	Class TypeClass

	// Of a tensor. Shape counts only if Ranked.
	Element DataType
	Ranked  bool
	Shape   []Dim

	// Of a sequence or an optional.
	Inner *Type
}

// Dim is one size of a shape. A free one has the Size -1, and perhaps a Name.
type Dim struct {
	Size int64
	Name string
}

// Tensor is an array of elements.
type Tensor struct {
	Name string
	Type DataType
	Dims []int64
	// Data is little-endian and row-major, whichever field of the file held it. It may share the file's memory.
	Data []byte
	// External says where Data lies in another file. Load resolves it.
	External map[string]string

	// A sparse tensor has no Data. It is zero except at the Indices.
	Values, Indices *Tensor
}
