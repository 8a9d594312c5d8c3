package hub

import (
	"context"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/hubtest"
	"github.com/adjoint-go/adjoint/internal/check/testenv"
)

const (
	model, config, weights = "owner/model", "config.json", "model.safetensors"
	nested                 = "1_Pooling/a b#?%ü.json"
)

var contents = map[string]string{config: "hello\n", weights: strings.Repeat("0123456789", 30000), nested: "{}", "empty": ""}

func folderOf(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		require.NoError(t, create(filepath.Join(dir, name), strings.NewReader(content)))
	}
	return dir
}

func serve(t *testing.T) (h *hubtest.Hub, commit string) {
	files := maps.Clone(contents)
	if runtime.GOOS == "windows" {
		delete(files, nested)
	}
	h = hubtest.Serve(t, nil)
	return h, h.Push(model, folderOf(t, files))
}

func open(t *testing.T, name string) *Repo {
	t.Helper()
	repo, err := Open(name, Options{})
	require.NoError(t, err)
	return repo
}

func read(t *testing.T, repo *Repo, name string) string {
	t.Helper()
	path, err := repo.File(t.Context(), name)
	require.NoError(t, err)
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func failure(t *testing.T, repo *Repo, name string) error {
	t.Helper()
	_, err := repo.File(t.Context(), name)
	require.Error(t, err)
	return err
}

func filesUnder(t *testing.T, dir string) (names []string) {
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	require.NoError(t, err)
	return names
}

func gets(h *hubtest.Hub) []*http.Request {
	return slices.DeleteFunc(h.Requests(), func(r *http.Request) bool { return r.Method != http.MethodGet })
}

func TestTheCacheHasPythonsLayout(t *testing.T) {
	h, commit := serve(t)
	repo := open(t, model)
	assert.Equal(t, "hello\n", read(t, repo, config))
	assert.ErrorIs(t, failure(t, repo, "sub/absent.json"), fs.ErrNotExist)

	const digest = "ce013625030ba8dba906f756967f9e9ca394464a" // echo hello | git hash-object --stdin
	folder := "models--owner--model/"
	assert.Equal(t, []string{
		".locks/" + folder + digest + ".lock", folder + ".no_exist/" + commit + "/sub/absent.json",
		folder + "blobs/" + digest, folder + "refs/main", folder + "snapshots/" + commit + "/config.json",
	}, filesUnder(t, h.Cache))
	ref, err := os.ReadFile(filepath.Join(h.Cache, folder, "refs/main"))
	require.NoError(t, err)
	assert.Equal(t, commit, string(ref))
	if runtime.GOOS != "windows" {
		target, err := os.Readlink(filepath.Join(h.Cache, folder, "snapshots", commit, config))
		require.NoError(t, err)
		assert.Equal(t, "../../blobs/"+digest, target)
	}
}

func TestPythonAndGoReadEachOthersCache(t *testing.T) {
	python := testenv.Python(t, "huggingface_hub")
	h, commit := serve(t)
	h.Push("owner/other", folderOf(t, contents))
	repo := open(t, model)
	for name := range contents {
		read(t, repo, name)
	}
	assert.ErrorIs(t, failure(t, repo, "absent"), fs.ErrNotExist)
	h.Requests()

	const script = `
import os, sys, huggingface_hub as hub, huggingface_hub.constants
assert hub.constants.ENDPOINT.startswith("http://127.0.0.1:")
cache = hub.scan_cache_dir()
assert not cache.warnings, cache.warnings
(repo,) = cache.repos
print(repo.repo_id, repo.refs["main"].commit_hash, repo.nb_files)
print(hub.try_to_load_from_cache("owner/model", "absent") is hub._CACHED_NO_EXIST)
for name in sys.argv[1:]:
    path = hub.hf_hub_download("owner/model", name, local_files_only=True)
    assert hub.hf_hub_download("owner/model", name) == path
    print(os.path.getsize(path))
    hub.hf_hub_download("owner/other", name)
`
	command := exec.Command(python, "-c", script, config, weights, nested)
	command.Env = append(os.Environ(), "HF_HUB_DISABLE_TELEMETRY=1", "HF_HUB_DISABLE_UPDATE_CHECK=1")
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	require.NoError(t, err, complaints.String())
	assert.Equal(t, model+" "+commit+" 4\nTrue\n6\n300000\n2\n", string(output))
	for _, r := range gets(h) {
		assert.NotContains(t, r.URL.Path, model, "Python fetched it again")
	}

	t.Setenv("HF_HUB_OFFLINE", "1")
	for _, name := range []string{config, weights, nested} {
		assert.Equal(t, contents[name], read(t, open(t, "owner/other"), name))
	}
}

func TestACachedFileIsNotFetchedAgain(t *testing.T) {
	h, commit := serve(t)
	read(t, open(t, model), weights)
	assert.ErrorIs(t, failure(t, open(t, model), "absent"), fs.ErrNotExist)
	h.Requests()
	pinned := open(t, model+"@"+commit)
	read(t, pinned, weights)
	assert.ErrorIs(t, failure(t, pinned, "absent"), fs.ErrNotExist)
	assert.Empty(t, h.Requests())

	h.Push(model, folderOf(t, contents))
	assert.Equal(t, contents[weights], read(t, open(t, model), weights))
	assert.Empty(t, gets(h), "the new commit has the same blob")

	require.NoError(t, os.RemoveAll(filepath.Join(h.Cache, "models--owner--model", "blobs")))
	assert.Equal(t, contents[weights], read(t, open(t, model), weights))
}

func TestAllFilesComeFromOneCommit(t *testing.T) {
	h, _ := serve(t)
	repo := open(t, model)
	read(t, repo, config)
	h.Push(model, folderOf(t, map[string]string{weights: "newer"}))
	assert.Equal(t, contents[weights], read(t, repo, weights))
	assert.Empty(t, read(t, repo, "empty"))
	assert.Equal(t, "newer", read(t, open(t, model), weights))
}

func TestOfflineUse(t *testing.T) {
	h, _ := serve(t)
	read(t, open(t, model), config)
	h.Requests()
	for _, on := range []string{"1", "on", "Yes", "TRUE"} {
		t.Setenv("HF_HUB_OFFLINE", on)
		assert.Equal(t, "hello\n", read(t, open(t, model), config))
	}
	assert.ErrorIs(t, failure(t, open(t, model), weights), fs.ErrNotExist)
	err := failure(t, open(t, "owner/other"), config)
	assert.ErrorContains(t, err, "HF_HUB_OFFLINE is set")
	assert.NotErrorIs(t, err, fs.ErrNotExist)
	assert.Empty(t, h.Requests())
}

func TestAFailingHubLeavesTheCachedModel(t *testing.T) {
	h, _ := serve(t)
	begun := open(t, model)
	read(t, begun, config)
	h.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
	warnings := testenv.Warnings(t, func() { assert.Equal(t, "hello\n", read(t, open(t, model), config)) })
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "502")

	err := failure(t, begun, "empty")
	assert.ErrorContains(t, err, "502 Bad Gateway")
	assert.NotErrorIs(t, err, fs.ErrNotExist, "an optional file would be left out without a word")
}

