package manual

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff"
	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/data"
	"github.com/adjoint-go/adjoint/nn/onnx"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/optim/distributed"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

func Example_tensors() {
	x := tensor.Spec{DType: tensor.Float64}.Randn(2, 3)
	fmt.Println(x.DType(), x.Shape(), x.KeepDims((*tensor.Tensor).Std, 1).Shape())
	// Output: float64 [2 3] [2 1]
}

func Example_derivatives() {
	f := func(x *tensor.Tensor) *tensor.Tensor { return x.PowScalar(3) }
	tape, x := autodiff.NewTape(), tensor.Scalar(5.0)
	x = tape.Watch(x)
	y := f(x)
	fmt.Println(tape.Gradient(y, x)[0], autodiff.Grad(autodiff.Grad(f))(x.Detach()))

	round := autodiff.Custom{
		Forward:  func(xs ...*tensor.Tensor) []*tensor.Tensor { return []*tensor.Tensor{xs[0].Round()} },
		Backward: func(_, _, grads []*tensor.Tensor) []*tensor.Tensor { return grads },
	}
	fmt.Println(autodiff.Grad(func(x *tensor.Tensor) *tensor.Tensor { return round.Apply(x)[0] })(tensor.Scalar(0.3)))

	x = tensor.Scalar(-1.0)
	fmt.Println(tensor.Try(func() { autodiff.CheckFinite(x).Log() }) != nil)
	// Output:
	// 75 30
	// 1
	// true
}

// Scale multiplies by a weight, and counts its calls in training.
type Scale struct {
	Weight *nn.Parameter
	Calls  *nn.Buffer
}

func (m Scale) Forward(p *nn.Pass, x *tensor.Tensor) *tensor.Tensor {
	if p.Training() {
		next := p.Read(m.Calls).AddScalar(1)
		p.Stage(m.Calls, next)
	}
	return x.Mul(p.Use(m.Weight))
}

func Example_training() {
	weight, calls := nn.NewParameter(tensor.Ones()), nn.NewBuffer(tensor.Scalar(0))
	model, x := nn.Recompute{Module: Scale{weight, calls}}, tensor.Full(3)
	loss := func(p *nn.Pass) *tensor.Tensor { return model.Forward(p, x) }

	_, grads, err := nn.Gradients(nn.Parameters(model), loss)
	fmt.Println(grads.Of(weight), err)

	opt := optim.NewSGD(nn.Parameters(model), 0.5, optim.ClipNorm(1))
	must(opt.Step(loss))
	world := distributed.Alone()
	must(must(world.Wrap(model, opt)).Step(loss))
	fmt.Printf("%.3f after %v calls\n", weight.Value().Item(), calls.Value())

	weight.Set(tensor.Full(2))
	fmt.Println(must(nn.Predict(model, x)), must(nn.Evaluate(loss)))

	other := nn.NewParameter(tensor.Ones())
	nn.Freeze(weight)
	_, grads, err = nn.Gradients([]*nn.Parameter{weight, other}, func(p *nn.Pass) *tensor.Tensor { return loss(p).Mul(p.Use(other)) })
	fmt.Println(grads.Of(weight) == nil, grads.Of(other), err)
	// Output:
	// 3 <nil>
	// 0.000 after 3 calls
	// 6 6
	// true 6 <nil>
}

func Example_sequences() {
	lstm, x := nn.NewLSTM(3, 5), tensor.Ones(2, 4, 3)
	must(nn.Evaluate(func(p *nn.Pass) *tensor.Tensor {
		var out, h, c *tensor.Tensor
		out, h, c = lstm.Run(p, x, h, c)
		fmt.Println(out.Shape(), h.Shape(), c.Shape())
		return out
	}))

	// With equal scores, each query takes the mean of the values that it sees.
	same, values := tensor.Zeros(1, 1, 3, 1), tensor.FromSlice([]float32{1, 2, 5}, 1, 1, 3, 1)
	padding, bias := tensor.FromSlice([]bool{false, true, false}), tensor.Zeros(3, 3)
	fmt.Println(nn.ScaledDotProductAttention(same, same, values, nn.Mask{Causal: true, Padding: padding, Bias: bias}).Reshape(-1))
	// Output:
	// [2 4 5] [1 2 5] [1 2 5]
	// [1 1 3]
}

