package checkpoint_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/checkpoint"
	"github.com/adjoint-go/adjoint/tensor"
)

// childPath, when set, makes a test play its own child process.
const childPath = "ADJOINT_TEST_CHECKPOINT"

func child(t *testing.T, path string) *exec.Cmd {
	if testing.Short() {
		t.Skip("starts processes, which -short leaves out")
	}
	cmd := exec.CommandContext(t.Context(), testenv.Self(t), "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), childPath+"="+path)
	return cmd
}

func TestResumesBitForBitInANewProcess(t *testing.T) {
	if path := os.Getenv(childPath); path != "" {
		r := newRun(t, 99)
		require.NoError(t, checkpoint.Load(path, r.model, r.rest()...))
		require.NoError(t, checkpoint.Save(path, r.trainUntil(t, 18).model, r.rest()...))
		return
	}
	path, r := filepath.Join(t.TempDir(), "run.safetensors"), newRun(t, 1).trainUntil(t, 7)
	require.NoError(t, checkpoint.Save(path, r.model, r.rest()...))
	out, err := child(t, path).CombinedOutput()
	require.NoError(t, err, "%s", out)

	want, resumed := newRun(t, 1).trainUntil(t, 18).snapshot(), newRun(t, 2)
	require.NoError(t, checkpoint.Load(path, resumed.model, resumed.rest()...))
	assert.Equal(t, want, resumed.snapshot())
}

func TestKilledSaveLeavesAWholeFile(t *testing.T) {
	const size = 1 << 18
	weights, saves := nn.NewParameter(tensor.Zeros(size)), new(counter)
	if path := os.Getenv(childPath); path != "" {
		for saves.n = 1; saves.n < 1e4; saves.n++ {
			weights.Set(tensor.Full(float64(saves.n), size))
			require.NoError(t, checkpoint.Save(path, weights, saves))
			fmt.Println("saved")
		}
		return
	}
	path := filepath.Join(t.TempDir(), "run.safetensors")
	for moment := range 12 {
		cmd := child(t, path)
		out, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		line, err := bufio.NewReader(out).ReadString('\n')
		require.NoError(t, err)
		require.Equal(t, "saved\n", line)
		time.Sleep(time.Duration(moment) * 700 * time.Microsecond)
		require.NoError(t, cmd.Process.Kill())
		require.Error(t, cmd.Wait())

		require.NoError(t, checkpoint.Load(path, weights, saves))
		assert.Equal(t, []float32{float32(saves.n)}, slices.Compact(tensor.Values[float32](weights.Value())))
	}
}
