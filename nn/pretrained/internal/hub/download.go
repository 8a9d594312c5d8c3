package hub

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
)

// A download gives up after this many attempts in a row that bring nothing new.
const maxAttempts = 5

// firstPause is the wait after a failed attempt. It doubles with each further one.
var firstPause = 250 * time.Millisecond

var errDamaged = errors.New("the download is damaged")

// download puts a file's blob into the cache, and links path to it.
func (r *Repo) download(ctx context.Context, remote *remoteFile, name, path string) error {
	lock, err := r.cache.lock(ctx, remote.digest)
	if err != nil {
		return err
	}
	defer lock.Close() //nolint:errcheck // the file is whole by then
	blob := r.cache.blob(remote.digest)
	if info, err := os.Stat(blob); err == nil && info.Size() == remote.size {
		return link(blob, path)
	}
	if err := os.MkdirAll(filepath.Dir(blob), 0o777); err != nil {
		return err
	}
	// The name is the same each time, so that a later run goes on with it.
	partial := blob + ".incomplete"
	resumed := isFile(partial)
	t := transfer{client: r.client, remote: remote, name: name, progress: r.progress}
	if err = t.into(ctx, partial); resumed && errors.Is(err, errDamaged) {
		err = t.into(ctx, partial)
	}
	if err != nil {
		return err
	}
	if err := os.Rename(partial, blob); err != nil {
		return err
	}
	return link(blob, path)
}

// A transfer fills a file with a remote one.
type transfer struct {
	client   *client
	remote   *remoteFile
	name     string
	progress io.Writer

	file *os.File
	done int64
	bar  *progressbar.ProgressBar
}

// into completes the file at path and checks it. It removes a damaged file, and keeps an unfinished one.
func (t *transfer) into(ctx context.Context, path string) (err error) {
	if t.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666); err != nil {
		return err
	}
	if t.done, err = t.file.Seek(0, io.SeekEnd); err == nil {
		err = t.complete(ctx)
	}
	if err == nil {
		err = t.check()
	}
	if err = errors.Join(err, t.file.Sync(), t.file.Close()); errors.Is(err, errDamaged) {
		return errors.Join(err, os.Remove(path))
	}
	return err
}

func (t *transfer) complete(ctx context.Context) error {
	if t.progress != nil && t.done < t.remote.size {
		t.bar = progressbar.NewOptions64(t.remote.size, progressbar.OptionSetWriter(t.progress), progressbar.OptionSetDescription(t.name),
			progressbar.OptionShowBytes(true), progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond))
		defer fmt.Fprintln(t.progress) //nolint:errcheck // only the bar would suffer
	}
	for failures, furthest := 0, t.done; t.done < t.remote.size; {
		again, err := t.attempt(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil || !again {
			return err
		}
		if failures++; t.done > furthest {
			failures, furthest = 0, t.done
			continue
		}
		if failures == maxAttempts {
			return fmt.Errorf("after %d of %d bytes: %w", t.done, t.remote.size, err)
		}
		select {
		case <-time.After(firstPause << (failures - 1)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// attempt asks for the rest of the file. If it fails, it says whether another attempt may succeed.
func (t *transfer) attempt(ctx context.Context) (again bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(patience, func() { cancel(errNoAnswer) })
	defer silence.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.remote.address, nil)
	if err != nil {
		return false, err
	}
	if t.done > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", t.done))
	}
	response, err := t.client.send(request, nil)
	if err != nil {
		return true, err
	}
	defer response.Body.Close() //nolint:errcheck // only read
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		t.done = 0
	case status != http.StatusPartialContent:
		return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests, t.client.refusal(response)
	case !strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", t.done)):
		t.done = 0
		return true, errors.New("the server sends another range than was asked for")
	}
	for buffer := make([]byte, 256<<10); t.done < t.remote.size; {
		n, readErr := response.Body.Read(buffer[:min(int64(len(buffer)), t.remote.size-t.done)])
		if _, err := t.file.WriteAt(buffer[:n], t.done); err != nil {
			return false, err
		}
		if t.done += int64(n); t.bar != nil {
			_ = t.bar.Set64(t.done)
		}
		if readErr != nil && t.done < t.remote.size {
			return true, fmt.Errorf("the download broke off: %w", readErr)
		}
		silence.Reset(patience)
	}
	return false, nil
}

// check reads the file back, so that the digest covers what an earlier run wrote too.
func (t *transfer) check() error {
	hash := sha256.New()
	if len(t.remote.digest) == 2*sha1.Size {
		hash = sha1.New()
		_, _ = fmt.Fprintf(hash, "blob %d\x00", t.remote.size)
	}
	if _, err := io.Copy(hash, io.NewSectionReader(t.file, 0, math.MaxInt64)); err != nil {
		return err
	}
	if digest := hex.EncodeToString(hash.Sum(nil)); digest != t.remote.digest {
		return fmt.Errorf("%w: its digest is %s, not %s", errDamaged, digest, t.remote.digest)
	}
	return nil
}
