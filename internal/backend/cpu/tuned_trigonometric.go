package cpu

import (
	"github.com/adjoint-go/adjoint/internal/backend/cpu/vec"
	"github.com/adjoint-go/adjoint/internal/scalar"
)

func init() {
	tune("Sin", tuned{grain: vectorGrain, single: valueTiers(vec.Sin[float32]), double: valueTiers(vec.Sin[float64])})
	tuneChain("Sin", byFirst, vectorGrain, slopeTiers(vec.SinGrad[float32]), slopeTiers(vec.SinGrad[float64]))
	tune("Cos", tuned{grain: vectorGrain, single: valueTiers(vec.Cos[float32]), double: valueTiers(vec.Cos[float64])})
	tuneChain("Cos", byFirst, vectorGrain, slopeTiers(vec.CosGrad[float32]), slopeTiers(vec.CosGrad[float64]))
	tune("Tan", tuned{grain: specialGrain, single: valueTiers(vec.Tan)})
	tuneChain("Tan", byFirst, specialGrain, slopeTiers(vec.TanGrad), nil)
	tuneUnary("Asin", specialGrain, vec.Asin, nil)
	tuneGrad("Asin", vectorGrain, vec.AsinGrad, vec.AsinGrad)
	tuneUnary("Acos", specialGrain, vec.Acos, nil)
	tuneGrad("Acos", vectorGrain, vec.AcosGrad, vec.AcosGrad)
	tuneUnary("Atan", specialGrain, vec.Atan, nil)
	tuneGrad("Atan", vectorGrain, vec.AtanGrad, nil)
	tune("Atan2", tuned{grain: specialGrain, single: tiers(scalar.Order{}, partialOfTwo(vec.Atan2))})

	tuneUnary("Sinh", specialGrain, vec.Sinh, nil)
	tuneGrad("Sinh", specialGrain, vec.SinhGrad, nil)
	tuneUnary("Cosh", specialGrain, vec.Cosh, nil)
	tuneGrad("Cosh", specialGrain, vec.CoshGrad, nil)
	tuneUnary("Asinh", specialGrain, vec.Asinh, nil)
	tuneGrad("Asinh", vectorGrain, vec.AsinhGrad, nil)
	tune("Acosh", tuned{grain: specialGrain, single: valueTiers(vec.Acosh)})
	tune("Atanh", tuned{grain: specialGrain, single: valueTiers(vec.Atanh)})
	tuneGrad("Atanh", memoryGrain, vec.AtanhGrad, vec.AtanhGrad)
}
