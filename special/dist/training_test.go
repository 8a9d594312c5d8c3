package dist_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/special/dist"
)

// A Gamma(2, 1) prior and the counts 3, 5 and 4 make the posterior Gamma(14, 4).
func TestACompiledVariationalFitFindsThePosterior(t *testing.T) {
	logs, calls := nn.NewParameter(vector(1, 0)), 0
	step := optim.Compile(optim.NewAdam([]*nn.Parameter{logs}, 0.03), func(p *nn.Pass, counts ...T) T {
		calls++
		parameters := p.Use(logs).Exp()
		posterior := dist.Gamma(parameters.Select(0, 0), parameters.Select(0, 1))
		likelihood := dist.Poisson(posterior.Sample(p.Generator(), 32, 1)).LogProb(counts[0]).Sum(1).Mean()
		return dist.KL(posterior, dist.Gamma(number(2), number(1))).Sub(likelihood)
	})
	const steps, averaged = 600, 300
	mean := vector(0, 0)
	for i := range steps {
		_, err := step(vector(3, 5, 4))
		require.NoError(t, err)
		if i >= steps-averaged {
			mean = mean.Add(logs.Value().Exp().DivScalar(averaged))
		}
	}
	allNear(t, vector(14, 4), mean, 0.05, "shape and rate")
	assert.Less(t, calls, 6, "the step must be replayed")
}
