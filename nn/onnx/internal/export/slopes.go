package export

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// slope names a function, and the argument in which it is differentiated once.
type slope struct {
	function string
	argument int
}

// slopes serve functions that hold a gradient, as a model of forces does.
var slopes = map[slope]func(c call) *value{
	{"Mul", 0}:        func(c call) *value { return c.y },
	{"Mul", 1}:        func(c call) *value { return c.x },
	{"Div", 0}:        func(c call) *value { return c.y.op("Reciprocal") },
	{"Div", 1}:        func(c call) *value { return c.x.over(c.y).over(c.y).op("Neg") },
	{"Pow", 0}:        func(c call) *value { return timesUnlessZero(c.y, c.x.op("Pow", c.y.minus(c.n(1)))) },
	{"Pow", 1}:        func(c call) *value { return timesUnlessZero(c.x.op("Pow", c.y), c.x.op("Log")) },
	{"Maximum", 0}:    func(c call) *value { return shareOfLarger(c.x, c.y) },
	{"Maximum", 1}:    func(c call) *value { return shareOfLarger(c.y, c.x) },
	{"Minimum", 0}:    func(c call) *value { return shareOfLarger(c.y, c.x) },
	{"Minimum", 1}:    func(c call) *value { return shareOfLarger(c.x, c.y) },
	{"Neg", 0}:        func(c call) *value { return c.n(-1) },
	{"Abs", 0}:        func(c call) *value { return c.x.op("Sign") },
	{"Square", 0}:     func(c call) *value { return c.x.plus(c.x) },
	{"Reciprocal", 0}: func(c call) *value { return c.n(-1).over(c.x).over(c.x) },
	{"Sqrt", 0}:       func(c call) *value { return c.n(0.5).over(c.x.op("Sqrt")) },
	{"Rsqrt", 0}:      func(c call) *value { return c.n(-0.5).over(c.x.op("Sqrt")).over(c.x) },
	{"Exp", 0}:        func(c call) *value { return c.x.op("Exp") },
	{"Expm1", 0}:      func(c call) *value { return c.x.op("Exp") },
	{"Log", 0}:        func(c call) *value { return c.x.op("Reciprocal") },
	{"Log1p", 0}:      func(c call) *value { return c.x.plus(c.n(1)).op("Reciprocal") },
	{"Sin", 0}:        func(c call) *value { return c.x.op("Cos") },
	{"Cos", 0}:        func(c call) *value { return c.x.op("Sin").op("Neg") },
	{"Tanh", 0}:       func(c call) *value { return sigmoidSlope(c.x.plus(c.x)).times(c.n(4)) },
	{"Sigmoid", 0}:    func(c call) *value { return sigmoidSlope(c.x) },
	{"Softplus", 0}:   func(c call) *value { return c.x.op("Sigmoid") },
	{"SiLU", 0}:       func(c call) *value { return c.x.op("Sigmoid").plus(c.x.times(sigmoidSlope(c.x))) },
	{"ReLU", 0}:       func(c call) *value { return c.n(0).less(c.x).cast(c.x.dtype) },
	{"LeakyReLU", 0}:  func(c call) *value { return c.n(0).less(c.x).choose(c.n(1), c.n(c.params[0])) },
	{"ELU", 0}:        func(c call) *value { return c.n(0).less(c.x).choose(c.n(1), c.x.op("Exp").times(c.n(c.params[0]))) },
	{"Clamp", 0}:      func(c call) *value { return clamp(c).equal(c.x).cast(c.x.dtype) },
	{"GELU", 0}: func(c call) *value {
		density := c.x.times(c.x).times(c.n(-0.5)).op("Exp").over(c.n(math.Sqrt2 * math.SqrtPi))
		return ndtr(c.x).plus(c.x.times(density))
	},
	{"MaskedMul", 0}: func(c call) *value { return c.y },
	{"MaskedMul", 1}: func(c call) *value { return c.x },
}

func sigmoidSlope(x *value) *value { return x.op("Sigmoid").times(x.op("Neg").op("Sigmoid")) }

func shareOfLarger(x, y *value) *value {
	return x.equal(y).choose(x.number(0.5), y.less(x).cast(x.dtype))
}

// chained multiplies a factor by a first derivative. A zero factor hides an infinite slope, and the
// zero slope of a function that picks a branch hides an infinite factor.
func chained(s step) *value {
	spec, factor := s.Spec.(kernel.Chain), s.in[0]
	compose := slopes[slope{spec.Func.Name, either(spec.Order == scalar.Order{1}, 0, 1)}]
	if compose == nil || spec.Order.Total() != 1 {
		return nil
	}
	derivative := compose(callOf(spec.Func.Params, s.in[1:]))
	product := timesUnlessZero(factor, derivative)
	if spec.Func.Selects {
		product = derivative.equal(derivative.number(0)).choose(derivative, product)
	}
	return product.expand(s.shape()...) // the slope may leave an argument out
}
