package main

import (
	"io"
	"math"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/bench/internal/protocol"
	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestDifferentResultsAreRefused(t *testing.T) {
	x := tensor.FromSlice([]float32{3, 4})
	require.NoError(t, agree(x.MulScalar(1+1e-6), x))
	assert.ErrorContains(t, agree(x.MulScalar(1.001), x), "differ by 0.001")
	assert.ErrorContains(t, agree(x.MulScalar(math.NaN()), x), "differ by NaN")
	assert.ErrorContains(t, agree(x.Unsqueeze(0), x), "[1 2]")
	assert.ErrorContains(t, agree(x.Cast(tensor.Float64), x), "float64")
}

func TestEveryResultIsCompared(t *testing.T) {
	x := tensor.FromSlice([]float32{3, 4})
	ours := map[string]*tensor.Tensor{"0.0": x, "0.1": x}
	require.NoError(t, allAgree(ours, ours))
	assert.ErrorContains(t, allAgree(ours, map[string]*tensor.Tensor{"0.0": x, "0.1": x.Neg()}), "0.1: the results differ")
	assert.ErrorContains(t, allAgree(ours, map[string]*tensor.Tensor{"0.0": x}), "named [0.0 0.1] and [0.0]")
}

func TestJAXComputesTheSame(t *testing.T) {
	python := os.Getenv(jax.variable)
	if python == "" {
		testenv.Missing(t, "JAX ("+jax.variable+" names the interpreter)")
	}
	testenv.Program(t, python)
	s := suite{ctx: t.Context(), out: io.Discard, threads: 1, dir: t.TempDir(), workers: map[string]*worker{}}
	defer s.closeWorkers()
	rows := []row{
		schoolsRow(5), perSampleRow(4, 3, 5, 10),
		burgersRow(protocol.BurgersReverse, 6, 2, 4, 3, 1).compiled(), burgersRow(protocol.BurgersReverse, 6, 2, 4, 3, 1),
		burgersRow(protocol.BurgersForward, 6, 2, 4, 3, 1).compiled(),
		mlp(4, 6, 5, 10).asStruct().compiled(), regression(4, 3, 5, 2).asStruct().compiled(),
	}
	for _, r := range rows {
		run, inputs := prepare(r)
		_, err := s.brief([]string{jax.name}, r, run, inputs)
		require.NoError(t, err, r.title)
	}
}

func TestSidesTakeTurnsAndOutliersAreIgnored(t *testing.T) {
	var order string
	side := func(name string, perCall time.Duration) timer {
		return func(_, calls int) (time.Duration, error) {
			order += name
			if len(order) == 7 {
				return time.Hour, nil
			}
			return time.Duration(calls) * perCall, nil
		}
	}
	s := suite{ctx: t.Context()}
	timings, err := s.interleave(side("a", time.Millisecond), side("b", time.Second))
	require.NoError(t, err)
	assert.InDeltaSlice(t, []float64{1e-3, 1}, []float64{timings[0].seconds, timings[1].seconds}, 1e-12)
	assert.InDelta(t, 1000, timings[1].ratio, 1e-9)
	assert.Equal(t, strings.Repeat("ab", 2+minTurns), order)
}

func TestAChangeOfSpeedWithinARoundLeavesTheRatio(t *testing.T) {
	turns := 0
	side := func(_, calls int) (time.Duration, error) {
		if turns++; turns > 2*(2+minTurns/2)+1 { // between the two turns of the middle round
			return time.Duration(calls) * 2 * time.Millisecond, nil
		}
		return time.Duration(calls) * time.Millisecond, nil
	}
	s := suite{ctx: t.Context()}
	timings, err := s.interleave(side, side)
	require.NoError(t, err)
	assert.InDelta(t, 2, timings[1].seconds/timings[0].seconds, 1e-9)
	assert.InDelta(t, 1, timings[1].ratio, 1e-9)
}

func TestEachRowCanBeSelectedAlone(t *testing.T) {
	for _, section := range allSections() {
		for _, r := range section.rows {
			s := suite{selected: regexp.MustCompile("^" + r.name + "$")}
			chosen, err := s.choose(allSections())
			require.NoError(t, err)
			require.Len(t, chosen, 1, r.name)
			assert.Len(t, chosen[0].rows, 1, r.name)
		}
	}
}

func TestPyTorchComputesTheSame(t *testing.T) {
	t.Setenv("ADJOINT_PYTHON", testenv.Python(t, "torch", "numpy", "safetensors"))
	testenv.Program(t, "g++")
	s := suite{ctx: t.Context(), out: io.Discard, threads: 1, dir: t.TempDir(), workers: map[string]*worker{}}
	defer s.closeWorkers()
	rows := []row{
		matMul(tensor.Float64, 3, 4, 5, "tn"), matMul(tensor.Float32, 3, 4, 5, "nt"),
		mlp(4, 6, 5, 10), regression(4, 3, 5, 2), cnn(2, 3, 4, 8).channelsLast(),
		transformer(2, 3, 8, 2), lstm(2, 3, 4), resNet(1, 32), regression(4, 3, 5, 2).compiled(),
	}
	for _, r := range append(gradientRows(), bandwidthRows()...) {
		if r.x.shape = []int{100}; r.y.shape != nil {
			r.y.shape = r.x.shape
		}
		rows = append(rows, r)
	}
	for _, r := range rows {
		run, inputs := prepare(r)
		_, err := s.brief([]string{pyTorch.name}, r, run, inputs)
		require.NoError(t, err, r.title)
	}

	r := mlp(4, 60, 50, 10)
	run, inputs := prepare(r)
	firstLoss := run()
	_, err := s.brief([]string{pyTorch.name}, r, func() []*tensor.Tensor { return firstLoss }, inputs)
	assert.ErrorContains(t, err, "differ", "a step that updates nothing must not pass for one")
}
