package tensorio_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

func fixture(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(tb, err)
	return data
}

func save(tb testing.TB, name string, data []byte) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	require.NoError(tb, os.WriteFile(path, data, 0o600))
	return path
}

func safetensorsFile(header string, dataSize int) []byte {
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+strings.Repeat("\x00", dataSize)...)
}

func npyFile(descr, shape string, dataSize int) []byte {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s)}\n", descr, shape)
	start := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header)))
	return append(start, header+strings.Repeat("\x00", dataSize)...)
}

// entry is written as it is, under whatever sizes it claims.
type entry struct {
	name     string
	data     string
	unpacked uint64 // if not zero, data is deflated and claims this size
}

func zipFile(tb testing.TB, entries ...entry) []byte {
	tb.Helper()
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, e := range entries {
		h := &zip.FileHeader{Name: e.name, CompressedSize64: uint64(len(e.data)), UncompressedSize64: uint64(len(e.data))}
		if e.unpacked != 0 {
			h.Method, h.UncompressedSize64 = zip.Deflate, e.unpacked
		}
		w, err := archive.CreateRaw(h)
		require.NoError(tb, err)
		_, err = w.Write([]byte(e.data))
		require.NoError(tb, err)
	}
	require.NoError(tb, archive.Close())
	return out.Bytes()
}

// claimedZeros is a .npz entry with a true header and enough bytes that it could hold size zeros.
func claimedZeros(size int) entry {
	header := npyFile("|u1", fmt.Sprint(size, ","), 0)
	n := uint16(len(header))
	storedBlock := binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16([]byte{0}, n), ^n)
	return entry{"x.npy", string(storedBlock) + string(header) + strings.Repeat("\xff", size/1000), uint64(len(header) + size)}
}

func torchFile(tb testing.TB, pickle string) []byte {
	tb.Helper()
	return zipFile(tb, entry{name: "m/data.pkl", data: pickle}, entry{name: "m/data/0", data: strings.Repeat("\x00", 16)})
}

// view pickles a one-dimensional Float32 view of the storage in torchFile, which has 4 elements.
func view(key string, length, offset, size, stride int64) string {
	long := func(v int64) string { return string(binary.LittleEndian.AppendUint64([]byte("\x8a\x08"), uint64(v))) }
	return "ctorch._utils\n_rebuild_tensor_v2\n((U\x07storagectorch\nFloatStorage\nU\x01" + key + "U\x03cpu" + long(length) + "tQ" +
		long(offset) + long(size) + "\x85" + long(stride) + "\x85\x89}tR"
}

func assertRefused(t *testing.T, path, want string) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := tensorio.Read(path)
	runtime.ReadMemStats(&after)
	assert.ErrorContains(t, err, want)
	assert.ErrorContains(t, err, path)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(4<<20), "bytes allocated to refuse %s", path)
}

func TestRefusesWhatPythonCanWriteButWeCannotHold(t *testing.T) {
	for name, want := range map[string]string{
		"objects.npy":      "Python objects",
		"structured.npy":   "structured arrays",
		"huge_uint64.npy":  "does not fit",
		"complex.npz":      `entry "z.npy": dtype "<c8" is not supported`,
		"strings.npz":      `entry "names.npy": not an array of numbers: it holds strings`,
		"legacy_module.pt": `entry "net" is a pickled "__main__.Net"`,
		"module.pt":        `entry "net" is a pickled "torch.nn.modules.linear.Linear"`,
		"shell.pt":         "never run",
		"sparse.pt":        `entry "s" is a kind of tensor that is not supported`,
		"complex.pt":       `tensor "z": dtype "torch.ComplexFloatStorage"`,
		"negated.pt":       "resolve_neg",
		"collision.pt":     `two tensors flatten to the name "a.b"`,
		"expanded.pt":      `tensor "e" of shape [100000 100000]: over the size limit`,
		"tree.pt":          "more than the limit",
	} {
		assertRefused(t, filepath.Join("testdata", "refused", name), want)
	}
	assert.NoFileExists(t, "was-run")
}

