package raw

import (
	"fmt"
	"math"
)

// DType is the type of a tensor's elements. The zero value means "the default".
type DType uint8

// The dtypes. Float16 and BFloat16 are storage types that compute in float32.
const (
	Bool DType = iota + 1
	Uint8
	Int8
	Int16
	Int32
	Int64
	Float16
	BFloat16
	Float32
	Float64
)

// DTypes lists every dtype.
var DTypes = []DType{Bool, Uint8, Int8, Int16, Int32, Int64, Float16, BFloat16, Float32, Float64}

var (
	dtypeNames = [...]string{"default", "bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"}
	dtypeSizes = [256]uint8{0, 1, 1, 1, 2, 4, 8, 2, 2, 4, 8}
)

// String returns the name, such as "float32".
func (d DType) String() string {
	if d > Float64 {
		return fmt.Sprintf("DType(%d)", uint8(d))
	}
	return dtypeNames[d]
}

// Size returns the bytes in one element, or 0 if d is not a dtype.
func (d DType) Size() int { return int(dtypeSizes[d]) }

// IsFloat reports whether d is a floating-point type.
func (d DType) IsFloat() bool { return d >= Float16 && d <= Float64 }

// IsInteger reports whether d is an integer type. Bool is not one.
func (d DType) IsInteger() bool { return d >= Uint8 && d <= Int64 }

// IsHalf reports whether d is one of the 16-bit floats.
func IsHalf(d DType) bool { return d == Float16 || d == BFloat16 }

// Promote returns the dtype in which a and b combine, as in PyTorch.
func Promote(a, b DType) DType {
	switch low, high := min(a, b), max(a, b); {
	case low == Uint8 && high == Int8:
		return Int16
	case low == Float16 && high == BFloat16:
		return Float32
	default:
		return high
	}
}

// IntegerRange returns the least and greatest value of Bool or an integer dtype.
func IntegerRange(d DType) (least, greatest int64) {
	switch d {
	case Bool:
		return 0, 1
	case Uint8:
		return 0, 255
	}
	least = -1 << (8*d.Size() - 1)
	return least, ^least
}

// Holds reports whether v is a value of Bool or an integer dtype.
func Holds(d DType, v float64) bool {
	least, greatest := IntegerRange(d)
	return v == math.Trunc(v) && v >= float64(least) && v < float64(greatest)+1
}