func Example_paddedSequences() {
	lstm, x, lengths := nn.NewLSTM(3, 5), tensor.Ones(2, 4, 3), tensor.FromSlice([]int{4, 2})
	must(nn.Evaluate(func(p *nn.Pass) *tensor.Tensor {
		var out, h, c *tensor.Tensor
		out, h, c = lstm.RunPadded(p, x, lengths, nil, nil)
		fmt.Println(out.Any(2).Select(0, 1), h.Shape(), c.Shape())
		return out
	}))

	// Of the four paths through two steps, three spell the label.
	logProbs, labels := tensor.Zeros(1, 2, 2).LogSoftmax(-1), tensor.FromSlice([]int{1, -1}, 1, 2)
	lengths, labelLengths := tensor.FromSlice([]int{2}), tensor.FromSlice([]int{1})
	fmt.Printf("%.2f\n", nn.CTC(logProbs, labels, lengths, labelLengths).Neg().Exp().Item())
	// Output:
	// [true true false false] [1 2 5] [1 2 5]
	// 0.75
}

func Example_volumes() {
	model := nn.Sequential{nn.NewConv3D(3, 8, 7, nn.KernelDepth(3), nn.Stride(1, 2, 2)), nn.NewInstanceNorm(8, nn.Affine())}
	timings := must(nn.Profile(func() error {
		fmt.Println(must(nn.Predict(model, tensor.Ones(1, 3, 4, 9, 9))).Shape())
		return nil
	}))
	fmt.Println(slices.ContainsFunc(timings, func(t nn.Timing) bool { return t.Operation == "InstanceNorm" }))
	// Output:
	// [1 8 2 2 2]
	// true
}

func Example_loader() {
	loader := must(data.NewLoader(must(data.FromTensors(tensor.FromSlice([]int{1, 2, 3}))), 2))
	for batch, err := range loader.Batches(context.Background()) {
		fmt.Println(batch.Tensors[0], err)
	}
	// Output:
	// [1 2] <nil>
	// [3] <nil>
}

func Example_ownModels() {
	model, teacher := nn.NewLinear(1, 1), nn.Sequential{nn.NewDropout(1)}
	fmt.Println(nn.LoadPartial(model, map[string]*tensor.Tensor{"weight": tensor.Ones(1, 1), "bias": tensor.Ones(2)}))
	fmt.Println(slices.Sorted(maps.Keys(maps.Collect(nn.NamedParameters(model)))), len(maps.Collect(nn.NamedModules(teacher))))
	x, values := tensor.Full(2, 1), map[*nn.Parameter]*tensor.Tensor{model.Bias: tensor.Full(5, 1)}
	must(optim.NewSGD(nn.Parameters(model), 0.1).Step(func(p *nn.Pass) *tensor.Tensor {
		fmt.Println(nn.Outputs(p, teacher, func(p *nn.Pass) { teacher.Forward(p.Evaluating(), x) }, "0"))
		y := model.Forward(p.With(values), x)
		fmt.Println(y)
		return y
	}))
	// Output:
	// [bias] [bias] <nil>
	// [bias weight] 2
	// [[2]]
	// [7]
}

func Example_draws() {
	g := tensor.NewGenerator(1)
	certain := tensor.FromSlice([]float32{0, 1})
	fmt.Println(tensor.Spec{Generator: g}.RandPerm(3).Sum(), tensor.Bernoulli(g, certain), tensor.Multinomial(g, certain, 3, true))

	sequences := []*tensor.Tensor{tensor.Ones(2), tensor.Ones(1)}
	padded, lengths, err := data.Pad(sequences, 0)
	fmt.Println(tensor.Values[int](padded), lengths, err)
	ragged := data.FromRagged(2, func(_ context.Context, i int) ([]*tensor.Tensor, error) { return sequences[i : i+1], nil }, 0)
	for batch, err := range must(data.NewLoader(ragged, 3, data.Weighted([]float64{0, 1}, 3))).Batches(context.Background()) {
		fmt.Println(batch.Indices, err)
	}
	// Output:
	// 3 [0 1] [1 1 1]
	// [1 1 1 0] [2 1] <nil>
	// [1 1 1] <nil>
}

