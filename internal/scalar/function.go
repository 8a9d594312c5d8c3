// Package scalar holds the mathematics of every elementwise and special function, in float64.
//
// A [Function] gives its value and each of its derivatives as a [Kernel]. The tensor layer has no
// rule of its own for any of them: the derivative of a kernel is the kernel of the next order.
// Narrower types round the float64 result once.
package scalar

import "sync/atomic"

// MaxArity is the most arguments that a function takes.
const MaxArity = 3

// Order counts how often a function is differentiated in each argument. The zero Order is the value.
type Order [MaxArity]int

// Next returns the order after one more derivative in the given argument.
func (o Order) Next(argument int) Order {
	o[argument]++
	return o
}

// Total returns the number of derivatives in all arguments together.
func (o Order) Total() int { return o[0] + o[1] + o[2] }

// Kernel evaluates a function or one of its derivatives. It ignores arguments beyond the arity.
type Kernel func(x, y, z float64) float64

// Function is a real function with all its derivatives.
type Function struct {
	// Name is the public name, such as "Erfinv". Errors quote it and tuned kernels are found by it.
	Name  string
	Arity int
	// Params are the constants of a function that has some, such as the order of Polygamma.
	Params [2]float64
	// Kernel returns the partial derivative of an order, or nil where that is zero everywhere.
	// It does not allocate for the value or a first derivative.
	Kernel func(Order) Kernel
	// Integer is the exact value on integers, for a function that keeps them, such as Abs.
	// Without it integers are promoted to floats. It reports false for undefined arguments.
	Integer func(x, y int64) (int64, bool)
	// Selects marks a function that picks between branches, such as ReLU. Its zero slope is exact,
	// so it also stops an infinite or NaN cotangent.
	Selects bool

	// Tuned is for the cpu backend to note what it found under Name.
	Tuned atomic.Value
}
