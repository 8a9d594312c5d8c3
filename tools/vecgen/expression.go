package main

import (
	"fmt"
	"math"
)

// Type is the type of a lane. Its value is its size in bytes.
type Type int

// The lane types.
const (
	F32 Type = 4
	F64 Type = 8
)

// Pick returns the argument that belongs to the type.
func Pick[T any](t Type, for32, for64 T) T {
	if t == F32 {
		return for32
	}
	return for64
}

// MantissaBits returns the number of stored bits in the significand.
func (t Type) MantissaBits() int { return Pick(t, 23, 52) }

// Bias returns the bias of the exponent.
func (t Type) Bias() int { return Pick(t, 127, 1023) }

// Epsilon returns the largest relative error of one rounding.
func (t Type) Epsilon() float64 { return Pick(t, 0x1p-24, 0x1p-53) }

// MinNormal returns the least positive number that is not subnormal.
func (t Type) MinNormal() float64 { return Pick(t, 0x1p-126, 0x1p-1022) }

// Round returns the number of the type that is nearest to x.
func (t Type) Round(x float64) float64 { return Pick(t, float64(float32(x)), x) }

// Bits returns the encoding of x in the type.
func (t Type) Bits(x float64) uint64 {
	return Pick(t, uint64(math.Float32bits(float32(x))), math.Float64bits(x))
}

// SignBit returns the bit that holds the sign.
func (t Type) SignBit() uint64 { return 1 << (8*t - 1) }

type operation int

const (
	opConstant operation = iota // imm holds the bits
	opScalar
	opLoad
	opAdd
	opSub
	opMul
	opDiv
	opMax
	opMin
	opSqrt
	opRound // imm is the mode
	opFMA
	opFMS
	opFNMA
	opAnd
	opOr
	opXor
	opAndNot // ^first & second
	opAddBits
	opSubBits
	opShiftLeft // imm is the count
	opShiftRight
	opCompare // imm is the predicate
	opBoth
	opEither
	opSelect
	opKeep // the second argument where the mask holds, else zero
	opWiden
	opNarrow

	// These appear only once a kernel is lowered to registers.
	opStore
	opTailMask
	opLoadWide
	opJoin
	opMaskToBits
	opSpill
	opReload
)

// node is one operation. Equal nodes are one node, so a repeated formula is computed once.
type node struct {
	op   operation
	Type Type
	args [3]*node
	imm  uint64
	name string
}

// V is a number in each lane.
type V = *node

// Mask is a truth value in each lane. It selects among values of the type that it compared.
type Mask struct{ node *node }

// Operand is a V or a constant, which takes the type of the values beside it.
// An int or a float64 stands for that number, and a uint64 for that pattern of bits.
type Operand interface{ V | int | float64 | uint64 }

var nodes = map[node]V{}

func intern(n node) V {
	if nodes[n] == nil {
		nodes[n] = &n
	}
	return nodes[n]
}

// Const returns a constant of the type. A V of that type is returned as it is.
func Const[A Operand](t Type, a A) V { return operand(t, a) }

func operand(t Type, a any) V {
	switch a := a.(type) {
	case int:
		return operand(t, float64(a))
	case float64:
		return operand(t, t.Bits(a))
	case uint64:
		return intern(node{op: opConstant, Type: t, imm: Pick(t, a&math.MaxUint32, a)})
	}
	v := a.(V)
	if v.Type != t {
		panic(fmt.Sprintf("a float%d meets a float%d: use Widen or Narrow", 8*v.Type, 8*t))
	}
	return v
}

func apply(op operation, imm uint64, args ...any) V {
	n := node{op: op, imm: imm}
	for _, a := range args {
		if v, ok := a.(V); ok {
			n.Type = v.Type
		}
	}
	if n.Type == 0 {
		panic("every operand is a constant: give one a type with Const")
	}
	for i, a := range args {
		n.args[i] = operand(n.Type, a)
	}
	return intern(n)
}

// Add returns a + b.
func Add[A, B Operand](a A, b B) V { return apply(opAdd, 0, a, b) }

// Sub returns a − b.
func Sub[A, B Operand](a A, b B) V { return apply(opSub, 0, a, b) }

// Mul returns a·b.
func Mul[A, B Operand](a A, b B) V { return apply(opMul, 0, a, b) }

// Div returns a/b.
func Div[A, B Operand](a A, b B) V { return apply(opDiv, 0, a, b) }

// Max returns a where a > b, and otherwise b. So a NaN survives only as b.
func Max[A, B Operand](a A, b B) V { return apply(opMax, 0, a, b) }

// Min returns a where a < b, and otherwise b. So a NaN survives only as b.
func Min[A, B Operand](a A, b B) V { return apply(opMin, 0, a, b) }

// Clamp limits x to [lo, hi] and keeps NaN.
func Clamp(x V, lo, hi float64) V { return Min(hi, Max(lo, x)) }

// FMA returns a·b + c, rounded once.
func FMA[A, B, C Operand](a A, b B, c C) V { return apply(opFMA, 0, a, b, c) }

// FMS returns a·b − c, rounded once.
func FMS[A, B, C Operand](a A, b B, c C) V { return apply(opFMS, 0, a, b, c) }

