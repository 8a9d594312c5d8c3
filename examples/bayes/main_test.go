package main

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// exactMeans integrates over mu and tau on a grid. Given those two, the effects are normal.
func exactMeans() []float64 {
	means, mass := make([]float64, unknowns), 0.0
	for mu := -20.0; mu < 30; mu += 0.5 {
		for tau := 0.1; tau < 80; tau += 0.2 {
			weight, given := math.Exp(-mu*mu/50)/(1+tau*tau/25), []float64{mu, tau}
			for i, y := range measured {
				variance := tau*tau + standardErrors[i]*standardErrors[i]
				weight *= math.Exp(-(y-mu)*(y-mu)/variance/2) / math.Sqrt(variance)
				given = append(given, mu+(y-mu)*tau*tau/variance)
			}
			for i, value := range given {
				means[i] += weight * value
			}
			mass += weight
		}
	}
	for i := range means {
		means[i] /= mass
	}
	return means
}

func TestTheDrawsHaveTheExactMeans(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many draws")
	}
	quantities, divergences := fit(config{chains: 4, warmup: 500, draws: 1500, seed: 1})
	assert.Less(t, divergences, 10)
	for i, want := range exactMeans() {
		s := summarize(quantities[i].chains)
		assert.Less(t, s.rHat, 1.01, quantities[i].name)
		assert.Greater(t, s.effective, 1000.0, quantities[i].name)
		assert.InDelta(t, want, s.mean, 4*s.std/math.Sqrt(s.effective), quantities[i].name)
	}
}

func TestDiagnosticsOfAKnownProcess(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	autoregressive := func(mean, scale float64) []float64 {
		draws, x := make([]float64, 5000), 0.0
		for i := range draws {
			x = 0.6*x + random.NormFloat64()
			draws[i] = mean + scale*x
		}
		return draws
	}
	s := summarize([][]float64{autoregressive(0, 1), autoregressive(0, 1)})
	assert.InDelta(t, 1, s.rHat, 0.005)
	assert.InEpsilon(t, 10000*(1-0.6)/(1+0.6), s.effective, 0.15)
	assert.Greater(t, summarize([][]float64{autoregressive(0, 1), autoregressive(1, 1)}).rHat, 1.05)
	assert.Greater(t, summarize([][]float64{autoregressive(0, 1), autoregressive(0, 3)}).rHat, 1.05)
}

func TestItReportsAndPlots(t *testing.T) {
	c := config{chains: 1, warmup: 100, draws: 20, out: filepath.Join(t.TempDir(), "new")}
	var report strings.Builder
	require.NoError(t, run(c, &report))
	assert.Regexp(t, `(?s)R-hat +effective.*tau.*school H`, report.String())
	assert.FileExists(t, filepath.Join(c.out, "posterior.png"))
	c.draws = 0
	assert.ErrorContains(t, run(c, &report), "20 draws")
}
