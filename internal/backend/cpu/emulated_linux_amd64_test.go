package cpu

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/cpu"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/isa"
	"github.com/adjoint-go/adjoint/internal/check/emulate"
	"github.com/adjoint-go/adjoint/internal/check/testenv"
)

const emulatedVariable = "ADJOINT_TEST_EMULATED"

func init() {
	if os.Getenv(emulatedVariable) != "" {
		isa.Offered[isa.AVX2].IntegerDots = true
		isa.Offered[isa.AVX512] = isa.Extras{IntegerDots: true, BFloat16Dots: true}
	}
}

// This runs the kernels of VNNI and of VDPBF16PS whether or not the machine has them, and has objdump confirm
// that the bytes are the instructions that were emulated.
func TestDotProductsUnderEmulation(t *testing.T) {
	objdump, folder := testenv.Program(t, "objdump"), t.TempDir()
	log, err := os.Create(filepath.Join(folder, "log"))
	require.NoError(t, err)
	cmd := exec.Command(testenv.Self(t), "-test.short", "-test.run=^Test(QuantizedProducts|IntegerMatMul|BFloat16Products)")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), emulatedVariable+"=1"), log, log
	emulated, err := emulate.Run(cmd)
	require.NoError(t, log.Close())
	if errors.Is(err, fs.ErrPermission) {
		testenv.Missing(t, "permission to trace a process")
	}
	output, _ := os.ReadFile(log.Name()) // only for the message
	require.NoError(t, err, "%s", output)

	var code []byte
	var want []string
	for instruction := range emulated {
		code, want = append(code, instruction.Encoding...), append(want, instruction.String())
	}
	wide, all := len(isa.Supported()) > 2, strings.Join(want, "\n")
	assert.Equal(t, len(isa.Supported()) > 1 && !cpu.X86.HasAVXVNNI, strings.Contains(all, "vpdpbusd ymm"))
	assert.Equal(t, wide && !cpu.X86.HasAVX512VNNI, strings.Contains(all, "vpdpbusd zmm"))
	assert.Equal(t, wide && !cpu.X86.HasAVX512BF16, strings.Contains(all, "vdpbf16ps"))
	if len(code) == 0 {
		return
	}
	path := filepath.Join(folder, "code")
	require.NoError(t, os.WriteFile(path, code, 0o600))
	listing, err := exec.Command(objdump, "-D", "-b", "binary", "-m", "i386:x86-64", "-M", "intel", path).Output()
	require.NoError(t, err)
	assert.Equal(t, want, regexp.MustCompile(`(\{vex\} )?v\w+ [yz]mm\S+`).FindAllString(string(listing), -1))
}
