package export

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/core/raw"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
)

// elementwiseRules are those of the primitives that treat each element alone.
var elementwiseRules = map[string]rule{
	"Map":   single(mapped),
	"Chain": single(chained),
	"Where": single(func(s step) *value { return s.in[0].choose(s.in[1], s.in[2]) }),
	"Compare": single(func(s step) *value {
		relation := s.Spec.(kernel.Compare).Relation
		names := [...]string{kernel.Equal: "Equal", kernel.NotEqual: "Equal", kernel.Less: "Less", kernel.LessOrEqual: "LessOrEqual"}
		y := s.in[0].wide().op(names[relation], s.in[1].wide()).of(raw.Bool)
		if relation == kernel.NotEqual {
			return y.op("Not")
		}
		return y
	}),
}

// call is the arguments of a scalar function, and its constants.
type call struct {
	x, y   *value
	params [2]float64
}

func callOf(params [2]float64, in []*value) call {
	c := call{x: in[0].wide(), params: params}
	if len(in) > 1 {
		c.y = in[1].wide()
	}
	return c
}

// n returns a number in the dtype of the arguments.
func (c call) n(v float64) *value { return c.x.number(v) }

// operators gives ONNX's names for the functions that it has.
var operators = map[string]string{
	"Add": "Add", "Sub": "Sub", "Mul": "Mul", "Div": "Div", "Pow": "Pow", "Neg": "Neg", "Abs": "Abs", "Sign": "Sign",
	"Maximum": "Max", "Minimum": "Min", "Reciprocal": "Reciprocal", "Sqrt": "Sqrt", "Exp": "Exp", "Log": "Log", "Erf": "Erf",
	"Sin": "Sin", "Cos": "Cos", "Tan": "Tan", "Asin": "Asin", "Acos": "Acos", "Atan": "Atan",
	"Sinh": "Sinh", "Cosh": "Cosh", "Tanh": "Tanh", "Asinh": "Asinh", "Acosh": "Acosh", "Atanh": "Atanh",
	"Floor": "Floor", "Ceil": "Ceil", "Round": "Round",
	"ReLU": "Relu", "Sigmoid": "Sigmoid", "Softplus": "Softplus", "GELU": "Gelu", "Mish": "Mish", "Hardswish": "HardSwish",
}

// compositions spell out the others.
var compositions = map[string]func(c call) *value{
	"Square": func(c call) *value { return c.x.times(c.x) },
	"Rsqrt":  func(c call) *value { return c.x.op("Sqrt").op("Reciprocal") },
	"Trunc":  func(c call) *value { return c.x.less(c.n(0)).choose(c.x.op("Ceil"), c.x.op("Floor")) },
	"Clamp":  clamp,
	"Fmod":   func(c call) *value { return c.x.op("Mod", c.y).with(wire.Int("fmod", 1)) },
	"Mod":    modulo,
	"Exp2":   func(c call) *value { return c.n(2).op("Pow", c.x) },
	"Expm1":  func(c call) *value { return expm1(c.x) },
	"Log1p":  func(c call) *value { return log1p(c.x) },
	"Log2":   func(c call) *value { return c.x.op("Log").over(c.n(math.Ln2)) },
	"Log10":  func(c call) *value { return c.x.op("Log").over(c.n(math.Ln10)) },
	"Atan2":  atan2,
	"Hypot":  hypot,
	"Erfc":   func(c call) *value { return c.n(1).minus(c.x.op("Erf")) },
	"Ndtr":   func(c call) *value { return ndtr(c.x) },
	"Logit":  func(c call) *value { return logit(c.x) },
	"LogitEps": func(c call) *value {
		return logit(c.x.op("Clip", c.n(c.params[0]), c.n(1-c.params[0])))
	},
	"Sinc": func(c call) *value {
		angle := c.x.times(c.n(math.Pi))
		return c.x.equal(c.n(0)).choose(c.n(1), angle.op("Sin").over(angle))
	},
	"LogAddExp": func(c call) *value {
		gap := c.x.equal(c.y).choose(c.n(0), c.x.minus(c.y)) // of equal infinities too
		return c.x.op("Max", c.y).plus(log1p(gap.op("Abs").op("Neg").op("Exp")))
	},
	"Xlogy":   func(c call) *value { return timesUnlessZero(c.x, c.y.op("Log")) },
	"Xlog1py": func(c call) *value { return timesUnlessZero(c.x, log1p(c.y)) },
	"Entr": func(c call) *value {
		return c.x.less(c.n(0)).choose(c.n(math.Inf(-1)), timesUnlessZero(c.x, c.x.op("Log").op("Neg")))
	},

	"SiLU":        func(c call) *value { return c.x.times(c.x.op("Sigmoid")) },
	"LogSigmoid":  func(c call) *value { return c.x.op("Neg").op("Softplus").op("Neg") },
	"GELUTanh":    func(c call) *value { return c.x.op("Gelu").with(wire.String("approximate", "tanh")) },
	"Hardsigmoid": func(c call) *value { return c.x.op("HardSigmoid").with(wire.Float("alpha", 1.0/6)) },
	"LeakyReLU":   func(c call) *value { return c.x.op("LeakyRelu").with(wire.Float("alpha", float32(c.params[0]))) },
	"ELU":         func(c call) *value { return c.x.op("Elu").with(wire.Float("alpha", float32(c.params[0]))) },
	"PReLU":       func(c call) *value { return c.n(0).less(c.x).choose(c.x, c.x.times(c.y)) }, // PRelu broadcasts one way only
}

