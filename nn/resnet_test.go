package nn_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/parity"
	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

type resNet18 struct {
	Conv1                          *nn.Conv2D
	BN1                            *nn.BatchNorm
	Layer1, Layer2, Layer3, Layer4 nn.Sequential
	FC                             *nn.Linear
}

func newResNet18() *resNet18 {
	stage := func(in, out, stride int) nn.Sequential {
		return nn.Sequential{nn.NewBasicBlock(in, out, nn.Stride(stride)), nn.NewBasicBlock(out, out)}
	}
	return &resNet18{
		nn.NewConv2D(3, 64, 7, nn.Stride(2), nn.Padding(3), nn.NoBias()), nn.NewBatchNorm(64),
		stage(64, 64, 1), stage(64, 128, 2), stage(128, 256, 2), stage(256, 512, 2), nn.NewLinear(512, 1000),
	}
}

func (r *resNet18) Forward(p *nn.Pass, x *tensor.Tensor) *tensor.Tensor {
	return nn.Sequential{
		r.Conv1, r.BN1, nn.ReLU{}, nn.NewMaxPool2D(3, nn.Stride(2), nn.Padding(1)),
		r.Layer1, r.Layer2, r.Layer3, r.Layer4, nn.NewAdaptiveAvgPool2D(1, 1), nn.Flatten{}, r.FC,
	}.Forward(p, x)
}

func TestResNet18FromTorchSaveGivesPyTorchsLogits(t *testing.T) {
	python, folder := testenv.Python(t, "torch"), t.TempDir()
	output, err := exec.Command(python, filepath.Join(testenv.Root(t), "scripts", "parity", "resnet.py"), folder).CombinedOutput()
	require.NoError(t, err, "%s", output)
	state, err := tensorio.Read(filepath.Join(folder, "resnet18.pt"))
	require.NoError(t, err)
	results, err := tensorio.Read(filepath.Join(folder, "results.pt"))
	require.NoError(t, err)

	model := newResNet18()
	require.NoError(t, nn.LoadState(model, state))
	require.Contains(t, nn.Summary(model), "11,689,512 parameters")
	logits, err := nn.Predict(model, results["images"])
	require.NoError(t, err)
	parity.Close(t, results["logits"], logits, "logits")

	// The comparison means something only if the images matter by far more than its tolerance.
	gap := logits.Select(0, 0).Sub(logits.Select(0, 1)).Abs().Max().Div(logits.Abs().Max())
	require.Greater(t, gap.Item(), 100*parity.Tolerance[tensor.Float32])
}
