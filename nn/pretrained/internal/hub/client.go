package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	errNoFile     = fmt.Errorf("%w on the hub", fs.ErrNotExist)
	errNoRevision = errors.New("the model has no such revision")
	errNoAnswer   = errors.New("the server does not answer")
)

// patience is how long a server may stay silent.
var patience = 20 * time.Second

// client speaks to the hub.
type client struct {
	endpoint *url.URL
	token    string
}

func newClient(s settings) (*client, error) {
	endpoint, err := url.Parse(s.endpoint)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "https" && endpoint.Scheme != "http" {
		return nil, fmt.Errorf("HF_ENDPOINT is %q, which is not an http or https address", s.endpoint)
	}
	if s.token == "" {
		saved, _ := os.ReadFile(s.tokenFile) // most users have none
		s.token = strings.TrimSpace(string(saved))
	}
	return &client{endpoint, s.token}, nil
}

func (c *client) isHub(address *url.URL) bool {
	return address.Scheme == c.endpoint.Scheme && strings.EqualFold(address.Host, c.endpoint.Host)
}

// RoundTrip adds the token to each single request for the hub itself. So no redirect can carry it
// elsewhere, not even to a subdomain or another port, as http.Client would.
func (c *client) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Accept-Encoding", "identity")
	request.Header.Set("User-Agent", "adjoint")
	if c.token != "" && c.isHub(request.URL) {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return http.DefaultTransport.RoundTrip(request)
}

// send follows redirects, unless stop is true of one.
func (c *client) send(request *http.Request, stop func(next *http.Request) bool) (*http.Response, error) {
	const maxRedirects = 10
	follower := http.Client{Transport: c, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects {
			return errors.New("too many redirects")
		}
		if stop != nil && stop(next) {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	response, err := follower.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err // the address may hold a signature
	}
	return response, err
}

// remoteFile is what the hub says of a file.
type remoteFile struct {
	address string
	commit  string
	digest  string // SHA-256, or git's SHA-1 of a blob
	size    int64
}

var digestPattern = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// describe asks for a file's headers. It may return the commit together with an error.
func (c *client) describe(ctx context.Context, repo, revision, name string) (remoteFile, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errNoAnswer)
	defer cancel()
	escaped := strings.ReplaceAll(url.PathEscape(name), "%2F", "/")
	file := remoteFile{address: c.endpoint.String() + "/" + repo + "/resolve/" + url.PathEscape(revision) + "/" + escaped}
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, file.address, nil)
	if err != nil {
		return file, err
	}
	// A redirect to the store of large files describes the file itself.
	var commit, etag, size string
	note := func(h http.Header) {
		commit, etag, size = cmp.Or(commit, h.Get("X-Repo-Commit")), cmp.Or(etag, h.Get("X-Linked-Etag")), cmp.Or(size, h.Get("X-Linked-Size"))
	}
	response, err := c.send(request, func(next *http.Request) bool {
		note(next.Response.Header)
		return !c.isHub(next.URL) && commit != "" && size != ""
	})
	if err != nil {
		return file, err
	}
	_ = response.Body.Close()
	note(response.Header)
	file.commit = commitPattern.FindString(commit)
	if response.StatusCode >= http.StatusBadRequest {
		return file, c.refusal(response)
	}
	etag = cmp.Or(etag, response.Header.Get("ETag"))
	file.digest = digestPattern.FindString(strings.Trim(strings.TrimPrefix(etag, "W/"), `"`))
	file.size, err = strconv.ParseInt(cmp.Or(size, response.Header.Get("Content-Length")), 10, 64)
	switch {
	case file.commit == "":
		return file, fmt.Errorf("the hub's X-Repo-Commit, %q, is not a commit", commit)
	case file.digest == "":
		return file, fmt.Errorf("the hub's ETag, %q, is not a digest, so the file cannot be checked", etag)
	case err != nil || file.size < 0:
		return file, errors.New("the hub does not tell the file's size")
	}
	return file, nil
}

// refusal explains a status that is not the one hoped for.
func (c *client) refusal(response *http.Response) error {
	advice := "set HF_TOKEN to a token that may read it"
	if c.token != "" {
		advice = "your token must be allowed to read it"
	}
	switch code := response.Header.Get("X-Error-Code"); {
	case code == "EntryNotFound":
		return errNoFile
	case code == "RevisionNotFound":
		return errNoRevision
	case code == "GatedRepo":
		return errors.New("the model is gated: accept its terms on the hub, and " + advice)
	case code == "RepoNotFound", response.StatusCode == http.StatusUnauthorized:
		return errors.New("the hub has no such model; if it is private, " + advice)
	}
	return fmt.Errorf("%s answers %d %s", response.Request.URL.Host, response.StatusCode, http.StatusText(response.StatusCode))
}
