// Package hub fetches the files of a model from the Hugging Face hub, into the cache that Python's
// huggingface_hub uses.
package hub

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// Options says how files are fetched. The rest comes from the variables that Python reads.
type Options struct {
	Progress io.Writer // if not nil, it gets a bar for each download
}

// Repo is a model on the hub. All its files come from one commit, and lie in one folder.
// Many goroutines can use it at once.
type Repo struct {
	name, revision string
	client         *client
	cache          cache
	progress       io.Writer

	mutex    sync.Mutex
	commit   string // once it is known
	answered bool   // the hub has answered
	offline  error  // why only the cache is used
}

var (
	namePattern   = regexp.MustCompile(`^(\w([\w.-]{0,94}\w)?/)?\w([\w.-]{0,94}\w)?$`)
	commitPattern = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// Open checks a name, OWNER/NAME or OWNER/NAME@REVISION. It sends nothing yet.
func Open(name string, options Options) (*Repo, error) {
	repo, revision, hasRevision := strings.Cut(name, "@")
	if !hasRevision {
		revision = "main"
	}
	if !namePattern.MatchString(repo) || strings.Contains(repo, "--") || strings.Contains(repo, "..") || !isLocal(revision) {
		return nil, fmt.Errorf("%q is not a name on the hub, such as OWNER/NAME or OWNER/NAME@REVISION", name)
	}
	s, err := readSettings()
	if err != nil {
		return nil, err
	}
	r := &Repo{name: repo, revision: revision, cache: newCache(s.cache, repo), progress: options.Progress}
	if commitPattern.MatchString(revision) {
		r.commit = revision
	}
	if s.offline {
		r.offline = errors.New("HF_HUB_OFFLINE is set")
		return r, nil
	}
	r.client, err = newClient(s)
	return r, err
}

// isLocal reports whether a path with slashes stays inside a folder, on every system.
func isLocal(name string) bool {
	_, err := filepath.Localize(name)
	return err == nil && name != "." && !strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == '\\' || r == ':' })
}

// File returns the path of a file in the cache, and fetches it if need be. If the hub cannot be
// asked, the cached commit is used. The error is [fs.ErrNotExist] only if the model has no such file,
// or if its cached commit, which is all there is to go by, has none.
func (r *Repo) File(ctx context.Context, name string) (string, error) {
	path, err := r.file(ctx, name)
	if err != nil {
		return "", fmt.Errorf("fetching %q of %s@%s: %w", name, r.name, r.revision, err)
	}
	return path, nil
}

func (r *Repo) file(ctx context.Context, name string) (string, error) {
	if !isLocal(name) {
		return "", errors.New("that is not a path inside the model's folder")
	}
	path, remote, err := r.locate(ctx, name)
	if err != nil || remote == nil {
		return path, err
	}
	if err := r.download(ctx, remote, name, path); err != nil {
		if errors.Is(err, fs.ErrNotExist) { // a fault of the cache must not pass for a missing file
			return "", errors.New(err.Error())
		}
		return "", err
	}
	return path, nil
}

// locate returns where a file belongs in the cache and, unless it is there, what to download.
func (r *Repo) locate(ctx context.Context, name string) (string, *remoteFile, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if err := ctx.Err(); err != nil {
		return "", nil, err
	}
	if path, known, err := r.cache.lookUp(r.commit, name); known {
		return path, nil, err
	}
	if r.offline != nil {
		path, err := r.cached(name)
		return path, nil, err
	}
	remote, err := r.client.describe(ctx, r.name, r.revision, name)
	if r.commit != "" && remote.commit != "" && remote.commit != r.commit { // the branch has moved on
		if remote, err = r.client.describe(ctx, r.name, r.commit, name); remote.commit != "" && remote.commit != r.commit {
			return "", nil, fmt.Errorf("the hub answers with the commit %s, not %s", remote.commit, r.commit)
		}
	}
	missing := errors.Is(err, errNoFile)
	if err != nil && !missing {
		if r.answered || ctx.Err() != nil || errors.Is(err, errNoRevision) || !r.cache.hasCommit(r.cachedCommit()) {
			return "", nil, err
		}
		slog.Warn("adjoint: the hub cannot be asked, so the cached model is used", "model", r.name, "cause", err)
		r.offline = err
		path, err := r.cached(name)
		return path, nil, err
	}
	r.answered = true
	if r.commit == "" && remote.commit != "" {
		if err := r.cache.setRef(r.revision, remote.commit); err != nil {
			return "", nil, errors.New(err.Error())
		}
		r.commit = remote.commit
	}
	if missing {
		r.cache.markMissing(remote.commit, name)
		return "", nil, err
	}
	path := r.cache.snapshot(r.commit, name)
	if isFile(path) {
		return path, nil, nil
	}
	return path, &remote, nil
}

func (r *Repo) cachedCommit() string {
	if r.commit != "" {
		return r.commit
	}
	return r.cache.ref(r.revision)
}

// cached finds a file without the hub.
func (r *Repo) cached(name string) (string, error) {
	commit := r.cachedCommit()
	if !r.cache.hasCommit(commit) {
		return "", fmt.Errorf("it is not in the cache %s, and %w", r.cache.folder, r.offline)
	}
	r.commit = commit
	if path, known, err := r.cache.lookUp(commit, name); known {
		return path, err
	}
	return "", fmt.Errorf("%w in the cache, and the hub cannot be asked: %w", fs.ErrNotExist, r.offline)
}
