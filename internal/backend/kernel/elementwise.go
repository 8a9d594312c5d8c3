package kernel

import (
	"github.com/adjoint-go/adjoint/internal/core/random"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// The inputs of the specs in this file broadcast to the output's shape, and may be of lower rank.

// Copy sets Out[0] to In[0], which may have any dtype. Numbers convert as in raw.Write.
type Copy struct{}

// Fill sets every element of Out[0] to Value.
type Fill struct{ Value float64 }

// Map sets Out[0] to a derivative of Func at In[0], In[1], ...; the zero Order is its value.
// On Bool and integer operands it is Func.Integer, whose arguments the operation has checked.
// For Add, Sub and Mul, Out[0] may be In[0] itself.
type Map struct {
	Func  *scalar.Function
	Order scalar.Order
}

// Chain sets Out[0] to In[0] times a derivative of Func at In[1], In[2], ... It gives zero wherever
// In[0] is zero, whatever the derivative, and if Func.Selects also wherever the derivative is zero.
// The operands are floats, and the derivative is not one that is zero everywhere.
type Chain struct {
	Func  *scalar.Function
	Order scalar.Order
}

// Relation is a comparison. Greater-than is Less with the operands swapped.
type Relation uint8

// The relations. Only NotEqual holds for NaN.
const (
	Equal Relation = iota
	NotEqual
	Less
	LessOrEqual
)

// Compare sets the Bool Out[0] to whether In[0] stands in a relation to In[1].
type Compare struct{ Relation Relation }

// Where sets Out[0] to In[1] where the Bool In[0] holds, and to In[2] elsewhere.
type Where struct{}

// Distribution is a kind of random number.
type Distribution uint8

// The distributions, with the draw that element i takes.
const (
	Uniform Distribution = iota // Key.Uniform(i, Precision(dtype))
	Normal                      // member i%2 of Key.NormalPair(i/2)
	Integer                     // Low + Key.Below(i, High-Low)
	Dropout                     // 0 where Key.Uniform(i, 53) < Rate, and 1/(1-Rate) elsewhere
)

// Random fills Out[0], which is row-major and never a half float.
type Random struct {
	Distribution Distribution
	Key          random.Key
	Low, High    int64
	Rate         float64
}

// Precision returns the bits in the significand of a float dtype.
func Precision(dtype raw.DType) int {
	return [...]int{raw.Float16: 11, raw.BFloat16: 8, raw.Float32: 24, raw.Float64: 53}[dtype]
}

// Name implements Spec.
func (Copy) Name() string { return "Copy" }

// Name implements Spec.
func (Fill) Name() string { return "Fill" }

// Name implements Spec.
func (Map) Name() string { return "Map" }

// Name implements Spec.
func (Chain) Name() string { return "Chain" }

// Name implements Spec.
func (Compare) Name() string { return "Compare" }

// Name implements Spec.
func (Where) Name() string { return "Where" }

// Name implements Spec.
func (Random) Name() string { return "Random" }
