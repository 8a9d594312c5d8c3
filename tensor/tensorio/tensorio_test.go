package tensorio_test

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

type tensors = map[string]*tensor.Tensor

// content is a tensor as scripts/tensorio_fixtures.py records it. Values are text, to be exact.
type content struct {
	DType  string
	Shape  []int
	Values []string
}

func contents(ts tensors) map[string]content {
	all := map[string]content{}
	for name, t := range ts {
		c := content{DType: t.DType().String(), Shape: append([]int{}, t.Shape()...), Values: []string{}}
		if t.DType().IsFloat() {
			for _, v := range tensor.Values[float64](t) {
				c.Values = append(c.Values, strconv.FormatFloat(v, 'g', -1, 64))
			}
		} else {
			for _, v := range tensor.Values[int64](t) {
				c.Values = append(c.Values, strconv.FormatInt(v, 10))
			}
		}
		all[name] = c
	}
	return all
}

func pythonContents(t *testing.T) map[string]map[string]content {
	t.Helper()
	text, err := os.ReadFile("testdata/expected.json")
	require.NoError(t, err)
	var files map[string]map[string]content
	require.NoError(t, json.Unmarshal(text, &files))
	for _, file := range files {
		for _, c := range file {
			for i, value := range c.Values {
				if _, err := strconv.ParseInt(value, 10, 64); err != nil {
					v, err := strconv.ParseFloat(value, 64)
					require.NoError(t, err)
					c.Values[i] = strconv.FormatFloat(v, 'g', -1, 64)
				}
			}
		}
	}
	return files
}

func mustRead(t *testing.T, path string) tensors {
	t.Helper()
	got, err := tensorio.Read(path)
	require.NoError(t, err)
	return got
}

func TestReadsWhatPythonWrites(t *testing.T) {
	files := pythonContents(t)
	require.Len(t, files, 23)
	for name, want := range files {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, want, contents(mustRead(t, filepath.Join("testdata", name))))
		})
	}
	assert.NoFileExists(t, "was-run", "checkpoint.pt holds a call that would create it")
}

func TestContentsDecideTheFormat(t *testing.T) {
	want := pythonContents(t)
	for _, name := range []string{"views.pt", "dtypes.npz", "version1.npy", "dtypes.safetensors"} {
		assert.Equal(t, want[name], contents(mustRead(t, save(t, "model.bin", fixture(t, name)))), name)
	}
}

func TestTiedWeightsAreOneTensor(t *testing.T) {
	got := mustRead(t, "testdata/views.pt")
	assert.Same(t, got["base"], got["tied"])
}

func awkwardTensors(t *testing.T) tensors {
	t.Helper()
	ts := mustRead(t, "testdata/dtypes.safetensors")
	base := tensor.FromSlice([]float32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, 3, 4)
	ts["transposed"] = base.T()
	ts["narrowed"] = base.Narrow(0, 1, 1)
	ts["expanded"] = base.Narrow(1, 2, 1).Expand(2, 3, 2)
	ts["half transposed"] = ts["float16"].T()
	ts["name.npy"] = base
	return ts
}

func TestRoundTrips(t *testing.T) {
	dir, ts := t.TempDir(), awkwardTensors(t)
	check := func(name string, ts tensors, write func(string, tensors) error) {
		path := filepath.Join(dir, name)
		require.NoError(t, write(path, ts))
		assert.Equal(t, contents(ts), contents(mustRead(t, path)), name)
	}
	check("all.safetensors", ts, tensorio.Write)
	check("none.safetensors", nil, tensorio.Write)
	check("none.npz", nil, tensorio.Write)
	delete(ts, "bfloat16")
	check("all.NPZ", ts, tensorio.Write)
	check("packed.npz", ts, tensorio.WriteCompressed)
	for _, name := range slices.Sorted(maps.Keys(ts)) {
		check("one.npy", tensors{"": ts[name]}, tensorio.Write)
	}
}

