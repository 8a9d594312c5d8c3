package cpu

import (
	"github.com/adjoint-go/adjoint/internal/scalar"
	"github.com/adjoint-go/adjoint/internal/vec"
)

func init() {
	tuneBinary("Add", memoryGrain, vec.Add, vec.Add)
	tuneChain("Add", byFirst, memoryGrain, passGrad, passGrad)
	tuneChain("Add", bySecond, memoryGrain, passGrad, passGrad)
	tuneBinary("Sub", memoryGrain, vec.Sub, vec.Sub)
	tuneChain("Sub", byFirst, memoryGrain, passGrad, passGrad)
	tuneChain("Sub", bySecond, memoryGrain, ofOne(vec.Neg[float32]), ofOne(vec.Neg[float64]))
	tuneBinary("Mul", memoryGrain, vec.Mul, vec.Mul)
	tuneChain("Mul", byFirst, memoryGrain, gradTimesSecond, gradTimesSecond)
	tuneChain("Mul", bySecond, memoryGrain, ofTwo(vec.MulGrad[float32]), ofTwo(vec.MulGrad[float64]))
	tuneBinary("Div", memoryGrain, vec.Div, vec.Div)
	tuneChain("Div", byFirst, memoryGrain, gradOverSecond, gradOverSecond)
	tuneChain("Div", bySecond, vectorGrain, ofThree(vec.DivisorGrad[float32]), ofThree(vec.DivisorGrad[float64]))
	tuneBinary("Maximum", memoryGrain, vec.Maximum, vec.Maximum)
	tuneBinary("Minimum", memoryGrain, vec.Minimum, vec.Minimum)

	tuneUnary("Neg", memoryGrain, vec.Neg, vec.Neg)
	tuneChain("Neg", byFirst, memoryGrain, ofOne(vec.Neg[float32]), ofOne(vec.Neg[float64]))
	tuneUnary("Abs", memoryGrain, vec.Abs, vec.Abs)
	tuneGrad("Abs", memoryGrain, vec.AbsGrad, vec.AbsGrad)
	tuneUnary("Square", memoryGrain, vec.Square, vec.Square)
	tuneGrad("Square", memoryGrain, vec.SquareGrad, vec.SquareGrad)
	tuneUnary("Sqrt", vectorGrain, vec.Sqrt, vec.Sqrt)
	tuneGrad("Sqrt", vectorGrain, vec.SqrtGrad, vec.SqrtGrad)
	tuneUnary("ReLU", memoryGrain, vec.ReLU, vec.ReLU)
	tuneGrad("ReLU", memoryGrain, vec.ReLUGrad, vec.ReLUGrad)

	tuneUnary("Exp", vectorGrain, vec.Exp, vec.Exp)
	tuneGrad("Exp", vectorGrain, vec.ExpGrad, vec.ExpGrad)
	tuneUnary("Expm1", vectorGrain, vec.Expm1, vec.Expm1)
	tuneGrad("Expm1", vectorGrain, vec.ExpGrad, vec.ExpGrad)
	tuneUnary("Log", vectorGrain, vec.Log, vec.Log)
	tuneGrad("Log", memoryGrain, vec.LogGrad, vec.LogGrad)
	tuneUnary("Log1p", vectorGrain, vec.Log1p, vec.Log1p)
	tuneGrad("Log1p", memoryGrain, vec.Log1pGrad, vec.Log1pGrad)
	tuneUnary("Tanh", vectorGrain, vec.Tanh, vec.Tanh)
	tuneGrad("Tanh", vectorGrain, vec.TanhGrad, vec.TanhGrad)
	tuneUnary("Sigmoid", vectorGrain, vec.Sigmoid, vec.Sigmoid)
	tuneGrad("Sigmoid", vectorGrain, vec.SigmoidGrad, vec.SigmoidGrad)
}

func passGrad[F vec.Float](_ *scalar.Function, dst, grad, _, _ []F) { copy(dst, grad) }

func gradTimesSecond[F vec.Float](_ *scalar.Function, dst, grad, _, y []F) { vec.MulGrad(dst, grad, y) }

func gradOverSecond[F vec.Float](_ *scalar.Function, dst, grad, _, y []F) { vec.DivGrad(dst, grad, y) }
