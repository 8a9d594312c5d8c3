package accuracy

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestULP(t *testing.T) {
	assert.Equal(t, 3.0, Point{Want: 1}.ULP(1+3*0x1p-52))
	assert.Equal(t, 3.0, Point{Want: 1, Single: true}.ULP(1+3*0x1p-23))
	assert.Equal(t, 1.0, Point{Want: 0, Floor: 4}.ULP(0x1p-50))
	assert.Equal(t, 2.0, Point{Want: 0}.ULP(1e-323))
	assert.Equal(t, 1.0, Point{Want: 0, Single: true}.ULP(0x1p-149))
	assert.Zero(t, Point{Want: math.Inf(1), Single: true}.ULP(1e39))
	assert.Equal(t, math.Inf(1), Point{Want: 1}.ULP(math.NaN()))
	assert.Equal(t, math.Inf(1), Point{Want: math.Inf(1)}.ULP(1e308))
}

func TestRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f.tsv")
	const header = "dtype\tx\ty\tvalue\tdx\tdxy\tvalue_floor\thigher_floor\n"
	require.NoError(t, os.WriteFile(path, []byte(header+"f32\t1\t2\t1e99\t-\t5\t0\t4\n"), 0o600))
	points, err := Read(path)
	require.NoError(t, err)
	assert.Equal(t, []Point{
		{Single: true, Args: [3]float64{1, 2}, Want: math.Inf(1)},
		{Single: true, Args: [3]float64{1, 2}, Order: [3]int{1, 1}, Want: 5, Floor: 4},
	}, points)

	require.NoError(t, os.WriteFile(path, []byte(header+"f16\t1\t2\t3\t-\t5\t0\t4\n"), 0o600))
	_, err = Read(path)
	assert.ErrorContains(t, err, `f.tsv:2: unknown dtype "f16"`)
}