func TestNaNPayloadsSurvive(t *testing.T) {
	const signalling = "\x23\x01\xa0\x7f"
	path := save(t, "nan.npy", append(npyFile("<f4", "", 0), signalling...))
	require.NoError(t, tensorio.Write(path, mustRead(t, path)))
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, signalling, string(written[len(written)-4:]))
}

func TestPythonReadsWhatWeWrite(t *testing.T) {
	python := testenv.Python(t, "numpy", "safetensors")
	dir, ts := t.TempDir(), awkwardTensors(t)
	require.NoError(t, tensorio.Write(filepath.Join(dir, "bfloat16.safetensors"), tensors{"x": ts["bfloat16"]}))
	delete(ts, "bfloat16")
	require.NoError(t, tensorio.Write(filepath.Join(dir, "all.safetensors"), ts))
	require.NoError(t, tensorio.Write(filepath.Join(dir, "all.npz"), ts))
	require.NoError(t, tensorio.WriteCompressed(filepath.Join(dir, "packed.npz"), ts))
	require.NoError(t, tensorio.Write(filepath.Join(dir, "one.npy"), tensors{"any": ts["transposed"]}))

	const script = `
import numpy as np, os, safetensors, safetensors.numpy, sys
os.chdir(sys.argv[1])
source = dict(safetensors.deserialize(open(sys.argv[2], "rb").read()))
assert dict(safetensors.deserialize(open("bfloat16.safetensors", "rb").read()))["x"] == source["bfloat16"]
base = np.arange(12, dtype="f4").reshape(3, 4)
want = dict(np.load(sys.argv[3]))
for name, wider in ("uint16", "i4"), ("uint32", "i8"), ("uint64", "i8"):
    want[name] = want[name].astype(wider)
want |= {"transposed": base.T, "narrowed": base[1:2], "expanded": np.broadcast_to(base[:, 2:3], (2, 3, 2)),
         "half transposed": want["float16"].T, "name.npy": base}
for got in safetensors.numpy.load_file("all.safetensors"), np.load("all.npz"), np.load("packed.npz"):
    assert set(got) == set(want)
    for name in want:
        np.testing.assert_array_equal(got[name], want[name], name, strict=True)
np.testing.assert_array_equal(np.load("one.npy", mmap_mode="r"), base.T, strict=True)
`
	testdata, err := filepath.Abs("testdata")
	require.NoError(t, err)
	out, err := exec.Command(python, "-c", script, dir,
		filepath.Join(testdata, "dtypes.safetensors"), filepath.Join(testdata, "dtypes.npz")).CombinedOutput()
	require.NoError(t, err, string(out))
}

func TestRefusedWriteKeepsTheOldFile(t *testing.T) {
	one := tensor.Ones(1)
	for _, c := range []struct {
		name string
		ts   tensors
		want string
	}{
		{"a.npz", tensors{"a": one, "w": one.Cast(tensor.BFloat16)}, `tensor "w": NumPy has no bfloat16`},
		{"a.npy", tensors{"a": one, "b": one}, "holds one tensor, not 2"},
		{"a.npy", nil, "holds one tensor, not 0"},
		{"a.pt", tensors{"a": one}, "must end in .safetensors"},
		{"a.safetensors", tensors{"w": nil}, `tensor "w"`},
		{"a.safetensors", tensors{"__metadata__": one}, "cannot hold a tensor named"},
		{"a.safetensors", tensors{"\xff": one}, "cannot hold a tensor named"},
	} {
		path := save(t, c.name, []byte("old"))
		err := tensorio.Write(path, c.ts)
		assert.ErrorContains(t, err, c.want)
		assert.ErrorContains(t, err, path)
		kept, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, "old", string(kept))
	}
	assert.ErrorContains(t, tensorio.WriteCompressed(filepath.Join(t.TempDir(), "a.npy"), tensors{"": one}), "only .npz")
}

func TestMissingFile(t *testing.T) {
	_, err := tensorio.Read("testdata/absent.pt")
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, err = tensorio.Read("testdata")
	assert.ErrorContains(t, err, "directory")
}
