// Package hubtest serves folders on this machine as the Hugging Face hub serves models.
package hubtest

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/adjoint-go/adjoint/internal/check/testenv" // clears the user's settings
)

// Hub is a running hub, with a second server as its store of large files.
type Hub struct {
	Server, Store *httptest.Server
	Cache         string // the folder that clients fill

	mutex     sync.Mutex
	commits   map[string]string // the folder of each NAME@COMMIT
	main      map[string]string // the latest commit of each name
	requests  []*http.Request
	intercept func(w http.ResponseWriter, r *http.Request, next http.Handler)
}

// Serve starts a hub with a folder for each OWNER/NAME, and points HF_ENDPOINT at it and HF_HOME at
// an empty folder. The files that end in .safetensors or .bin are the large ones.
func Serve(tb testing.TB, folders map[string]string) *Hub {
	tb.Helper()
	home := tb.TempDir()
	h := &Hub{Cache: filepath.Join(home, "hub"), commits: map[string]string{}, main: map[string]string{}}
	for name, folder := range folders {
		h.Push(name, folder)
	}
	h.Server, h.Store = httptest.NewServer(h.watch(h.serve)), httptest.NewServer(h.watch(h.serve))
	tb.Cleanup(h.Server.Close)
	tb.Cleanup(h.Store.Close)
	tb.Setenv("HF_ENDPOINT", h.Server.URL)
	tb.Setenv("HF_HOME", home)
	return h
}

// Push makes a folder the latest commit of a model, and returns that commit.
func (h *Hub) Push(name, folder string) string {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	commit := fmt.Sprintf("%x", sha1.Sum([]byte(folder)))
	h.main[name], h.commits[name+"@"+commit] = commit, folder
	return commit
}

// Intercept puts f, unless it is nil, before both servers.
func (h *Hub) Intercept(f func(w http.ResponseWriter, r *http.Request, next http.Handler)) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.intercept = f
}

// Requests returns the requests that either server has had since the last call.
func (h *Hub) Requests() []*http.Request {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	requests := h.requests
	h.requests = nil
	return requests
}

func (h *Hub) watch(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		h.mutex.Lock()
		h.requests = append(h.requests, r.Clone(r.Context()))
		intercept := h.intercept
		h.mutex.Unlock()
		if intercept != nil {
			intercept(w, r, next)
		} else {
			next(w, r)
		}
	}
}

func (h *Hub) serve(w http.ResponseWriter, r *http.Request) {
	name, rest, _ := strings.Cut(r.URL.Path[1:], "/resolve/")
	commit, file, _ := strings.Cut(rest, "/")
	h.mutex.Lock()
	latest, exists := h.main[name]
	if commit == "main" {
		commit = latest
	}
	folder := h.commits[name+"@"+commit]
	h.mutex.Unlock()
	header := w.Header()
	if !exists {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	if folder == "" {
		header.Set("X-Error-Code", "RevisionNotFound")
		w.WriteHeader(http.StatusNotFound)
		return
	}
	content, err := os.ReadFile(filepath.Join(folder, filepath.Clean("/"+file)))
	if r.URL.Query().Has("signature") {
		header.Set("ETag", `"of-the-store"`)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
		return
	}
	header.Set("X-Repo-Commit", commit)
	switch {
	case err != nil:
		header.Set("X-Error-Code", "EntryNotFound")
		w.WriteHeader(http.StatusNotFound)
	case slices.Contains([]string{".safetensors", ".bin"}, filepath.Ext(file)):
		header.Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
		header.Set("X-Linked-Size", strconv.Itoa(len(content)))
		// The store has a host name of its own, as the real one has.
		store := strings.Replace(h.Store.URL, "127.0.0.1", "localhost", 1)
		http.Redirect(w, r, store+r.URL.EscapedPath()+"?signature=secret", http.StatusFound)
	default:
		header.Set("ETag", fmt.Sprintf(`W/"%x"`, sha1.Sum(append(fmt.Appendf(nil, "blob %d\x00", len(content)), content...))))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}
}