type Net struct {
	Conv1 *nn.Conv2D    // conv1.weight, conv1.bias
	BN1   *nn.BatchNorm // bn1.running_mean, ...
	Head  nn.Sequential `nn:"classify"` // classify.0.weight, ...
}

func TestWeightsComeFromPyTorchAndGoBack(t *testing.T) {
	const torchModel = `
import safetensors.torch, torch
from torch import nn
torch.manual_seed(0)
model = nn.ModuleDict({"conv1": nn.Conv2d(1, 2, 3), "bn1": nn.BatchNorm2d(2), "classify": nn.Sequential(nn.Linear(2, 3))})
`
	python := testenv.Python(t, "torch", "safetensors")
	run := func(script string) {
		out, err := exec.Command(python, "-c", torchModel+script).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	t.Chdir(t.TempDir())
	run(`torch.save(model.state_dict(), "weights.pt")`)

	model := Net{nn.NewConv2D(1, 2, 3), nn.NewBatchNorm(2), nn.Sequential{nn.NewLinear(2, 3)}}
	state, err := tensorio.Read("weights.pt")
	if err == nil {
		err = nn.LoadState(model, state) // lists the names that do not fit
	}
	require.NoError(t, err)
	assert.Equal(t, slices.Sorted(maps.Keys(state)), slices.Sorted(maps.Keys(nn.State(model))))

	require.NoError(t, tensorio.Write("weights.safetensors", nn.State(model)))
	run(`torch.testing.assert_close(safetensors.torch.load_file("weights.safetensors"), dict(model.state_dict()), rtol=0, atol=0)`)
}

func TestAnOwnRuleTrainsASparseTableInMixedPrecision(t *testing.T) {
	table := nn.NewEmbedding(3, 1, nn.SparseGradient())
	table.Weight.Set(tensor.Ones(3, 1))
	halve := func(_ int, rate float64, value, gradient *tensor.Tensor, _ []*tensor.Tensor) (*tensor.Tensor, []*tensor.Tensor) {
		return value.MulScalar(0.5).Sub(gradient.MulScalar(rate)), nil
	}
	opt, average := optim.New("halve", nn.Parameters(table), 0.25, 0, halve, optim.MixedPrecision(tensor.BFloat16)), optim.NewEMA(table, 0.5)
	average.Update()
	must(opt.Step(func(p *nn.Pass) *tensor.Tensor {
		return table.Forward(p, tensor.FromSlice([]int{1})).MatMul(tensor.Full(1.001, 1, 1)) // 1 in bfloat16
	}))
	average.Update()
	assert.Equal(t, []float32{1, 0.625, 1}, tensor.Values[float32](average.Values()[table.Weight]))
}

func TestAModuleAndAFunctionAreExported(t *testing.T) {
	layer, x, path := nn.NewLinear(3, 2), tensor.Randn(4, 3), filepath.Join(t.TempDir(), "model.onnx")
	requireSameOutput := func(exported error) {
		require.NoError(t, exported)
		got := must(nn.Predict(must(onnx.Load(path)), x))
		assert.InDeltaSlice(t, tensor.Values[float32](must(nn.Predict(layer, x))), tensor.Values[float32](got), 1e-6)
	}
	requireSameOutput(onnx.Export(path, layer, tensor.Zeros(1, 3)))
	f := func(p *nn.Pass, in []*tensor.Tensor) []*tensor.Tensor {
		return []*tensor.Tensor{layer.Forward(p, in[0])}
	}
	requireSameOutput(onnx.ExportFunc(path, f, onnx.ExportSpec{Inputs: []onnx.ExportInput{{Name: "x", Example: x}}, Outputs: []string{"y"}}))
}
