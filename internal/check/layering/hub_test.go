package layering

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
)

func TestNoTestCanReachTheRealHub(t *testing.T) {
	require.Equal(t, testenv.NoHub, os.Getenv("HF_ENDPOINT"))
	output, err := exec.Command(testenv.Program(t, "go"), "list", "-test", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output()
	require.NoError(t, err)
	checked := 0
	for line := range strings.Lines(string(output)) {
		paths := strings.Fields(line)
		if strings.HasSuffix(paths[0], ".test") && slices.Contains(paths, module+"nn/pretrained/internal/hub") {
			assert.True(t, slices.Contains(paths, module+"internal/check/testenv"), "%s links the hub's client, so it must import testenv", paths[0])
			checked++
		}
	}
	assert.Positive(t, checked)
}
