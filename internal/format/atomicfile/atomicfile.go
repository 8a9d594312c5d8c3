// Package atomicfile replaces a file so that a failure leaves the old contents. On Unix, a crash at
// any moment leaves the old contents or the new ones, whole; Windows does not promise that.
// (github.com/google/renameio does this too, but not on Windows.)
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
	"time"
)

// Write sends what write produces to a temporary file beside path, syncs it and renames it to path.
// An existing file keeps its permissions, and a symbolic link keeps pointing at it. If write fails
// or panics, path is untouched and the temporary file is removed.
func Write(path string, write func(io.Writer) error) error {
	path, err := followLinks(path)
	if err != nil {
		return err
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
	err = retryWhileInUse(func() error { return os.Rename(temporary, path) }, isInUse, 2*time.Second)
	if err != nil {
		return err
	}
	return syncDir(dir)
}

// followLinks returns the file that path leads to, which need not exist.
func followLinks(path string) (string, error) {
	const maxLinks = 255
	for range maxLinks {
		// Dir and Join would cancel a ".." against a link before it.
		dir, name := filepath.Split(path)
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			path = filepath.Join(resolved, name)
		}
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil // It is no link.
		}
		if !filepath.IsAbs(target) {
			target = filepath.Dir(path) + string(filepath.Separator) + target
		}
		path = target
	}
	return "", errors.New("its symbolic links form a loop")
}

// isInUse recognises how Windows refuses to replace a file that is open, as in a virus scanner or a viewer.
func isInUse(err error) bool {
	const sharingViolation = syscall.Errno(32)
	return runtime.GOOS == "windows" && (errors.Is(err, fs.ErrPermission) || errors.Is(err, sharingViolation))
}

func retryWhileInUse(try func() error, inUse func(error) bool, patience time.Duration) error {
	const pause = 20 * time.Millisecond
	deadline := time.Now().Add(patience)
	for {
		err := try()
		if !inUse(err) {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("the file is read-only, or open in another program: %w", err)
		}
		time.Sleep(pause)
	}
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
