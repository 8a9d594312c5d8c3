package op_test

import (
	"math"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff/gradcheck"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/op"
)

type array = *tensor.Tensor

func vector(v ...float64) array { return tensor.FromSlice(v) }

var values = tensor.Values[float64]

func TestEveryBuilderAsFunctionAndMethod(t *testing.T) {
	y, half := vector(2, 2, 2), op.DivScalar(2)
	for _, c := range []struct {
		text             string
		function, method op.Op
		x, want          []float64
	}{
		{"x", op.Identity(), half.Identity(), []float64{1, 2}, []float64{1, 2}},
		{"f(x)", op.From(array.Cos), half.From(array.Cos), []float64{0, math.Pi}, []float64{1, -1}},
		{"abs(x)", op.Abs(), half.Abs(), []float64{-2, 3}, []float64{2, 3}},
		{"ceil(x)", op.Ceil(), half.Ceil(), []float64{-1.5, 1.25}, []float64{-1, 2}},
		{"floor(x)", op.Floor(), half.Floor(), []float64{-1.5, 1.75}, []float64{-2, 1}},
		{"exp(x)", op.Exp(), half.Exp(), []float64{0, 1}, []float64{1, math.E}},
		{"inv(x)", op.Inv(), half.Inv(), []float64{4, -0.5}, []float64{0.25, -2}},
		{"log(x)", op.Log(), half.Log(), []float64{1, 2}, []float64{0, math.Ln2}},
		{"log1p(x)", op.Log1p(), half.Log1p(), []float64{0, 1}, []float64{0, math.Ln2}},
		{"-x", op.Negative(), half.Negative(), []float64{1, -2}, []float64{-1, 2}},
		{"sigmoid(x)", op.Sigmoid(), half.Sigmoid(), []float64{0, math.Ln2}, []float64{0.5, 2.0 / 3}},
		{"sign(x)", op.Sign(), half.Sign(), []float64{-3, 0, 2}, []float64{-1, 0, 1}},
		{"sqrt(x)", op.Sqrt(), half.Sqrt(), []float64{4, 2}, []float64{2, math.Sqrt2}},
		{"square(x)", op.Square(), half.Square(), []float64{-3}, []float64{9}},
		{"tanh(x)", op.Tanh(), half.Tanh(), []float64{0, math.Ln2}, []float64{0, 0.6}},
		{"x + tensor[3]", op.Add(y), half.Add(y), []float64{1, 2, 3}, []float64{3, 4, 5}},
		{"x - tensor[3]", op.Sub(y), half.Sub(y), []float64{1, 2, 3}, []float64{-1, 0, 1}},
		{"x * tensor[3]", op.Mul(y), half.Mul(y), []float64{1, 2, 3}, []float64{2, 4, 6}},
		{"x / tensor[3]", op.Div(y), half.Div(y), []float64{1, 2, 3}, []float64{0.5, 1, 1.5}},
		{"x + 4", op.AddScalar(4), half.AddScalar(4), []float64{2}, []float64{6}},
		{"x - 4", op.SubScalar(4), half.SubScalar(4), []float64{2}, []float64{-2}},
		{"x * 4", op.MulScalar(4), half.MulScalar(4), []float64{2}, []float64{8}},
		{"x / 4", op.DivScalar(4), half.DivScalar(4), []float64{2}, []float64{0.5}},
		{"x ^ 3", op.Pow(3), half.Pow(3), []float64{-2}, []float64{-8}},
		{"x == 2", op.Eq(2), half.Eq(2), []float64{1, 2, 3}, []float64{0, 1, 0}},
		{"x >= 2", op.Ge(2), half.Ge(2), []float64{1, 2, 3}, []float64{0, 1, 1}},
	} {
		assert.Equal(t, c.text, c.function.String())
		assert.InDeltaSlice(t, c.want, values(c.function.Apply(vector(c.x...))), 1e-15, c.text)
		assert.InDeltaSlice(t, c.want, values(c.method.Apply(vector(c.x...).MulScalar(2))), 1e-15, c.text)
	}
}

func TestTransposesAMatrix(t *testing.T) {
	y := op.T().Apply(vector(1, 2, 3, 4, 5, 6).Reshape(2, 3))
	assert.Equal(t, []int{3, 2}, y.Shape())
	assert.Equal(t, []float64{1, 4, 2, 5, 3, 6}, values(y))
	assert.Equal(t, []float64{1, 2, 3, 4, 5, 6}, values(op.Identity().T().Apply(y)))
}