func TestRefusalsNameTheirCause(t *testing.T) {
	h, _ := serve(t)
	read(t, open(t, model), config)
	for name, want := range map[string]string{"owner/other": "no such model; if it is private, set HF_TOKEN", model + "@refs/pr/1": "no such revision"} {
		err := failure(t, open(t, name), config)
		assert.ErrorContains(t, err, want)
		assert.NotErrorIs(t, err, fs.ErrNotExist)
	}
	assert.True(t, slices.ContainsFunc(h.Requests(), func(r *http.Request) bool { return strings.Contains(r.RequestURI, "/refs%2Fpr%2F1/") }))
	h.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("X-Error-Code", "GatedRepo")
		w.WriteHeader(http.StatusUnauthorized)
	})
	assert.ErrorContains(t, failure(t, open(t, "owner/other"), config), "gated")
	h.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, "/round", http.StatusFound)
	})
	assert.ErrorContains(t, failure(t, open(t, "owner/other"), config), "too many redirects")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := open(t, model).File(ctx, config)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestTheTokenGoesOnlyToTheHub(t *testing.T) {
	h, _ := serve(t)
	require.NoError(t, os.WriteFile(filepath.Join(os.Getenv("HF_HOME"), "token"), []byte("saved\r\n"), 0o600))
	check := func(name, token string) {
		t.Helper()
		require.NoError(t, os.RemoveAll(h.Cache))
		assert.Equal(t, contents[name], read(t, open(t, "owner/renamed"), name))
		elsewhere := 0
		for _, r := range h.Requests() {
			if "http://"+r.Host == h.Server.URL {
				assert.Equal(t, "Bearer "+token, r.Header.Get("Authorization"))
			} else {
				assert.Empty(t, r.Header.Get("Authorization"), r.Host)
				elsewhere++
			}
		}
		assert.Positive(t, elsewhere)
	}
	renameTo := func(server string) {
		h.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if rest, ok := strings.CutPrefix(r.URL.Path, "/owner/renamed"); ok {
				http.Redirect(w, r, server+"/"+model+rest, http.StatusTemporaryRedirect)
			} else {
				next.ServeHTTP(w, r)
			}
		})
	}
	renameTo("")
	check(weights, "saved")
	t.Setenv("HF_TOKEN", "given")
	renameTo(h.Store.URL) // the same host name, with another port
	check(config, "given")

	c, err := newClient(settings{endpoint: "https://hub.test"})
	require.NoError(t, err)
	for address, want := range map[string]bool{"https://HUB.test/a": true, "http://hub.test/a": false, "https://cdn.hub.test/a": false} {
		assert.Equal(t, want, c.isHub(httptest.NewRequest(http.MethodGet, address, nil).URL), address)
	}
}

