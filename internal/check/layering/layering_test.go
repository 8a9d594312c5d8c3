// Package layering holds the test of which package may import which.
package layering

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
)

const module = "github.com/adjoint-go/adjoint/"

var layers = map[string]int{"backends": 0, "tensor": 1, "autodiff": 2, "special": 2, "nn": 3, "optim": 4}

func TestTheCoreImportsOneWayAndStaysLight(t *testing.T) {
	for name, layer := range layers {
		command := exec.Command(testenv.Program(t, "go"), "list", "-deps", "-f", "{{.ImportPath}}{{if .CgoFiles}}(cgo){{end}}", module+name)
		command.Env = append(os.Environ(), "CGO_ENABLED=1")
		output, err := command.Output()
		require.NoError(t, err)
		require.Contains(t, string(output), module+"internal/backend/cpu")
		for dependency := range strings.FieldsSeq(string(output)) {
			if other, ok := layers[strings.TrimPrefix(dependency, module)]; ok && dependency != module+name {
				assert.Less(t, other, layer, "%s imports %s", name, dependency)
			}
			// Without cgo or purego, a binary is static.
			assert.NotRegexp(t, `gorgonia|purego|/plot|\(cgo\)|^testing$`, dependency, name)
		}
	}
}