func TestComparisonsKeepTheDType(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.Bool, tensor.Int8, tensor.Int64, tensor.Float16, tensor.Float64} {
		x := vector(0, 1).Cast(dtype)
		for _, pipeline := range []op.Op{op.Eq(1), op.Ge(0.5)} {
			assert.Equal(t, dtype, pipeline.Apply(x).DType())
			assert.Equal(t, []float64{0, 1}, values(pipeline.Apply(x)))
		}
	}
}

func TestThenComposesInOrder(t *testing.T) {
	add, double := op.AddScalar(1), op.MulScalar(2)
	assert.Equal(t, 8.0, add.Then(double).Apply(vector(3)).Item())
	assert.Equal(t, 7.0, double.Then(op.Op{}).Then(add).Apply(vector(3)).Item())
}

func TestFormulasHaveTheParenthesesTheyNeed(t *testing.T) {
	for want, pipeline := range map[string]op.Op{
		"x * 2 + 1":     op.MulScalar(2).AddScalar(1),
		"(x + 1) * 2":   op.AddScalar(1).MulScalar(2),
		"(-x) ^ 2":      op.Negative().Pow(2),
		"-(x ^ 2)":      op.Pow(2).Negative(),
		"(x ^ 2) ^ 3":   op.Pow(2).Pow(3),
		"x ^ (-1)":      op.Pow(-1),
		"(x >= 0) * 3":  op.Ge(0).MulScalar(3),
		"(x >= 0) == 1": op.Ge(0).Eq(1),
		"transpose(x)":  op.T(),
	} {
		assert.Equal(t, want, pipeline.String())
	}
}

func TestBranchesOfASharedPipelineAreIndependent(t *testing.T) {
	shared, x := op.AddScalar(1).AddScalar(1).AddScalar(1), vector(1)
	var wg sync.WaitGroup
	branches := make([]op.Op, 8)
	for i := range branches {
		wg.Go(func() {
			branches[i] = shared.MulScalar(float64(i))
			assert.Equal(t, 4.0, shared.Apply(x).Item())
		})
	}
	wg.Wait()
	for i, branch := range branches {
		assert.Equal(t, float64(4*i), branch.Apply(x).Item())
	}
	assert.Equal(t, 1.0, x.Item())
}

func TestIsDifferentiableInInputAndOperand(t *testing.T) {
	gradcheck.Assert(t, func(xs ...array) array {
		return op.Mul(xs[1]).Tanh().AddScalar(2).Log().Pow(1.5).Div(xs[1]).T().Apply(xs[0])
	}, []array{vector(0.5, -1, 2, 0.25).Reshape(2, 2), vector(0.75, 1.5)}, gradcheck.SecondOrder())
}

func TestTrainsAsALayer(t *testing.T) {
	tensor.Seed(1)
	model := nn.Sequential{nn.NewLinear(1, 1), nn.Func(op.MulScalar(2).AddScalar(3).Apply)}
	x := tensor.Linspace(-1, 1, 8).Reshape(8, 1)
	opt := optim.NewSGD(nn.Parameters(model), 0.1)
	for range 60 {
		_, err := opt.Step(func(p *nn.Pass) array { return nn.MSE(model.Forward(p, x), x.MulScalar(4).AddScalar(1)) })
		require.NoError(t, err)
	}
	assert.InDelta(t, 2, nn.State(model)["0.weight"].Item(), 1e-4)
	assert.InDelta(t, -1, nn.State(model)["0.bias"].Item(), 1e-4)
}

func TestMisuseIsATensorError(t *testing.T) {
	for want, misuse := range map[string]func(){
		"From: the function is nil": func() { op.From(nil) },
		"Sub: the tensor is nil":    func() { op.Sub(nil) },
		"Apply: the tensor is nil":  func() { op.Identity().Apply(nil) },
		"f(exp(x)) returned nil":    func() { op.Exp().From(func(array) array { return nil }).Apply(vector(1)) },
		"do not broadcast":          func() { op.Add(vector(1, 2)).Apply(vector(1, 2, 3)) },
	} {
		err := tensor.Try(misuse)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "op_test.go")
	}
}
