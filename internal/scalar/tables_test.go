package scalar_test

import (
	"testing"

	"github.com/adjoint-go/adjoint/internal/check/accuracy"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// tabulated maps the name of each table of scripts/special/elementary_functions.py to its function.
var tabulated = map[string]*scalar.Function{
	"div": scalar.Div, "reciprocal": scalar.Reciprocal, "sqrt": scalar.Sqrt, "rsqrt": scalar.Rsqrt,
	"pow": scalar.Pow, "hypot": scalar.Hypot, "mod": scalar.Mod, "fmod": scalar.Fmod,
	"exp": scalar.Exp, "exp2": scalar.Exp2, "expm1": scalar.Expm1,
	"log": scalar.Log, "log2": scalar.Log2, "log10": scalar.Log10, "log1p": scalar.Log1p,
	"sin": scalar.Sin, "cos": scalar.Cos, "tan": scalar.Tan, "sinc": scalar.Sinc,
	"asin": scalar.Asin, "acos": scalar.Acos, "atan": scalar.Atan, "atan2": scalar.Atan2,
	"sinh": scalar.Sinh, "cosh": scalar.Cosh, "tanh": scalar.Tanh,
	"asinh": scalar.Asinh, "acosh": scalar.Acosh, "atanh": scalar.Atanh,
	"sigmoid": scalar.Sigmoid, "softplus": scalar.Softplus, "log_sigmoid": scalar.LogSigmoid,
	"log_add_exp": scalar.LogAddExp, "gelu": scalar.GELU, "gelu_tanh": scalar.GELUTanh,
	"silu": scalar.SiLU, "mish": scalar.Mish,
	"erf": scalar.Erf, "erfc": scalar.Erfc, "erfcx": scalar.Erfcx, "erfinv": scalar.Erfinv,
	"ndtr": scalar.Ndtr, "ndtri": scalar.Ndtri, "log_ndtr": scalar.LogNdtr,
	"i0": scalar.I0, "i0e": scalar.I0e, "i1": scalar.I1, "i1e": scalar.I1e,
	"logit": scalar.Logit, "xlogy": scalar.Xlogy, "xlog1py": scalar.Xlog1py, "entr": scalar.Entr,
}

func derivativeAt(f *scalar.Function, order scalar.Order, args [3]float64) float64 {
	if kernel := f.Kernel(order); kernel != nil {
		return kernel(args[0], args[1], args[2])
	}
	return 0
}

func TestElementaryTables(t *testing.T) {
	for name, f := range tabulated {
		t.Run(name, func(t *testing.T) {
			accuracy.Check(t, accuracy.Fixture(t, name), accuracy.Standard, func(p accuracy.Point) float64 {
				return derivativeAt(f, p.Order, p.Args)
			})
		})
	}
	t.Run("elu", func(t *testing.T) {
		accuracy.Check(t, accuracy.Fixture(t, "elu"), accuracy.Standard, func(p accuracy.Point) float64 {
			return derivativeAt(scalar.ELU(p.Args[1]), p.Order, p.Args)
		})
	})
}
