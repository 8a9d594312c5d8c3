// Package layering holds the test of which package may import which.
package layering

import (
	"cmp"
	"os"
	"os/exec"
	"slices"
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
			assert.NotRegexp(t, `gorgonia|purego|protobuf|^net/http$|/plot|\(cgo\)|^testing$`, dependency, name)
		}
	}
}

// folders lists the folders of internal from the bottom up, with the public packages among them.
// A package imports only from its own folder and those before it.
var folders = []string{
	"internal/core", "internal/scalar", "internal/backend", "internal/engine", "internal/ops", "internal/trace", "internal/train",
	"backends", "tensor", "internal/format", "autodiff", "special", "nn", "optim", "internal/check", "examples",
}

// onTop lists public packages that serve tensors but are built on later folders.
var onTop = map[string]string{
	"tensor/tensorio":    "internal/format",
	"backends/gorgonia":  "autodiff",
	"tensor/op":          "special",
	"autodiff/graph":     "special",
	"autodiff/gradcheck": "nn",
}

func rankOf(t *testing.T, path string) int {
	path = cmp.Or(onTop[path], path)
	rank := slices.IndexFunc(folders, func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") })
	require.GreaterOrEqual(t, rank, 0, "%s lies in none of the folders", path)
	return rank
}

func TestFoldersImportOnlyThoseBeforeThem(t *testing.T) {
	command := exec.Command(testenv.Program(t, "go"), "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...")
	output, err := command.Output()
	require.NoError(t, err)
	require.Contains(t, string(output), module+"internal/engine ")
	for line := range strings.Lines(string(output)) {
		paths := strings.Fields(line)
		importer := strings.TrimPrefix(paths[0], module)
		for _, path := range paths[1:] {
			if imported, ours := strings.CutPrefix(path, module); ours {
				assert.LessOrEqual(t, rankOf(t, imported), rankOf(t, importer), "%s imports %s", importer, imported)
			}
		}
	}
}
