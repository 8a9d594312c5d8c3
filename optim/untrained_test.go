package optim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

type lossFunc = func(*nn.Pass) *tensor.Tensor

// trainers each return a function that takes a step.
var trainers = map[string]func([]*nn.Parameter) func(lossFunc) (*tensor.Tensor, error){
	"Step": func(params []*nn.Parameter) func(lossFunc) (*tensor.Tensor, error) {
		return optim.NewSGD(params, 0.1).Step
	},
	"LBFGS": func(params []*nn.Parameter) func(lossFunc) (*tensor.Tensor, error) {
		return optim.NewLBFGS(params).Step
	},
	"Apply": func(params []*nn.Parameter) func(lossFunc) (*tensor.Tensor, error) {
		opt := optim.NewSGD(params, 0.1)
		return func(loss lossFunc) (*tensor.Tensor, error) {
			value, grads, err := nn.Gradients(params, loss)
			if err != nil {
				return nil, err
			}
			return value, opt.Apply(grads)
		}
	},
}

func TestAStepThatMissesItsParametersWarnsOnce(t *testing.T) {
	x := tensor.Ones(1, 1)
	predict := func(m nn.Module) *tensor.Tensor {
		y, err := nn.Predict(m, x)
		require.NoError(t, err)
		return y
	}
	cases := map[string]struct {
		loss    func(p *nn.Pass, m, other *nn.Linear) *tensor.Tensor
		warning string
	}{
		"Predict":       {func(_ *nn.Pass, m, _ *nn.Linear) *tensor.Tensor { return predict(m) }, "Predict"},
		"Value":         {func(_ *nn.Pass, m, _ *nn.Linear) *tensor.Tensor { return m.Weight.Value() }, "Pass.Use"},
		"Value for one": {func(p *nn.Pass, m, _ *nn.Linear) *tensor.Tensor { return m.Weight.Value().Add(p.Use(m.Bias)) }, "parameter=weight"},
		"Detach":        {func(p *nn.Pass, m, _ *nn.Linear) *tensor.Tensor { return m.Forward(p, x).Detach() }, "Detach"},
		"another model": {func(p *nn.Pass, _, other *nn.Linear) *tensor.Tensor { return other.Forward(p, x) }, "another model"},
		"all frozen": {func(p *nn.Pass, m, _ *nn.Linear) *tensor.Tensor {
			nn.Freeze(m)
			return m.Forward(p, x)
		}, "frozen"},

		"a teacher":        {loss: func(p *nn.Pass, m, other *nn.Linear) *tensor.Tensor { return m.Forward(p, x).Sub(predict(other)) }},
		"a zero gradient":  {loss: func(p *nn.Pass, m, _ *nn.Linear) *tensor.Tensor { return m.Forward(p, x).MulScalar(0) }},
		"an unused bias":   {loss: func(p *nn.Pass, m, _ *nn.Linear) *tensor.Tensor { return p.Use(m.Weight) }},
		"Value beside Use": {loss: func(p *nn.Pass, m, _ *nn.Linear) *tensor.Tensor { return p.Use(m.Weight).Sub(m.Weight.Value().Sign()) }},
	}
	for trainer, newStep := range trainers {
		for name, c := range cases {
			t.Run(trainer+"/"+name, func(t *testing.T) {
				m, other := nn.NewLinear(1, 1), nn.NewLinear(1, 1)
				step := newStep(nn.Parameters(m))
				warnings := testenv.Warnings(t, func() {
					for range 3 {
						m.Bias.Value() // reading between steps is no slip
						_, err := step(func(p *nn.Pass) *tensor.Tensor { return c.loss(p, m, other).Square().Sum() })
						require.NoError(t, err)
					}
				})
				if c.warning == "" {
					assert.Empty(t, warnings)
					return
				}
				require.Len(t, warnings, 1)
				assert.Contains(t, warnings[0], c.warning)
			})
		}
	}
}

func TestALayerMadeInThePassWarnsOnce(t *testing.T) {
	m := nn.NewLinear(1, 1)
	opt := optim.NewSGD(nn.Parameters(m), 0.1)
	warnings := testenv.Warnings(t, func() {
		for range 3 {
			_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return nn.NewLinear(1, 1).Forward(p, m.Forward(p, tensor.Ones(1, 1))) })
			require.NoError(t, err)
		}
	})
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "made during the pass")
}
