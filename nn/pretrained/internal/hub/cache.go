package hub

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/adjoint-go/adjoint/internal/format/atomicfile"
)

// cache is one model's part of the cache. Every name that it is given has been checked.
type cache struct{ folder, locks string }

func newCache(root, repo string) cache {
	name := "models--" + strings.ReplaceAll(repo, "/", "--")
	return cache{filepath.Join(root, name), filepath.Join(root, ".locks", name)}
}

func (c cache) path(parts ...string) string {
	return filepath.Join(c.folder, filepath.FromSlash(strings.Join(parts, "/")))
}

func (c cache) blob(digest string) string           { return c.path("blobs", digest) }
func (c cache) snapshot(commit, name string) string { return c.path("snapshots", commit, name) }

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func (c cache) hasCommit(commit string) bool {
	_, err := os.Stat(c.path("snapshots", commit))
	return commit != "" && err == nil
}

// lookUp reports whether the cache has a file, or knows that it is missing.
func (c cache) lookUp(commit, name string) (path string, known bool, err error) {
	switch path = c.snapshot(commit, name); {
	case commit == "":
	case isFile(path):
		return path, true, nil
	case isFile(c.path(".no_exist", commit, name)):
		return "", true, errNoFile
	}
	return "", false, nil
}

// ref returns the commit that a revision was last seen at, if any.
func (c cache) ref(revision string) string {
	data, _ := os.ReadFile(c.path("refs", revision))
	return commitPattern.FindString(strings.TrimSpace(string(data)))
}

func (c cache) setRef(revision, commit string) error {
	if c.ref(revision) == commit { // the cache may be read-only
		return nil
	}
	return create(c.path("refs", revision), strings.NewReader(commit))
}

// markMissing only saves a later request, so it may fail.
func (c cache) markMissing(commit, name string) {
	if commit != "" {
		_ = create(c.path(".no_exist", commit, name), strings.NewReader(""))
	}
}

func create(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
}

// lock waits until no other writer, in Go or Python, works on a blob.
func (c cache) lock(ctx context.Context, digest string) (io.Closer, error) {
	if err := os.MkdirAll(c.locks, 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(c.locks, digest+".lock"), flock.SetPermissions(0o664))
	_, err := lock.TryLockContext(ctx, 50*time.Millisecond)
	return lock, err
}

// link makes path a relative link to a blob or, where links fail, a copy of it.
func link(blob, path string) error {
	if isFile(path) {
		return nil
	}
	target, err := filepath.Rel(filepath.Dir(path), blob)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	_ = os.Remove(path) // a link whose blob was deleted
	if os.Symlink(target, path) == nil || os.Link(blob, path) == nil {
		return nil
	}
	content, err := os.Open(blob)
	if err != nil {
		return err
	}
	defer content.Close() //nolint:errcheck // only read
	return create(path, content)
}
