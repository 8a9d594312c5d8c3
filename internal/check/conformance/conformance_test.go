package conformance

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff/gradcheck"
	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/tensor"
)

func TestBackends(t *testing.T) {
	for _, name := range backends.Names() {
		t.Run(name, func(t *testing.T) { Run(t, on(t, name, 0).Backend) })
	}
}

func TestFallbacksAreCounted(t *testing.T) {
	spec := on(t, "delayed", 0)
	before := spec.Backend.Fallbacks()
	assert.Equal(t, []float32{0.5, 0.5}, tensor.Values[float32](spec.Ones(2).Exp().Softmax(0)))
	before["Softmax"]++
	assert.Equal(t, before, spec.Backend.Fallbacks())
}

func TestDerivativesMatchFiniteDifferences(t *testing.T) {
	for _, row := range Rows() {
		t.Run(row.Name, func(t *testing.T) {
			samples := row.Samples(tensor.Spec{DType: tensor.Float64})
			if !row.Apply(samples...).DType().IsFloat() {
				return
			}
			gradcheck.Assert(t, row.Apply, samples)
			for i := range samples {
				samples[i] = Strided(samples[i])
			}
			gradcheck.Assert(t, row.Apply, samples, gradcheck.SecondOrder())
		})
	}
}

type portable struct {
	DType  string    `json:"dtype"`
	Shape  []int     `json:"shape"`
	Values []float64 `json:"values"`
}

func TestRowsMatchPyTorch(t *testing.T) {
	python := testenv.Python(t, "torch")
	type request struct {
		Expression string     `json:"expression"`
		Inputs     []portable `json:"inputs"`
	}
	spec := on(t, "reference", tensor.Float64)
	rows := slices.DeleteFunc(slices.Clone(Rows()), func(r Row) bool { return r.Torch == "" })
	requests := make([]request, len(rows))
	for i, row := range rows {
		requests[i].Expression = row.Torch
		for _, x := range row.Samples(spec) {
			requests[i].Inputs = append(requests[i].Inputs, portable{x.DType().String(), x.Shape(), tensor.Values[float64](x)})
		}
	}
	input, err := json.Marshal(requests)
	require.NoError(t, err)
	var complaints bytes.Buffer
	command := exec.Command(python, filepath.Join(testenv.Root(t), "scripts", "evaluate_rows.py"))
	command.Stdin, command.Stderr = bytes.NewReader(input), &complaints
	output, err := command.Output()
	require.NoError(t, err, complaints.String())
	var outcomes [][]portable
	require.NoError(t, json.Unmarshal(output, &outcomes))

	for i, row := range rows {
		t.Run(row.Name, func(t *testing.T) {
			var want []T
			for _, p := range outcomes[i] {
				want = append(want, tensor.FromSlice(p.Values).Reshape(p.Shape...))
			}
			got := row.Outcome(row.Samples(spec))
			assert.Equal(t, outcomes[i][0].DType, got[0].DType().String())
			RequireClose(t, want, got, 1e-12)
		})
	}
}
