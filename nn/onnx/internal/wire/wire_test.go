package wire

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/tensor"
)

func stored(t *testing.T, name string, x *tensor.Tensor) *Tensor {
	s, err := FromTensor(name, x)
	require.NoError(t, err)
	return s
}

func modelWith(initializers ...*Tensor) *Model {
	return &Model{IRVersion: 10, Opsets: []Opset{{Version: 20}}, Graph: &Graph{Initializers: initializers}, Metadata: map[string]string{}}
}

func TestEveryFieldSurvivesWritingAndReading(t *testing.T) {
	weight := stored(t, "w", tensor.Arange(0, 6, 1).Reshape(2, 3))
	sparse := &Tensor{Name: "s", Type: 1, Dims: []int64{2, 2},
		Values: stored(t, "s", tensor.FromSlice([]float32{5})), Indices: stored(t, "", tensor.FromSlice([]int64{1, 0}, 1, 2))}
	matrix := &Type{Class: TensorClass, Element: 1, Ranked: true, Shape: []Dim{{-1, "batch"}, {Size: 0}, {Size: -1}}}
	node := &Node{Name: "n", Op: "Op", Domain: "d", Overload: "o", Inputs: []string{"x", "", "w"}, Outputs: []string{"y"}, Attributes: []*Attribute{
		Int("i", -3), Ints("is", 1, -1<<63), Float("f", 0.5), String("s", "text"),
		{Name: "fs", Kind: FloatsKind, Floats: []float32{1, 2}}, {Name: "ss", Kind: StringsKind, Strings: []string{"a", ""}},
		{Name: "t", Kind: TensorKind, Tensor: weight}, {Name: "sparse", Kind: SparseKind, Tensor: sparse},
		{Name: "g", Kind: GraphKind, Graph: &Graph{Name: "inner", Initializers: []*Tensor{weight}}},
		{Name: "type", Kind: TypeKind, Type: &Type{Class: SequenceClass, Inner: matrix}}, {Name: "r", Kind: IntKind, Reference: "k"},
	}}
	m := modelWith(weight, sparse)
	m.Producer, m.Metadata["key"] = "test", "value"
	m.Graph.Nodes, m.Graph.Inputs, m.Graph.Outputs = []*Node{node}, []Value{{"x", matrix}}, []Value{{Name: "y"}}
	m.Functions = []*Function{{"F", "d", "o", []string{"a"}, []string{"b"}, []*Attribute{Int("k", 1)}, []*Node{node}, m.Opsets}}
	back, err := Parse(m.Bytes())
	require.NoError(t, err)
	assert.Equal(t, m, back)

	dense, err := sparse.Decode(&array.Budget{Limit: 16})
	require.NoError(t, err)
	assert.Equal(t, []float32{0, 0, 5, 0}, tensor.Values[float32](dense))
	_, err = sparse.Decode(&array.Budget{Limit: 15})
	assert.ErrorIs(t, err, array.ErrLimit)
}

func TestALargeModelKeepsItsWeightsInAnotherFile(t *testing.T) {
	m := modelWith(stored(t, "a", tensor.Arange(0, 301, 1)), stored(t, "small", tensor.Ones(2)), stored(t, "b", tensor.Arange(0, 400, 1)))
	path := filepath.Join(t.TempDir(), "model.onnx")
	require.NoError(t, save(path, m, 1000))
	assert.FileExists(t, path+".data")
	back, _, err := Load(path)
	require.NoError(t, err)
	assert.Equal(t, m, back)
}

func TestExternalDataStaysInsideTheFolder(t *testing.T) {
	outer := t.TempDir()
	folder, outside := filepath.Join(outer, "model"), filepath.Join(outer, "outside")
	require.NoError(t, os.MkdirAll(filepath.Join(folder, "sub"), 0o777))
	require.NoError(t, os.WriteFile(outside, make([]byte, 8), 0o666))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "sub", "data"), make([]byte, 8), 0o666))
	load := func(external map[string]string) error {
		path := filepath.Join(folder, "model.onnx")
		require.NoError(t, Save(path, modelWith(&Tensor{Name: "w", Type: 1, Dims: []int64{2}, External: external})))
		_, _, err := Load(path)
		return err
	}
	require.NoError(t, load(map[string]string{"location": "sub/data"}))
	refused := map[string]string{"../outside": "inside", outside: "inside", "": "inside", "absent": "inside", "sub": "not a regular file"}
	if os.Symlink(outside, filepath.Join(folder, "link")) == nil {
		refused["link"] = "inside"
	}
	for location, want := range refused {
		assert.ErrorContains(t, load(map[string]string{"location": location}), want, location)
	}
	assert.ErrorContains(t, load(map[string]string{"location": "sub/data", "offset": "4"}), "truncated")
	assert.ErrorContains(t, load(map[string]string{"location": "sub/data", "offset": "-4"}), "not a size")
	assert.ErrorContains(t, load(map[string]string{"location": "sub/data", "length": "4"}), "needs 8 bytes")
}

func TestLimits(t *testing.T) {
	m := modelWith()
	for range MaxNesting / 3 {
		m.Graph = &Graph{Nodes: []*Node{{Attributes: []*Attribute{{Kind: GraphKind, Graph: m.Graph}}}}}
	}
	_, err := Parse(m.Bytes())
	require.NoError(t, err)
	m.Graph = &Graph{Nodes: []*Node{{Attributes: []*Attribute{{Kind: GraphKind, Graph: m.Graph}}}}}
	_, err = Parse(m.Bytes())
	assert.ErrorContains(t, err, "nest deeper")

	r := &reader{fields: MaxFields - 1}
	_, err = r.model(modelWith().Bytes())
	assert.ErrorContains(t, err, "more fields")

	_, err = (&Tensor{Type: 1, Dims: []int64{1 << 30, 1 << 30, 1 << 30}}).Decode(nil)
	assert.ErrorContains(t, err, "too large")
	_, err = (&Tensor{Type: 1, Dims: []int64{3}, Data: make([]byte, 8)}).Decode(nil)
	assert.ErrorContains(t, err, "needs 12 bytes")
}

func TestOtherFilesAreNamed(t *testing.T) {
	whole := modelWith(stored(t, "w", tensor.Ones(9))).Bytes()
	for contents, want := range map[string]string{
		"version https://git-lfs.github.com/spec/v1\n": "Git LFS", "PK\x03\x04rest": "zip", "<!DOCTYPE html>": "web page",
		"\x14\x00\x00\x00ORTM": "own format", "": "empty", string(whole[:len(whole)/2]): "truncated",
	} {
		path := filepath.Join(t.TempDir(), "model.onnx")
		require.NoError(t, os.WriteFile(path, []byte(contents), 0o666))
		_, _, err := Load(path)
		assert.ErrorContains(t, err, want)
	}
}
