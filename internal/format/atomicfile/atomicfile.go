// Package atomicfile replaces a file so that a crash at any moment leaves the old contents or the
// new ones, whole. (github.com/google/renameio does this too, but not on Windows.)
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// Write sends what write produces to a temporary file beside path, syncs it and renames it to path.
// An existing file keeps its permissions, and a symbolic link keeps pointing at it. If write fails
// or panics, path is untouched and the temporary file is removed.
func Write(path string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, err := os.Stat(path)
	exists := err == nil
	if exists && !old.Mode().IsRegular() {
		return errors.New("it exists and is not a regular file")
	}
	dir := filepath.Dir(path)
	temporary := filepath.Join(dir, ".adjoint-"+rand.Text()+".tmp")
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err // The temporary name would only confuse.
		}
		return fmt.Errorf("cannot create a file in %s: %w", dir, err)
	}
	defer func() {
		// Both fail harmlessly after a successful rename.
		_ = f.Close()
		_ = os.Remove(temporary)
	}()
	if exists {
		_ = f.Chmod(old.Mode().Perm()) // Some file systems have no permissions.
	}
	if err := fill(f, write); err != nil {
		return err
	}
	if err := os.Rename(temporary, path); err != nil {
		return err
	}
	return syncDir(dir)
}

func fill(f *os.File, write func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(f, 1<<16)
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	if err := f.Sync(); err != nil {
		return err
	}
	return f.Close()
}

// syncDir makes a rename durable, on the systems and file systems that can sync a directory.
func syncDir(dir string) error {
	if runtime.GOOS == "windows" || runtime.GOARCH == "wasm" {
		return nil
	}
	d, err := os.Open(dir)
	if err == nil {
		err = errors.Join(d.Sync(), d.Close())
	}
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}
