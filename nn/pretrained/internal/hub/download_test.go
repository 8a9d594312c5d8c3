package hub

import (
	"bytes"
	"context"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/hubtest"
)

func init() { firstPause = time.Millisecond }

// faulty passes a response on, changed by a function.
type faulty struct {
	http.ResponseWriter
	write func([]byte) (int, error)
}

func (f faulty) Write(data []byte) (int, error) { return f.write(data) }

// inStore lets f answer the requests that reach the store. They are numbered from 1.
func inStore(h *hubtest.Hub, f func(number int32, w http.ResponseWriter, r *http.Request, next http.Handler)) {
	var count atomic.Int32
	h.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Has("signature") {
			f(count.Add(1), w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

// cutAfter sends so many bytes, calls then, and breaks the connection.
func cutAfter(w http.ResponseWriter, left int, then func()) http.ResponseWriter {
	return faulty{w, func(data []byte) (int, error) {
		n, err := w.Write(data[:min(len(data), left)])
		if left -= n; n == len(data) {
			return n, err
		}
		w.(http.Flusher).Flush()
		then()
		panic(http.ErrAbortHandler)
	}}
}

func rangesAsked(h *hubtest.Hub) (ranges []string) {
	for _, r := range gets(h) {
		if r.URL.Query().Has("signature") {
			ranges = append(ranges, r.Header.Get("Range"))
		}
	}
	return ranges
}

func partials(t *testing.T, h *hubtest.Hub) []string {
	paths, err := filepath.Glob(filepath.Join(h.Cache, "*", "blobs", "*.incomplete"))
	require.NoError(t, err)
	return paths
}

func TestABrokenDownloadResumes(t *testing.T) {
	h, _ := serve(t)
	inStore(h, func(_ int32, w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(cutAfter(w, 40000, func() {}), r)
	})
	var progress bytes.Buffer
	repo, err := Open(model, Options{Progress: &progress})
	require.NoError(t, err)
	assert.Equal(t, contents[weights], read(t, repo, weights))
	ranges := rangesAsked(h)
	require.Len(t, ranges, 8, "more attempts than may fail in a row")
	assert.Equal(t, []string{"", "bytes=40000-", "bytes=80000-"}, ranges[:3])
	assert.Contains(t, progress.String(), weights+" 100%")
	assert.Empty(t, partials(t, h))
}

func TestAServerThatGetsRangesWrongStartsOver(t *testing.T) {
	for _, served := range []string{"", "bytes=7-"} {
		h, _ := serve(t)
		inStore(h, func(number int32, w http.ResponseWriter, r *http.Request, next http.Handler) {
			switch number {
			case 1:
				w = cutAfter(w, 1000, func() {})
			case 2:
				r.Header.Set("Range", served)
			}
			next.ServeHTTP(w, r)
		})
		assert.Equal(t, contents[weights], read(t, open(t, model), weights))
	}
}

func TestASilentServerIsAskedAgain(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for a timeout")
	}
	defer func(old time.Duration) { patience = old }(patience)
	h, _ := serve(t)
	patience = 2 * time.Second
	inStore(h, func(number int32, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if number == 1 {
			w = cutAfter(w, 1000, func() { <-r.Context().Done() })
		}
		next.ServeHTTP(w, r)
	})
	assert.Equal(t, contents[weights], read(t, open(t, model), weights))
}

func TestALaterRunGoesOnWithAnUnfinishedFile(t *testing.T) {
	for _, damaged := range []bool{false, true} {
		h, _ := serve(t)
		inStore(h, func(number int32, w http.ResponseWriter, r *http.Request, next http.Handler) {
			if number > 1 {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			next.ServeHTTP(cutAfter(w, 1000, func() {}), r)
		})
		err := failure(t, open(t, model), weights)
		assert.ErrorContains(t, err, "after 1000 of 300000 bytes")
		assert.NotContains(t, err.Error(), "secret")
		assert.Len(t, rangesAsked(h), 1+maxAttempts)

		want := []string{"bytes=1000-"}
		require.Len(t, partials(t, h), 1)
		if damaged {
			require.NoError(t, os.WriteFile(partials(t, h)[0], make([]byte, 1000), 0o600))
			want = append(want, "")
		}
		h.Intercept(nil)
		assert.Equal(t, contents[weights], read(t, open(t, model), weights))
		assert.Equal(t, want, rangesAsked(h))
	}
}

func TestADownloadStopsOnItsContext(t *testing.T) {
	h, _ := serve(t)
	ctx, cancel := context.WithCancel(t.Context())
	inStore(h, func(_ int32, w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(cutAfter(w, 1000, cancel), r)
	})
	_, err := open(t, model).File(ctx, weights)
	assert.ErrorIs(t, err, context.Canceled)
	assert.Len(t, partials(t, h), 1)
}

func TestAWrongDigestLeavesNothing(t *testing.T) {
	h, _ := serve(t)
	h.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(faulty{w, func(data []byte) (int, error) { return w.Write(bytes.Repeat([]byte("x"), len(data))) }}, r)
	})
	for _, name := range []string{config, weights} {
		err := failure(t, open(t, model), name)
		assert.ErrorContains(t, err, "the download is damaged: its digest is")
		assert.NotErrorIs(t, err, fs.ErrNotExist)
	}
	for _, name := range filesUnder(t, h.Cache) {
		assert.True(t, strings.HasSuffix(name, ".lock") || strings.HasSuffix(name, "refs/main"), name)
	}
}