func mapped(s step) *value {
	f, dtype := s.Spec.(kernel.Map).Func, s.in[0].dtype
	if s.results[0].Size() == 0 { // ONNX Runtime takes an empty constant for a neutral one, and fails to remove it
		return s.in[0].wide().number(0).expand(s.shape()...).cast(dtype)
	}
	c := callOf(f.Params, s.in)
	if !dtype.IsFloat() {
		switch f.Name {
		case "Floor", "Ceil", "Round", "Trunc":
			return s.in[0]
		case "ReLU":
			return c.x.op("Max", c.n(0)).cast(dtype)
		}
	}
	if op, ok := operators[f.Name]; ok {
		return c.x.op(op, []*value{c.y}[:f.Arity-1]...).cast(dtype)
	}
	if compose := compositions[f.Name]; compose != nil {
		return compose(c).cast(dtype)
	}
	return nil
}

func clamp(c call) *value {
	var bounds [2]*value
	limit := either(c.x.dtype == raw.Int32, math.MaxInt32, float64(math.MaxInt64-1023))
	for i, bound := range c.params {
		if !c.x.dtype.IsFloat() {
			bound = min(max(bound, -limit), limit)
		}
		bounds[i] = c.n(bound)
	}
	return c.x.op("Clip", bounds[:]...)
}

// modulo has the sign of the divisor, which ONNX offers only for integers.
func modulo(c call) *value {
	if !c.x.dtype.IsFloat() {
		return c.x.op("Mod", c.y)
	}
	rest := c.x.op("Mod", c.y).with(wire.Int("fmod", 1))
	return rest.times(c.y.op("Sign")).less(c.n(0)).choose(rest.plus(c.y), rest)
}

// log1p keeps its digits near zero by correcting for the rounding of 1 + x (Kahan).
func log1p(x *value) *value {
	one := x.number(1)
	sum := x.plus(one)
	log := sum.op("Log")
	return sum.equal(one).choose(x, x.op("Abs").less(one).choose(log.times(x.over(sum.minus(one))), log))
}

// expm1 does the same for the rounding of eˣ.
func expm1(x *value) *value {
	one, exp := x.number(1), x.op("Exp")
	rough := exp.minus(one)
	return exp.equal(one).choose(x, x.op("Abs").less(one).choose(rough.times(x.over(exp.op("Log"))), rough))
}

func logit(x *value) *value { return x.over(x.number(1).minus(x)).op("Log") }

func ndtr(x *value) *value {
	return x.over(x.number(math.Sqrt2)).op("Erf").plus(x.number(1)).times(x.number(0.5))
}

// timesUnlessZero lets a zero in x hide an infinity in y.
func timesUnlessZero(x, y *value) *value { return x.equal(x.number(0)).choose(x, x.times(y)) }

func hypot(c call) *value {
	a, b := c.x.op("Abs"), c.y.op("Abs")
	larger := a.op("Max", b)
	ratio := a.equal(b).choose(c.n(1), a.op("Min", b).over(larger))
	return larger.times(ratio.times(ratio).plus(c.n(1)).op("Sqrt"))
}

// atan2 takes the ordinate first.
func atan2(c call) *value {
	isNegative := func(v *value) *value { return v.plus(v.op("Reciprocal")).less(c.n(0)) } // -0 too
	angle := c.x.equal(c.n(0)).choose(c.x, c.x.over(c.y)).op("Atan")
	return isNegative(c.y).choose(angle.plus(isNegative(c.x).choose(c.n(-math.Pi), c.n(math.Pi))), angle)
}
