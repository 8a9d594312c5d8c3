package onnx_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/onnx"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

type (
	tensorList = []*tensor.Tensor
	function   = func(p *nn.Pass, in tensorList) tensorList
)

// trial is some inputs of an exported file, and what the function itself makes of them.
type trial struct{ in, want tensors }

// exportedFile is a file in a folder of its own, with the trials that it must pass.
type exportedFile struct {
	name, folder string
	trials       []trial
	tolerance    float64
}

// exportedFiles gathers files, so that one Python process can run them all.
type exportedFiles struct {
	root string
	all  []*exportedFile
}

func (e *exportedFiles) next(t *testing.T, tolerance float64) *exportedFile {
	folder, err := os.MkdirTemp(e.root, "") //nolint:usetesting // the folder outlives a subtest
	require.NoError(t, err)
	return &exportedFile{name: t.Name(), folder: folder, tolerance: tolerance}
}

func (f *exportedFile) path() string { return filepath.Join(f.folder, "model.onnx") }

// try adds a trial, unless the function refuses the inputs.
func (f *exportedFile) try(run function, in tensorList, inputs, outputs []string) error {
	added := trial{tensors{}, tensors{}}
	for i, x := range in {
		added.in[inputs[i]] = x
	}
	_, err := nn.Evaluate(func(p *nn.Pass) *tensor.Tensor {
		for i, y := range run(p, in) {
			added.want[outputs[i]] = y.Detach()
		}
		return tensor.Zeros()
	})
	if err == nil {
		f.trials = append(f.trials, added)
	}
	return err
}

func (f *exportedFile) check(t *testing.T, want, got tensors) {
	for name, y := range want {
		assert.NoError(t, difference(y, got[name], f.tolerance, f.tolerance), "output %s", name)
	}
}

// keep checks the way back through Load, and keeps the file for ONNX Runtime.
func (e *exportedFiles) keep(t *testing.T, f *exportedFile) {
	e.all = append(e.all, f)
	m, err := onnx.Load(f.path())
	require.NoError(t, err)
	for _, trial := range f.trials {
		got, err := m.Run(trial.in)
		require.NoError(t, err)
		f.check(t, trial.want, got)
	}
}

// inONNXRuntime checks every file with onnx.checker and ONNX Runtime.
func (e *exportedFiles) inONNXRuntime(t *testing.T) {
	python := testenv.Python(t, "onnx", "onnxruntime")
	key := func(f *exportedFile, trial int, name string) string {
		return fmt.Sprintf("%s.%d.%s", filepath.Base(f.folder), trial, name)
	}
	inputs := tensors{}
	for _, f := range e.all {
		for i, trial := range f.trials {
			for name, x := range trial.in {
				inputs[key(f, i, name)] = x
			}
		}
	}
	require.NoError(t, tensorio.Write(filepath.Join(e.root, "inputs.npz"), inputs))
	output, err := exec.Command(python, filepath.Join(testenv.Root(t), "scripts", "onnx_run.py"), e.root).CombinedOutput()
	require.NoError(t, err, "%s", output)
	outputs, err := tensorio.Read(filepath.Join(e.root, "outputs.npz"))
	require.NoError(t, err)
	for _, f := range e.all {
		t.Run(f.name, func(t *testing.T) {
			reason, _ := os.ReadFile(filepath.Join(f.folder, "error.txt"))
			require.Empty(t, string(reason))
			for i, trial := range f.trials {
				got := tensors{}
				for name := range trial.want {
					got[name] = outputs[key(f, i, name)]
				}
				f.check(t, trial.want, got)
			}
		})
	}
}

func numbered(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = prefix + strconv.Itoa(i)
	}
	return names
}

// specOf describes inputs x0, x1, ... and outputs y0, y1, ...
func specOf(examples tensorList, free []map[int]string, outputs int) onnx.ExportSpec {
	spec := onnx.ExportSpec{Outputs: numbered("y", outputs)}
	for i, name := range numbered("x", len(examples)) {
		spec.Inputs = append(spec.Inputs, onnx.ExportInput{Name: name, Example: examples[i]})
		if i < len(free) {
			spec.Inputs[i].Free = free[i]
		}
	}
	return spec
}
