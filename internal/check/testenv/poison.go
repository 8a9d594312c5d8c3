package testenv

import (
	"os"
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/internal/core/pool"
)

// Importing this package fills recycled buffers with NaN, except when benchmarks run.
func init() {
	pool.Poison = !slices.ContainsFunc(os.Args, func(arg string) bool { return strings.HasPrefix(arg, "-test.bench") })
}
