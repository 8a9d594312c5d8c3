package tensor_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

func TestATensorPastTheAddressLimitIsAnError(t *testing.T) {
	const child = "ADJOINT_TEST_ADDRESS_LIMIT"
	if os.Getenv(child) == "" {
		if testing.Short() {
			t.Skip("fills half a gigabyte, which -short leaves out")
		}
		command := exec.Command(testenv.Self(t), "-test.run=^"+t.Name()+"$")
		command.Env = append(os.Environ(), child+"=1")
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return
	}
	status, err := os.ReadFile("/proc/self/status")
	require.NoError(t, err)
	_, rest, _ := strings.Cut(string(status), "VmSize:")
	var used uint64
	_, err = fmt.Sscan(rest, &used)
	require.NoError(t, err)
	limit := used<<10 + 700<<20
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: limit, Max: limit}))

	huge := tensor.Ones(1).Expand(200 << 20)
	for name, f := range map[string]func(){
		"a constructor": func() { tensor.Ones(200 << 20) },
		"a range":       func() { tensor.Arange(0, 100<<20, 1) },
		"an operation":  func() { huge.AddScalar(1) },
		"a copy":        func() { tensor.Values[float32](huge) },
		"many tensors": func() {
			var kept []*tensor.Tensor
			for range 200 {
				kept = append(kept, tensor.Ones(1<<20))
			}
			tensor.Concat(0, kept...)
		},
	} {
		assert.ErrorContains(t, tensor.Try(f), "more than this machine's memory", name)
	}
	path := filepath.Join(t.TempDir(), "large.safetensors")
	header := `{"x":{"dtype":"U8","shape":[800000000],"data_offsets":[0,800000000]}}`
	start := append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)
	require.NoError(t, os.WriteFile(path, start, 0o600))
	require.NoError(t, os.Truncate(path, int64(len(start))+800_000_000))
	_, err = tensorio.Read(path)
	assert.ErrorContains(t, err, "more than this machine's memory")
	assert.Equal(t, float64(1<<24), tensor.Ones(1<<24).Sum().Item(), "what fits still works")
}
