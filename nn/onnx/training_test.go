package onnx_test

import (
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/autodiff/gradcheck"
	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/onnx"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

func portsNamed(names ...string) (ports []onnx.Port) {
	for _, name := range names {
		ports = append(ports, onnx.Port{Name: name})
	}
	return ports
}

func predict(t *testing.T, m nn.Module, x *tensor.Tensor) *tensor.Tensor {
	y, err := nn.Predict(m, x)
	require.NoError(t, err)
	return y
}

func TestFineTuningMatchesPyTorch(t *testing.T) {
	names := []string{"resnet_training", "resnet_frozen", "vit_script", "vit_dynamo"}
	if testing.Short() {
		names = names[:1]
	}
	folder := exports(t, names...)
	for _, name := range names {
		for _, compiled := range []bool{false, true} {
			m, set := load(t, folder, name), filepath.Join(folder, name, "training")
			batch, want := readSet(t, set, "input", portsNamed("x", "labels")), readSet(t, set, "output", portsNamed("losses", "logits", "mean", "weights"))
			for range 3 { // a trace must not keep the old weights
				predict(t, m, batch["x"])
			}
			var weights int
			for _, w := range nn.Parameters(m) {
				weights += w.Value().NumElements()
			}
			assert.EqualValues(t, want["weights"].Item(), weights, name)

			sgd := optim.NewSGD(nn.Parameters(m), 0.02, optim.Momentum(0.9))
			loss := func(p *nn.Pass, b ...*tensor.Tensor) *tensor.Tensor { return nn.CrossEntropy(m.Forward(p, b[0]), b[1]) }
			step := func(b ...*tensor.Tensor) (*tensor.Tensor, error) {
				return sgd.Step(func(p *nn.Pass) *tensor.Tensor { return loss(p, b...) })
			}
			if compiled {
				step = optim.Compile(sgd, loss)
			}
			var losses []*tensor.Tensor
			for range want["losses"].Dim(0) {
				loss, err := step(batch["x"], batch["labels"])
				require.NoError(t, err)
				losses = append(losses, loss)
			}
			assert.NoError(t, within(1e-5)(want["losses"], tensor.Stack(0, losses...)), name)
			assert.NoError(t, within(1e-5)(want["logits"], predict(t, m, batch["x"])), name)
			if want["mean"].NumElements() > 0 {
				assert.NoError(t, within(1e-5)(want["mean"], nn.State(m)["1.running_mean"]), name)
			}
		}
	}
}

func TestWhichConstantsAreWeights(t *testing.T) {
	file := fileOf(graphOf("x -> y", tensors{
		"w": tensor.Ones(2, 3), "fc.bias": vector(1), "half": vector(0.5), "scales": vector(1, 1), "mask": vector(0, -3e38, 0),
		"ones": vector(1, 1, 1), "zeros": vector(0, 0, 0), "unused": vector(1, 2),
	},
		line("a = MatMul x w"), line("b = Sum a fc.bias half mask"), line("same = Abs scales"), line("c = Resize b _ same"),
		line("mean = Identity zeros"), line("variance = Identity ones"), line("y = BatchNormalization c ones zeros mean variance")))
	file.Producer = "pytorch"
	m, err := tryLoad(t, file)
	require.NoError(t, err)
	assert.Equal(t, []string{"fc.bias", "ones", "w.weight", "zeros"}, slices.Sorted(maps.Keys(maps.Collect(nn.NamedParameters(m)))))
	assert.Equal(t, []string{"fc.bias", "mean", "ones", "variance", "w.weight", "zeros"}, slices.Sorted(maps.Keys(nn.State(m))))
	assert.Equal(t, []int{3, 2}, nn.State(m)["w.weight"].Shape())
}

func TestATransposedMatrixIsALayerToo(t *testing.T) {
	w := vector(1, 2, 3, 4).Reshape(2, 2)
	m := modelOf(t, graphOf("x -> y", tensors{"fc.weight": w}, line("wt = Transpose fc.weight"), line("h = MatMul x wt"), line("y = MatMul h fc.weight")))
	requireOutput(t, m, tensors{"x": vector(1, 0)}, vector(10, 14))
	assert.True(t, w.Equal(nn.State(m)["fc.weight"]))
	assert.NoError(t, nn.Quantize(m, 8))
}

func TestGradientsPassThroughBranchesAndLoops(t *testing.T) {
	g := tensor.Spec{DType: tensor.Float64, Generator: tensor.NewGenerator(1)}
	step := graphOf("i go h -> go next", nil, line("product = MatMul h w"), line("next = Tanh product"))
	loop := graphOf("-> last", nil, line("last = Loop three _ x", bodyOf("body", step)))
	m := modelOf(t, graphOf("x -> y", tensors{"w": g.Randn(3, 3), "three": tensor.Scalar(3)},
		line("sum = ReduceL1 x"), line("any = Cast sum", wire.Int("to", 9)), line("y = If any", bodyOf("then_branch", loop), bodyOf("else_branch", graphOf("-> x", nil)))))
	require.Len(t, nn.Parameters(m), 1)
	x := g.Randn(2, 3)
	gradcheck.AssertModel(t, m, func(p *nn.Pass) *tensor.Tensor { return m.Forward(p, x).Sum() })
}

func TestAModelIsAModuleLikeAnyOther(t *testing.T) {
	folder := exports(t, "vit_script", "bert_script", "llama_dynamo", "tagger_script")
	x := tensor.Spec{Generator: tensor.NewGenerator(1)}.Randn(2, 3, 12, 12)
	want := predict(t, load(t, folder, "vit_script"), x)
	warm := func() *onnx.Model {
		m := load(t, folder, "vit_script")
		for range 3 {
			predict(t, m, x)
		}
		return m
	}
	t.Run("Quantize", func(t *testing.T) {
		m := warm()
		require.NoError(t, nn.Quantize(m, 8))
		assert.NoError(t, within(0.05)(want, predict(t, m, x)))
		assert.Error(t, within(1e-5)(want, predict(t, m, x)))
	})
	t.Run("AddLoRA", func(t *testing.T) {
		m := warm()
		nn.Freeze(m)
		require.NoError(t, nn.AddLoRA(m, 2, "head", "onnx::MatMul_258"))
		_, err := optim.NewSGD(nn.Parameters(m), 0.1).Step(func(p *nn.Pass) *tensor.Tensor { return m.Forward(p, x).Sum() })
		require.NoError(t, err)
		tuned := predict(t, m, x)
		assert.Less(t, tuned.Sum().Item(), want.Sum().Item()-0.01)
		require.NoError(t, nn.MergeLoRA(m))
		assert.NoError(t, within(1e-5)(tuned, predict(t, m, x)))
	})
	t.Run("To", func(t *testing.T) {
		m := warm()
		require.NoError(t, nn.To(m, tensor.Spec{DType: tensor.Float64}))
		assert.NoError(t, within(1e-5)(want.Cast(tensor.Float64), predict(t, m, x.Cast(tensor.Float64))))
		assert.NoError(t, within(1e-5)(want, predict(t, m, x)))
		require.NoError(t, nn.To(m, tensor.Spec{DType: tensor.Float16}))
		assert.NoError(t, within(0.01)(want, predict(t, m, x)))
	})
	t.Run("another backend", func(t *testing.T) {
		reference, err := backends.Get("reference")
		require.NoError(t, err)
		for _, name := range []string{"bert_script", "llama_dynamo", "tagger_script"} {
			m := load(t, folder, name)
			require.NoError(t, nn.To(m, tensor.Spec{Backend: reference}))
			checkSets(t, m, filepath.Join(folder, name), within(1e-5))
		}
	})
	t.Run("Compile", func(t *testing.T) {
		m := nn.Compile(nn.Sequential{warm(), nn.Tanh{}})
		for range 3 {
			assert.NoError(t, within(1e-5)(want.Tanh(), predict(t, m, x)))
		}
	})
}
