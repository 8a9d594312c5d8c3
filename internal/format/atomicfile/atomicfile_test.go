package atomicfile_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/format/atomicfile"
)

func text(s string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}
}

func assertHolds(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, want, string(got))
}

func TestUnfinishedWriteLeavesTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	require.NoError(t, atomicfile.Write(path, text("old")))

	failure := errors.New("disk full")
	err := atomicfile.Write(path, func(w io.Writer) error {
		_, err := w.Write(make([]byte, 1<<20))
		require.NoError(t, err)
		assertHolds(t, path, "old")
		return failure
	})
	require.ErrorIs(t, err, failure)
	assert.Panics(t, func() { _ = atomicfile.Write(path, func(io.Writer) error { panic("bug") }) })

	assertHolds(t, path, "old")
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestKeepsPermissionsAndLinks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix permissions")
	}
	dir := t.TempDir()
	path, link := filepath.Join(dir, "file"), filepath.Join(dir, "link")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	require.NoError(t, os.Symlink(path, link))

	require.NoError(t, atomicfile.Write(link, text("new")))
	assertHolds(t, path, "new")
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), info.Mode().Perm())
}

func TestWritesTheTargetOfADanglingLink(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs symbolic links")
	}
	t.Chdir(t.TempDir())
	require.NoError(t, os.MkdirAll("disk/runs", 0o700))
	links := map[string]string{
		"runs": "disk/runs", "latest": "runs/best", "disk/runs/best": "../run1", "loop": "loop", "lost": "absent/run1",
	}
	for link, target := range links {
		require.NoError(t, os.Symlink(target, link))
	}

	require.NoError(t, atomicfile.Write("latest", text("new")))
	assertHolds(t, "disk/run1", "new")
	assert.ErrorContains(t, atomicfile.Write("loop", text("")), "loop")
	assert.ErrorIs(t, atomicfile.Write("lost", text("")), fs.ErrNotExist)
	for link, want := range links {
		target, err := os.Readlink(link)
		require.NoError(t, err)
		assert.Equal(t, want, target)
	}
}

func TestBadDestinations(t *testing.T) {
	dir := t.TempDir()
	assert.ErrorContains(t, atomicfile.Write(dir, text("")), "not a regular file")
	assert.ErrorIs(t, atomicfile.Write(filepath.Join(dir, "absent", "file"), text("")), fs.ErrNotExist)
}
