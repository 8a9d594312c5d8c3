package checkpoint_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/checkpoint"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

// versionOne is newRun(1) after five steps. It is never written again.
const versionOne = "testdata/version1.safetensors"

func TestVersionOneStillLoads(t *testing.T) {
	r := newRun(t, 2)
	require.NoError(t, checkpoint.Load(versionOne, r.model, r.rest()...))
	assert.Equal(t, []int{5, 5, 1}, []int{r.steps.n, r.schedule.Steps(), r.loader.Epoch()})
	stored, err := tensorio.Read(versionOne)
	require.NoError(t, err)
	for name, got := range nn.State(r.model) {
		assert.Equal(t, tensor.Values[float32](stored["model."+name]), tensor.Values[float32](got), name)
	}

	// The random state, the order of samples and the moments still lead where they led the run that wrote it.
	got := nn.State(r.trainUntil(t, 10).model)
	want := []float32{0.45814794, -0.4841356, -0.018528115, 0.1601509, -0.33579892, 0.11608544, -0.14913791, -0.22058111}
	assert.InDeltaSlice(t, want, tensor.Values[float32](got["3.weight"]), 1e-4)
}

func TestPythonReadsAndVerifies(t *testing.T) {
	const script = `
import hashlib, sys, safetensors
with safetensors.safe_open(sys.argv[1], "numpy") as f:
    claimed = f.metadata()["adjoint.sha256"]
    print(f.get_tensor("model.0.weight").shape, f.get_tensor("schedule.0.step"), f.metadata()["adjoint.checkpoint"])
print(hashlib.sha256(open(sys.argv[1], "rb").read().replace(claimed.encode(), b"0" * 64, 1)).hexdigest() == claimed)
`
	python, path := testenv.Python(t, "safetensors", "numpy"), filepath.Join(t.TempDir(), "run.safetensors")
	r := newRun(t, 1).trainUntil(t, 3)
	require.NoError(t, checkpoint.Save(path, r.model, r.rest()...))
	out, err := exec.Command(python, "-c", script, path).CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Equal(t, "(4, 2) 3 1\nTrue\n", string(out))
}

func TestAnyDamageIsRefused(t *testing.T) {
	model, steps := nn.NewLinear(2, 1), &counter{n: 3}
	file := encode(t, model, steps)
	steps.n = 0
	for i := range file {
		require.Error(t, checkpoint.Read(file[:i], model, steps), "cut at %d", i)
		for _, bits := range []byte{0x01, 0x20} {
			file[i] ^= bits
			require.Error(t, checkpoint.Read(file, model, steps), "byte %d", i)
			file[i] ^= bits
		}
	}
	require.Error(t, checkpoint.Read(append(file, 0), model, steps))
	assert.Zero(t, steps.n)
	require.NoError(t, checkpoint.Read(file, model, steps))
}

var checksumField = regexp.MustCompile(`"adjoint.sha256":"([0-9a-f]{64})"`)

// signed mends the checksum, so that damage reaches the checks behind it.
func signed(file []byte) []byte {
	file = bytes.Clone(file)
	if match := checksumField.FindSubmatch(file); match != nil {
		copy(match[1], bytes.Repeat([]byte("0"), 64))
		sum := sha256.Sum256(file)
		hex.Encode(match[1], sum[:])
	}
	return file
}

func FuzzRead(f *testing.F) {
	file, err := os.ReadFile(versionOne)
	require.NoError(f, err)
	f.Add(file)
	for _, change := range [][2]string{
		{"random.cpu", "randomXcpu"}, {"loader.0,", "loader.1,"}, {`"I64"`, `"F64"`}, {"state.0.n", "state.0.m"}, {"0.step", "9.step"},
	} {
		f.Add(bytes.ReplaceAll(file, []byte(change[0]), []byte(change[1])))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		r := newRun(t, 2)
		before := r.snapshot()
		if checkpoint.Read(signed(file), r.model, r.rest()...) != nil {
			require.Equal(t, before, r.snapshot())
		} else {
			require.NoError(t, checkpoint.Read(r.encode(t), r.model, r.rest()...))
		}
	})
}
