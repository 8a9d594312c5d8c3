package data_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn/data"
	"github.com/adjoint-go/adjoint/tensor"
)

func save(tb testing.TB, content []byte) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "file")
	require.NoError(tb, os.WriteFile(path, content, 0o600))
	return path
}

func idxFile(code byte, payload string, shape ...uint32) []byte {
	file := []byte{0, 0, code, byte(len(shape))}
	for _, n := range shape {
		file = binary.BigEndian.AppendUint32(file, n)
	}
	return append(file, payload...)
}

func gzipped(content []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(content)
	_ = w.Close()
	return out.Bytes()
}

func TestReadIDX(t *testing.T) {
	for _, c := range []struct {
		code    byte
		payload string
		dtype   tensor.DType
		want    []float64
	}{
		{0x08, "\x01\xff", tensor.Uint8, []float64{1, 255}},
		{0x09, "\x01\xff", tensor.Int8, []float64{1, -1}},
		{0x0B, "\x01\x02\xff\xfe", tensor.Int16, []float64{258, -2}},
		{0x0C, "\x00\x01\x00\x02\xff\xff\xff\xfe", tensor.Int32, []float64{65538, -2}},
		{0x0D, "\x3f\xc0\x00\x00\xc0\x00\x00\x00", tensor.Float32, []float64{1.5, -2}},
		{0x0E, "\x3f\xb9\x99\x99\x99\x99\x99\x9a\xc0\x00\x00\x00\x00\x00\x00\x00", tensor.Float64, []float64{0.1, -2}},
	} {
		plain := idxFile(c.code, c.payload, 2, 1)
		twoMembers := append(gzipped(plain[:13]), gzipped(plain[13:])...)
		for _, content := range [][]byte{plain, gzipped(plain), twoMembers} {
			got, err := data.ReadIDX(save(t, content))
			require.NoError(t, err)
			assert.Equal(t, c.dtype, got.DType())
			assert.Equal(t, []int{2, 1}, got.Shape())
			assert.Equal(t, c.want, tensor.Values[float64](got))
		}
	}
}

func TestReadIDXRefusesWithoutAllocating(t *testing.T) {
	sound := gzipped(idxFile(8, "abcd", 4))
	badSum := bytes.Clone(sound)
	badSum[len(badSum)-6] ^= 1
	padding := make([]byte, 1<<20) // Long enough that it could hold what is claimed.
	for _, c := range []struct {
		content []byte
		want    string
	}{
		{nil, "empty"},
		{[]byte("<html>"), "not an IDX file"},
		{gzipped([]byte("a,b\n1,2\n")), "not an IDX file"},
		{idxFile(7, "a", 1), "not an IDX file"},
		{idxFile(8, "", 60000, 28, 28)[:10], "truncated"},
		{idxFile(8, "abcd", 60000, 28, 28), "needs 47040000 bytes of data, but there are only 4"},
		{idxFile(8, "abcd", 3), "there are more"},
		{idxFile(8, "", 1<<31, 1<<31, 1<<31), "corrupt header"},
		{gzipped(idxFile(8, "abcd", 3)), "there are more"},
		{gzipped(idxFile(8, "abcd", 5)), "there are only 4"},
		{gzipped(idxFile(8, "abcd", 60000, 28, 28)), "gzipped bytes can hold"},
		{append(gzipped(idxFile(8, "abcd", 60000, 28, 28)), padding...), "corrupt gzip data"},
		{append(gzipped(idxFile(8, "abcd", 1<<30)), padding...), "over the size limit"},
		{sound[:len(sound)-3], "truncated"},
		{sound[:5], "truncated"},
		{badSum, "checksum"},
	} {
		path := save(t, c.content)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := data.ReadIDX(path)
		runtime.ReadMemStats(&after)
		assert.ErrorContains(t, err, c.want)
		assert.ErrorContains(t, err, path)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20), c.want)
	}
}

func FuzzReadIDX(f *testing.F) {
	f.Add(idxFile(0x0B, "abcdefgh", 2, 2))
	f.Add(gzipped(idxFile(8, "abcd", 1, 4)))
	f.Fuzz(func(t *testing.T, content []byte) {
		if got, err := data.ReadIDX(save(t, content)); err == nil {
			require.LessOrEqual(t, len(tensor.Values[float64](got)), 1032*len(content))
		}
	})
}
