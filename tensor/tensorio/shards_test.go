package tensorio_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

// saveIndex writes an index beside two shards, both of which hold "both".
func saveIndex(t *testing.T, text string) string {
	t.Helper()
	path := save(t, "model.safetensors.index.json", []byte(text))
	dir := filepath.Dir(path)
	require.NoError(t, tensorio.Write(filepath.Join(dir, "1.safetensors"), tensors{"a": tensor.Ones(100), "both": tensor.Scalar(1)}))
	require.NoError(t, tensorio.Write(filepath.Join(dir, "2.safetensors"), tensors{"b": tensor.Ones(100), "both": tensor.Scalar(2)}))
	return path
}

func TestTheIndexChoosesBetweenShards(t *testing.T) {
	path := saveIndex(t, "\ufeff"+`{"weight_map": {"b": "2.safetensors", "both": "1.safetensors"}}`)
	got := mustRead(t, path)
	assert.Len(t, got, 3)
	assert.EqualValues(t, 1, got["both"].Item())
	_, err := tensorio.ReadLimited(path, 600)
	assert.ErrorContains(t, err, "over the size limit", "the limit is for all shards together")
}

func TestShardsMayBeLinks(t *testing.T) {
	path := save(t, "index.json", []byte(`{"weight_map": {"c": "linked"}}`))
	target, err := filepath.Abs("testdata/shards/model-00002-of-00002.safetensors")
	require.NoError(t, err)
	err = os.Symlink(target, filepath.Join(filepath.Dir(path), "linked"))
	if err != nil {
		t.Skip("cannot make links:", err)
	}
	assert.Equal(t, []int{2, 2}, mustRead(t, path)["c"].Shape())
}

func TestBrokenIndexes(t *testing.T) {
	for text, want := range map[string]string{
		`{"weight_map": {"a": "3.safetensors"}}`:                       `shard "3.safetensors"`,
		`{"weight_map": {"a": "../1.safetensors"}}`:                    "not in the index's folder",
		`{"weight_map": {"a": "2.safetensors"}}`:                       `tensor "a" is not in the shard "2.safetensors"`,
		`{"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}`: `tensor "both" is in two shards`,
		`{"weight_map": {"a": "model.safetensors.index.json"}}`:        "not a safetensors",
		`{"hidden_size": 8}`:                                           "not an index of shards",
		`{"weight_map": {`:                                             "not the JSON of an index",
	} {
		assertRefused(t, saveIndex(t, text), want)
	}
}
