// Package parity holds layers, losses and optimizers to PyTorch's results, which
// scripts/parity/fixtures.py records in float64 from inputs that float32 holds exactly.
package parity

import (
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

const steps = 10

// Tolerance is the error allowed in each dtype, relative to a tensor's largest value.
var Tolerance = map[tensor.DType]float64{tensor.Float64: 1e-9, tensor.Float32: 1e-4}

// Stepper takes one training step.
type Stepper interface {
	Step(loss func(*nn.Pass) *tensor.Tensor) (*tensor.Tensor, error)
}

// Case is the Go side of a case in the script.
type Case struct {
	// Model takes the state_dict. It is converted to each dtype in turn, and may be nil.
	Model any
	// Forward returns the outputs. By default it runs Model, a Module, on the one input.
	Forward func(p *nn.Pass, in []*tensor.Tensor) []*tensor.Tensor
	// Optimizer is by default SGD with the rate 0.05 and the momentum 0.5.
	Optimizer func([]*nn.Parameter) Stepper
}

// Function returns the case of a function without parameters, such as a loss.
func Function(f func(in []*tensor.Tensor) *tensor.Tensor) Case {
	return Case{Forward: func(_ *nn.Pass, in []*tensor.Tensor) []*tensor.Tensor { return []*tensor.Tensor{f(in)} }}
}

// Run checks every case of a group, in float64 and float32: the outputs and gradients in training
// mode, the state after ten steps, and then the outputs in evaluation mode.
func Run(t *testing.T, group string, cases map[string]Case) {
	t.Helper()
	file, err := tensorio.Read(filepath.Join(testenv.Root(t), "internal", "check", "parity", "testdata", group+".safetensors"))
	require.NoError(t, err)
	recorded := map[string]bool{}
	for key := range file {
		name, _, _ := strings.Cut(key, "/")
		recorded[name] = true
	}
	names := slices.Sorted(maps.Keys(cases))
	require.ElementsMatch(t, slices.Collect(maps.Keys(recorded)), names, "the script and the test list the same cases")
	for _, name := range names {
		for _, dtype := range []tensor.DType{tensor.Float64, tensor.Float32} {
			t.Run(name+"/"+dtype.String(), func(t *testing.T) { cases[name].check(t, named(file).under(name), dtype) })
		}
	}
}

// named is a part of a fixture.
type named map[string]*tensor.Tensor

func (n named) under(prefix string) named {
	part := named{}
	for key, value := range n {
		if rest, ok := strings.CutPrefix(key, prefix+"/"); ok {
			part[rest] = value
		}
	}
	return part
}

func (n named) list(dtype tensor.DType) []*tensor.Tensor {
	list := make([]*tensor.Tensor, len(n))
	for i := range list {
		if list[i] = n[strconv.Itoa(i)]; list[i].DType().IsFloat() {
			list[i] = list[i].Cast(dtype)
		}
	}
	return list
}

func inputName(i int) string { return "#" + strconv.Itoa(i) }

func (c Case) check(t *testing.T, fixture named, dtype tensor.DType) {
	require.NoError(t, nn.To(c.Model, tensor.Spec{DType: dtype}))
	require.NoError(t, nn.LoadState(c.Model, fixture.under("state")))
	inputs, targets, wantGrads := fixture.under("input").list(dtype), fixture.under("target").list(dtype), fixture.under("grad")

	// An input that has a gradient is trained too, so that a case without weights also takes steps.
	params, trainedInputs := nn.Parameters(c.Model), map[string]*nn.Parameter{}
	for i, x := range inputs {
		if wantGrads[inputName(i)] != nil {
			trainedInputs[inputName(i)] = nn.NewParameter(x)
			params = append(params, trainedInputs[inputName(i)])
		}
	}
	var outputs named
	loss := func(p *nn.Pass) *tensor.Tensor {
		in := slices.Clone(inputs)
		for i := range in {
			if x := trainedInputs[inputName(i)]; x != nil {
				in[i] = p.Use(x)
			}
		}
		ys := c.forward(p, in)
		require.Len(t, ys, len(targets), "outputs")
		total := tensor.Spec{DType: dtype}.Zeros()
		outputs = named{}
		for i, y := range ys {
			require.Equal(t, dtype, y.DType(), "output %d", i)
			outputs[strconv.Itoa(i)] = y.Detach()
			total = total.Add(nn.MSE(y, targets[i]))
		}
		return total
	}

	_, grads, err := nn.Gradients(params, loss)
	require.NoError(t, err)
	compare(t, "output", fixture.under("output"), outputs, dtype)
	compare(t, "gradient", wantGrads, c.nameGradients(t, grads, trainedInputs, wantGrads), dtype)

	require.NoError(t, nn.LoadState(c.Model, fixture.under("state")))
	optimizer := c.optimizer(params)
	for range steps {
		_, err = optimizer.Step(loss)
		require.NoError(t, err)
	}
	trained := nn.State(c.Model)
	maps.Copy(trained, nn.State(trainedInputs))
	compare(t, "trained", fixture.under("trained"), trained, dtype)

	_, err = nn.Evaluate(loss)
	require.NoError(t, err)
	compare(t, "evaluated output", fixture.under("eval"), outputs, dtype)
}

func (c Case) forward(p *nn.Pass, in []*tensor.Tensor) []*tensor.Tensor {
	if c.Forward == nil {
		return []*tensor.Tensor{c.Model.(nn.Module).Forward(p, in[0])}
	}
	return c.Forward(p, in)
}

func (c Case) optimizer(params []*nn.Parameter) Stepper {
	if c.Optimizer == nil {
		return optim.NewSGD(params, 0.05, optim.Momentum(0.5))
	}
	return c.Optimizer(params)
}

// nameGradients finds the gradients' names by storing them in the model, whose state is lost.
func (c Case) nameGradients(t *testing.T, grads *nn.Grads, inputs map[string]*nn.Parameter, want named) named {
	for _, p := range nn.Parameters(c.Model) {
		if g := grads.Of(p); g != nil {
			p.Set(g)
		}
	}
	got := named(nn.State(c.Model))
	maps.DeleteFunc(got, func(name string, _ *tensor.Tensor) bool { return want[name] == nil })
	for name, p := range inputs {
		got[name] = grads.Of(p)
	}
	require.NotEmpty(t, got)
	return got
}

func compare(t *testing.T, kind string, want, got named, dtype tensor.DType) {
	t.Helper()
	require.ElementsMatch(t, slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got)), kind)
	var overall float64
	for _, w := range want {
		overall = max(overall, largest(w))
	}
	for name, w := range want {
		scale := largest(w)
		if scale < 1e-13*overall { // zero but for rounding, like the gradient of a bias before a normalisation
			scale = overall
		}
		within(t, w, got[name], Tolerance[dtype]*scale, kind+" "+name)
	}
}

// Close asserts that a tensor agrees with PyTorch's within the Tolerance of its dtype.
func Close(t *testing.T, want, got *tensor.Tensor, what string) {
	t.Helper()
	within(t, want, got, Tolerance[got.DType()]*largest(want), what)
}

func within(t *testing.T, want, got *tensor.Tensor, bound float64, what string) {
	t.Helper()
	if assert.True(t, slices.Equal(want.Shape(), got.Shape()), "%s has the shape %v, not %v", what, got.Shape(), want.Shape()) {
		assert.InDeltaSlice(t, tensor.Values[float64](want), tensor.Values[float64](got), bound, what)
	}
}

func largest(t *tensor.Tensor) (m float64) {
	for _, v := range tensor.Values[float64](t) {
		m = max(m, math.Abs(v))
	}
	return m
}
