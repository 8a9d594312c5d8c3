package tensorio_test

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

// checkRead requires an error or tensors whose every element can be read.
func checkRead(t *testing.T, data []byte) {
	t.Helper()
	const limit = 1 << 20
	got, err := tensorio.ReadBytes(data, limit)
	if err != nil {
		return
	}
	for _, x := range got {
		require.LessOrEqual(t, len(tensor.Values[float64](x)), limit)
	}
}

func fuzzFiles(f *testing.F, pattern string) {
	for _, folder := range []string{"testdata", "testdata/refused"} {
		paths, err := filepath.Glob(filepath.Join(folder, pattern))
		require.NoError(f, err)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			require.NoError(f, err)
			f.Add(data)
		}
	}
	f.Fuzz(checkRead)
}

func FuzzSafetensors(f *testing.F) { fuzzFiles(f, "*.safetensors") }
func FuzzNpy(f *testing.F)         { fuzzFiles(f, "*.npy") }
func FuzzNpz(f *testing.F)         { fuzzFiles(f, "*.npz") }
func FuzzTorchSave(f *testing.F)   { fuzzFiles(f, "*.pt*") }

// FuzzPickle changes the pickle inside a sound archive, since a CRC stops FuzzTorchSave short of it.
func FuzzPickle(f *testing.F) {
	f.Add(view("0", 4, 1, 2, 2) + ".")
	f.Add("}(U\x01a" + view("0", 4, 0, 4, 1) + "q\x00K\x01]h\x00au.")
	for _, name := range []string{"checkpoint.pt", "protocol5.pth", "containers.pt", "containers5.pt"} {
		data := fixture(f, name)
		archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		require.NoError(f, err)
		paths, err := fs.Glob(archive, "*/data.pkl")
		require.NoError(f, err)
		r, err := archive.Open(paths[0])
		require.NoError(f, err)
		pickle, err := io.ReadAll(r)
		require.NoError(f, err)
		f.Add(string(pickle))
	}
	f.Fuzz(func(t *testing.T, pickle string) { checkRead(t, torchFile(t, pickle)) })
}