// FNMA returns c − a·b, rounded once.
func FNMA[A, B, C Operand](a A, b B, c C) V { return apply(opFNMA, 0, a, b, c) }

// Square returns x².
func Square(x V) V { return Mul(x, x) }

// Sqrt returns √x.
func Sqrt(x V) V { return apply(opSqrt, 0, x) }

// Round returns the nearest integer, and the even one at a tie.
func Round(x V) V { return apply(opRound, 0, x) }

// Floor rounds down.
func Floor(x V) V { return apply(opRound, 1, x) }

// Ceil rounds up.
func Ceil(x V) V { return apply(opRound, 2, x) }

// Trunc rounds towards zero.
func Trunc(x V) V { return apply(opRound, 3, x) }

// And returns the bits set in both.
func And[A, B Operand](a A, b B) V { return apply(opAnd, 0, a, b) }

// Or returns the bits set in either.
func Or[A, B Operand](a A, b B) V { return apply(opOr, 0, a, b) }

// Xor returns the bits that differ.
func Xor[A, B Operand](a A, b B) V { return apply(opXor, 0, a, b) }

// AndNot returns the bits of a that are clear in b.
func AndNot[A, B Operand](a A, b B) V { return apply(opAndNot, 0, b, a) }

// AddBits adds two encodings as integers.
func AddBits[A, B Operand](a A, b B) V { return apply(opAddBits, 0, a, b) }

// SubBits subtracts two encodings as integers.
func SubBits[A, B Operand](a A, b B) V { return apply(opSubBits, 0, a, b) }

// ShiftLeft shifts the encoding of x.
func ShiftLeft(x V, count int) V { return apply(opShiftLeft, uint64(count), x) }

// ShiftRight shifts the encoding of x, filling with zeros.
func ShiftRight(x V, count int) V { return apply(opShiftRight, uint64(count), x) }

// Neg returns −x.
func Neg(x V) V { return Xor(x, x.Type.SignBit()) }

// Abs returns |x|.
func Abs(x V) V { return And(x, ^x.Type.SignBit()) }

// NegAbs returns −|x|.
func NegAbs(x V) V { return Or(x, x.Type.SignBit()) }

// TimesSign returns y, negated where the sign bit of x is set.
func TimesSign(y, x V) V { return Xor(y, And(x, x.Type.SignBit())) }

// Widen returns x as a float64, which takes twice the registers.
func Widen(x V) V { return Convert(F64, x) }

// Narrow returns x rounded to float32.
func Narrow(x V) V { return Convert(F32, x) }

// Convert returns x in the given type.
func Convert(t Type, x V) V {
	if x.Type == t {
		return x
	}
	return intern(node{op: Pick(t, opNarrow, opWiden), Type: t, args: [3]V{x}})
}

// The predicates are numbered as x86 does, where one bit negates them.
const (
	equal, less, lessEqual, unordered = 0, 1, 2, 3
	negated                           = 4
)

// Equal holds where a = b.
func Equal[A, B Operand](a A, b B) Mask { return Mask{apply(opCompare, equal, a, b)} }

// NotEqual holds where a ≠ b, which includes NaN.
func NotEqual[A, B Operand](a A, b B) Mask { return Not(Equal(a, b)) }

// Less holds where a < b.
func Less[A, B Operand](a A, b B) Mask { return Mask{apply(opCompare, less, a, b)} }

// LessEqual holds where a ≤ b.
func LessEqual[A, B Operand](a A, b B) Mask { return Mask{apply(opCompare, lessEqual, a, b)} }

// Greater holds where a > b.
func Greater[A, B Operand](a A, b B) Mask { return Less(b, a) }

// GreaterEqual holds where a ≥ b.
func GreaterEqual[A, B Operand](a A, b B) Mask { return LessEqual(b, a) }

// Unordered holds where a or b is NaN.
func Unordered(a, b V) Mask { return Mask{apply(opCompare, unordered, a, b)} }

// IsNaN holds where x is NaN.
func IsNaN(x V) Mask { return Unordered(x, x) }

// Both holds where a and b do.
func Both(a, b Mask) Mask { return Mask{apply(opBoth, 0, a.node, b.node)} }

// Either holds where a or b does.
func Either(a, b Mask) Mask { return Mask{apply(opEither, 0, a.node, b.node)} }

// Not holds where m does not. It costs nothing.
func Not(m Mask) Mask {
	a, b := m.node.args[0], m.node.args[1]
	switch m.node.op {
	case opBoth:
		return Either(Not(Mask{a}), Not(Mask{b}))
	case opEither:
		return Both(Not(Mask{a}), Not(Mask{b}))
	}
	return Mask{apply(opCompare, m.node.imm^negated, a, b)}
}

// Select returns a where m holds and b elsewhere. Both are computed.
func Select[A, B Operand](m Mask, a A, b B) V {
	t := m.node.Type
	switch zero := Const(t, 0); zero {
	case Const(t, b):
		return apply(opKeep, 0, m.node, a)
	case Const(t, a):
		return apply(opKeep, 0, Not(m).node, b)
	}
	return apply(opSelect, 0, m.node, a, b)
}
