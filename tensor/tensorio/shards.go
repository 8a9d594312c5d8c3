package tensorio

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/tensor"
)

const maxIndex = 100_000_000

// readShards reads the files that an index names, under one limit for them all.
func readShards(index *io.SectionReader, dir string, budgetFor func(fileSize int64) *array.Budget) (map[string]*tensor.Tensor, error) {
	shardOf, err := parseIndex(index)
	if err != nil {
		return nil, err
	}
	shards := slices.Compact(slices.Sorted(maps.Values(shardOf)))
	size, err := totalSize(dir, shards)
	if err != nil {
		return nil, err
	}
	budget := budgetFor(size)
	all := map[string]*tensor.Tensor{}
	for _, shard := range shards {
		tensors, err := array.WithFile(filepath.Join(dir, shard), func(r *io.SectionReader) (map[string]*tensor.Tensor, error) {
			return read(r, extension(shard), budget)
		})
		if err != nil {
			return nil, fmt.Errorf("shard %q: %w", shard, err)
		}
		for _, name := range slices.Sorted(maps.Keys(tensors)) {
			if home, listed := shardOf[name]; listed && home != shard {
				continue
			}
			if all[name] != nil {
				return nil, fmt.Errorf("tensor %q is in two shards, and the index names neither", name)
			}
			all[name] = tensors[name]
		}
	}
	for _, name := range slices.Sorted(maps.Keys(shardOf)) {
		if all[name] == nil {
			return nil, fmt.Errorf("tensor %q is not in the shard %q, where the index puts it", name, shardOf[name])
		}
	}
	return all, nil
}

// parseIndex returns the shard of each tensor.
func parseIndex(r *io.SectionReader) (map[string]string, error) {
	if r.Size() > maxIndex {
		return nil, fmt.Errorf("the index's %d bytes exceed the limit of %d", r.Size(), maxIndex)
	}
	text, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	var index struct {
		WeightMap map[string]string `json:"weight_map"`
	}
	if err := json.Unmarshal(text, &index); err != nil {
		return nil, fmt.Errorf("it is not the JSON of an index of shards: %w", err)
	}
	if len(index.WeightMap) == 0 {
		return nil, errors.New(`it is not an index of shards: it names no tensor in "weight_map"`)
	}
	return index.WeightMap, nil
}

// totalSize also finds a missing shard before any is read.
func totalSize(dir string, shards []string) (size int64, err error) {
	for _, shard := range shards {
		if !filepath.IsLocal(shard) {
			return 0, fmt.Errorf("shard %q is not in the index's folder", shard)
		}
		info, err := os.Stat(filepath.Join(dir, shard))
		if err != nil {
			return 0, fmt.Errorf("shard %q: %w", shard, errors.Unwrap(err))
		}
		size += info.Size()
	}
	return size, nil
}
