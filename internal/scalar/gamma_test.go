package scalar_test

import (
	"testing"

	"github.com/adjoint-go/adjoint/internal/check/accuracy"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

// gammaFamily lists the functions by the names of their tables. The second argument of Polygamma
// and Mvlgamma is their constant.
var gammaFamily = []struct {
	table    string
	function func(constant float64) *scalar.Function
	bounds   accuracy.Bounds
	shared   bool
}{
	{"lgamma", withoutConstant(scalar.Lgamma), accuracy.Standard, true},
	{"digamma", withoutConstant(scalar.Digamma), accuracy.Standard, true},
	{"polygamma", func(n float64) *scalar.Function { return scalar.Polygamma(int(n)) }, accuracy.Sums, true},
	{"mvlgamma", func(p float64) *scalar.Function { return scalar.Mvlgamma(int(p)) }, accuracy.Sums, true},
	{"zeta", withoutConstant(scalar.Zeta), accuracy.Shapes, true},
	{"igamma", withoutConstant(scalar.Igamma), accuracy.Shapes, true},
	{"igammac", withoutConstant(scalar.Igammac), accuracy.Shapes, true},
	{"lbeta", withoutConstant(scalar.Lbeta), accuracy.Standard, false},
	{"betainc", withoutConstant(scalar.Betainc), accuracy.Shapes, false},
}

func withoutConstant(f *scalar.Function) func(float64) *scalar.Function {
	return func(float64) *scalar.Function { return f }
}

func TestGammaFamilyMatchesMpmath(t *testing.T) {
	for _, f := range gammaFamily {
		evaluate := func(p accuracy.Point) float64 {
			return f.function(p.Args[1]).Kernel(p.Order)(p.Args[0], p.Args[1], p.Args[2])
		}
		if f.shared {
			t.Run(f.table+"/shared", func(t *testing.T) { accuracy.Check(t, accuracy.Shared(t, f.table), f.bounds, evaluate) })
		}
		t.Run(f.table+"/fixture", func(t *testing.T) { accuracy.Check(t, accuracy.Fixture(t, f.table), f.bounds, evaluate) })
	}
}