func TestRefusesLiesWithoutAllocating(t *testing.T) {
	f32 := func(name, shape string, begin, end int64) string {
		return fmt.Sprintf(`%q:{"dtype":"F32","shape":[%s],"data_offsets":[%d,%d]}`, name, shape, begin, end)
	}
	require.Len(t, mustRead(t, save(t, "sound.pt", torchFile(t, view("0", 4, 1, 2, 2)+"."))), 1)
	for _, c := range []struct {
		name string
		data []byte
		want string
	}{
		{"a.pt", nil, "empty"},
		{"a.pkl", []byte("\x80\x04N."), "plain pickle"},
		{"a.pth", []byte(strings.Repeat("\x00", 257) + "ustar"), "tar archive"},
		{"a.pt", []byte("<html>Not found</html>"), `it begins "<html>`},
		{"a.safetensors", []byte("version https://git-lfs.github.com/spec/v1\n"), "Git LFS"},

		{"a.safetensors", []byte("\xff\xff\xff\xff\xff\xff\xff\xff{}"), "header claims"},
		{"a.safetensors", safetensorsFile("{", 0), "not JSON"},
		{"a.safetensors", safetensorsFile("{"+f32("w", "268435456", 0, 1<<30)+"}", 4), `truncated: tensor "w"`},
		{"a.safetensors", safetensorsFile("{"+f32("w", "268435456", 0, 4)+"}", 4), "needs 1073741824 bytes"},
		{"a.safetensors", safetensorsFile("{"+f32("w", "4294967296,4294967296", 0, 0)+"}", 0), "too large"},
		{"a.safetensors", safetensorsFile("{"+f32("w", "-1,-1", 0, 4)+"}", 4), "negative"},
		{"a.safetensors", safetensorsFile("{"+f32("v", "1", 0, 4)+","+f32("w", "1", 0, 4)+"}", 4), `tensor "w" begins at byte 0`},
		{"a.safetensors", safetensorsFile("{"+f32("w", "1", 0, 4)+","+f32("w", "1", 4, 8)+"}", 8), "twice"},
		{"a.safetensors", safetensorsFile("{"+f32("w", "1", 0, 4)+"}", 8), "4 bytes follow"},
		{"a.safetensors", safetensorsFile(`{"w":{"dtype":"F4","shape":[2],"data_offsets":[0,1]}}`, 1), `dtype "F4"`},
		{"a.safetensors", safetensorsFile(`{"w":null}`, 0), "needs a shape"},

		{"a.npy", npyFile("<f8", "1000000000,", 8), "there are only 8"},
		{"a.npy", npyFile("<f8", "1,", 16), "there are more"},
		{"a.npy", npyFile("<f8", strings.Repeat("1,", 65), 8), "65 dimensions"},
		{"a.npy", npyFile("<f8", "99999999999999999999,", 8), "too large"},
		{"a.npy", []byte("\x93NUMPY\x02\x00\xff\xff\xff\x7f"), "exceed the limit"},

		{"a.npz", zipFile(t, entry{"x.npy", "tiny", 1 << 40}), "claims to unpack"},
		{"a.npz", zipFile(t, claimedZeros(1<<30)), "over the size limit"},
		{"a.npz", zipFile(t, claimedZeros(200<<20)), `entry "x.npy" is corrupt`},
		{"a.npz", zipFile(t, entry{name: "notes.txt", data: "some words"}), `entry "notes.txt": not a .npy array`},

		{"a.pt", torchFile(t, view("0", 1<<40, 0, 1, 1)+"."), "storage claims"},
		{"a.pt", torchFile(t, view("0", 4, 2, 2, 2)+"."), "reaches past"},
		{"a.pt", torchFile(t, view("0", 4, 9, 1, 1)+"."), "reaches past"},
		{"a.pt", torchFile(t, view("0", 4, 0, 5, 1<<62)+"."), "reaches past"},
		{"a.pt", torchFile(t, view("0", 4, 3, 2, -1)+"."), "corrupt"},
		{"a.pt", torchFile(t, view("0", 4, 0, 1<<30, 0)+"."), "over the size limit"},
		{"a.pt", torchFile(t, view("7", 4, 0, 1, 1)+"."), `storage "7" is missing`},
		{"a.pt", torchFile(t, "\x8e\xff\xff\xff\xff\xff\xff\xff\x7f."), "ends early"},
		{"a.pt", torchFile(t, "j\xff\xff\xff\x7f."), "never stored"},
		{"a.pt", torchFile(t, "N"+strings.Repeat("\x85", 10000)+"."), "nests deeper"},
		{"a.pt", zipFile(t, entry{name: "m/data.pkl", data: "N."}, entry{name: "m/constants.pkl", data: "N."}), "TorchScript"},
	} {
		assertRefused(t, save(t, c.name, c.data), c.want)
	}
}

func TestRefusesEveryTruncation(t *testing.T) {
	for _, name := range []string{"dtypes.safetensors", "version2.npy", "big_endian_fortran.npz", "views.pt", "legacy.pt"} {
		data := fixture(t, name)
		path := save(t, name, data)
		for n := len(data) - 1; n >= 0; n -= 1 + n/64 {
			require.NoError(t, os.Truncate(path, int64(n)))
			_, err := tensorio.Read(path)
			require.ErrorContains(t, err, path, "%d of %d bytes", n, len(data))
		}
	}
}

func TestRefusesFlippedBits(t *testing.T) {
	for _, name := range []string{"views.pt", "dtypes.npz"} {
		data := fixture(t, name)
		at := bytes.LastIndex(data, []byte("\x00\x00\x80\x3f")) // A float32 one.
		require.Positive(t, at)
		data[at] ^= 1
		assertRefused(t, save(t, name, data), "checksum")
	}
}

func TestReadLimited(t *testing.T) {
	path := filepath.Join(t.TempDir(), "zeros.npz")
	require.NoError(t, tensorio.WriteCompressed(path, tensors{"z": tensor.Zeros(1000, 1000)}))
	assert.Equal(t, []int{1000, 1000}, mustRead(t, path)["z"].Shape())
	_, err := tensorio.ReadLimited(path, 3_999_999)
	require.ErrorContains(t, err, "over the size limit")
	_, err = tensorio.ReadLimited(path, 4_001_000)
	require.NoError(t, err)
}