func TestNoNameLeavesTheCache(t *testing.T) {
	h, commit := serve(t)
	for _, name := range []string{"", "../a", "a/..", "/a", "a/b/c", `a\b`, "a--b/c", "a/b@", "a/b@../c", "a/b@/c", "a/b\n", "a b"} {
		_, err := Open(name, Options{})
		assert.ErrorContains(t, err, "is not a name on the hub", name)
	}
	for _, name := range []string{"", ".", "..", "../a", "a/../../b", "/a", `..\a`, "C:a", "a\x00", "a//b"} {
		assert.ErrorContains(t, failure(t, open(t, model), name), "not a path inside", name)
	}
	assert.Empty(t, h.Requests())

	digest := `"` + commit + `"`
	for want, headers := range map[string][3]string{
		"is not a commit": {"../../../a", digest, "1"}, "is not a digest": {commit, `"../../../a"`, "1"}, "size": {commit, digest, "-1"},
	} {
		h.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			for i, key := range []string{"X-Repo-Commit", "ETag", "X-Linked-Size"} {
				w.Header().Set(key, headers[i])
			}
		})
		assert.ErrorContains(t, failure(t, open(t, model), config), want)
	}
	assert.Empty(t, filesUnder(t, filepath.Dir(h.Cache)))

	require.NoError(t, create(filepath.Join(h.Cache, "models--owner--model/refs/main"), strings.NewReader("../refs")))
	t.Setenv("HF_HUB_OFFLINE", "1")
	assert.ErrorContains(t, failure(t, open(t, model), "main"), "not in the cache")
}

func TestClientsThatStartTogetherDownloadOnce(t *testing.T) {
	h, _ := serve(t)
	shared := open(t, model)
	var group sync.WaitGroup
	for _, repo := range []*Repo{shared, shared, open(t, model), open(t, model)} {
		group.Go(func() {
			_, err := repo.File(t.Context(), config)
			assert.NoError(t, err)
		})
	}
	group.Wait()
	assert.Len(t, gets(h), 1)
}

func TestWhereTheCacheLies(t *testing.T) {
	home, other := t.TempDir(), t.TempDir()
	for name, value := range map[string]string{"HOME": home, "USERPROFILE": home, "HF_HOME": "", "XDG_CACHE_HOME": ""} {
		t.Setenv(name, value)
	}
	for _, step := range [][3]string{
		{"HF_HUB_CACHE", "", home + "/.cache/huggingface/hub"},
		{"XDG_CACHE_HOME", other, other + "/huggingface/hub"},
		{"HF_HOME", "~/hf", home + "/hf/hub"},
		{"HF_HUB_CACHE", other, other},
	} {
		t.Setenv(step[0], step[1])
		s, err := readSettings()
		require.NoError(t, err)
		assert.Equal(t, filepath.Clean(step[2]), s.cache)
	}
}

func TestWithoutAServerOfItsOwnATestHasNoHub(t *testing.T) {
	_, err := Open(model, Options{})
	assert.ErrorContains(t, err, `HF_ENDPOINT is "`+testenv.NoHub+`", which is not an http`)
}
