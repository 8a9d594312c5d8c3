package special_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/backends"
	"github.com/adjoint-go/adjoint/internal/check/accuracy"
	"github.com/adjoint-go/adjoint/internal/check/accuracy/catalog"
	"github.com/adjoint-go/adjoint/internal/check/testenv"
)

var functions = slices.Concat(catalog.Special, catalog.Methods)

func onEachBackend(t *testing.T, test func(t *testing.T, backend backends.Backend)) {
	t.Helper()
	for _, name := range []string{"cpu", "reference"} {
		backend, err := backends.Get(name)
		require.NoError(t, err)
		t.Run(name, func(t *testing.T) { test(t, backend) })
	}
}

func checkTable(t *testing.T, f catalog.Function, points []accuracy.Point) {
	t.Helper()
	onEachBackend(t, func(t *testing.T, backend backends.Backend) {
		results := f.Evaluate(backend, points)
		accuracy.Check(t, points, f.Bounds, func(p accuracy.Point) float64 { return results[p] })
	})
}

func TestValuesAndThreeDerivativesMatchMpmath(t *testing.T) {
	for _, f := range functions {
		t.Run(f.Name, func(t *testing.T) { checkTable(t, f, accuracy.Fixture(t, f.Table)) })
	}
}

func TestSharedTables(t *testing.T) {
	files, err := os.ReadDir(testenv.Shared(t, "reference/special"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		table := strings.TrimSuffix(file.Name(), ".tsv")
		t.Run(table, func(t *testing.T) {
			i := slices.IndexFunc(functions, func(f catalog.Function) bool { return f.Table == table })
			require.GreaterOrEqual(t, i, 0, "no function has this table")
			checkTable(t, functions[i], accuracy.Shared(t, table))
		})
	}
}
