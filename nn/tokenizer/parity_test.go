package tokenizer_test

import (
	"compress/gzip"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/nn/tokenizer"
)

// suite is what scripts/tokenizer_cases.py writes.
type suite struct {
	Texts  []string
	Models []json.RawMessage
	Cases  []reference
}

type reference struct {
	Name, Path string
	Stages     map[string]json.RawMessage
	Model      int
	Size       int
	IDs, Noise [][]int
	Decoded    []string // of IDs, and then of Noise
	Options    []struct {
		Texts   []string
		Options tokenizer.Options
		Want    tokenizer.Encoding
	}
}

const smallCases = "testdata/cases.json.gz"

func readSuite(tb testing.TB, path string) (s suite) {
	tb.Helper()
	f, err := os.Open(path)
	require.NoError(tb, err)
	defer f.Close() //nolint:errcheck // only read
	unpacked, err := gzip.NewReader(f)
	require.NoError(tb, err)
	require.NoError(tb, json.NewDecoder(unpacked).Decode(&s))
	require.NotEmpty(tb, s.Cases)
	return s
}

func (s suite) named(name string) reference {
	return s.Cases[slices.IndexFunc(s.Cases, func(c reference) bool { return c.Name == name })]
}

// file returns the text of a case's tokenizer.json.
func (s suite) file(tb testing.TB, c reference) string {
	tb.Helper()
	fields := maps.Clone(c.Stages)
	fields["model"] = s.Models[c.Model]
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	require.NoError(tb, encoder.Encode(fields))
	return text.String()
}

func (s suite) load(tb testing.TB, c reference) *tokenizer.Tokenizer {
	tb.Helper()
	if c.Path == "" {
		c.Path = write(tb, s.file(tb, c))
	}
	tok, err := tokenizer.Load(c.Path)
	require.NoError(tb, err)
	return tok
}

// write returns a folder with a tokenizer.json.
func write(tb testing.TB, text string) string {
	tb.Helper()
	dir := tb.TempDir()
	require.NoError(tb, os.WriteFile(filepath.Join(dir, "tokenizer.json"), []byte(text), 0o600))
	return dir
}

func (s suite) check(t *testing.T) {
	for _, c := range s.Cases {
		t.Run(c.Name, func(t *testing.T) {
			tok := s.load(t, c)
			assert.Equal(t, c.Size, tok.Len())
			for i, text := range s.Texts {
				require.Equal(t, c.IDs[i], tok.Encode(text), "%+q", text)
			}
			for i, ids := range slices.Concat(c.IDs, c.Noise) {
				require.Equal(t, c.Decoded[i], tok.Decode(ids), "%v", ids)
				require.Equal(t, c.Decoded[i], streamed(t, tok.NewStream(nil), ids), "%v", ids)
			}
			for _, o := range c.Options {
				got := tok.EncodeWith(o.Texts[0], o.Options)
				if len(o.Texts) == 2 {
					got = tok.EncodePair(o.Texts[0], o.Texts[1], o.Options)
				}
				require.Equal(t, o.Want, got, "%+q %+v", o.Texts, o.Options)
			}
		})
	}
}

func streamed(t *testing.T, stream *tokenizer.Stream, ids []int) string {
	var text strings.Builder
	for _, id := range ids {
		part := stream.Add(id)
		if !utf8.ValidString(part) {
			t.Fatalf("the stream split a character: %q", part)
		}
		text.WriteString(part)
	}
	return text.String() + stream.Flush()
}

func TestEveryStageEqualsTheTokenizersLibrary(t *testing.T) { small(t).check(t) }

func TestPublishedFilesEqualTheTokenizersLibrary(t *testing.T) {
	testenv.Published(t, "bert/vocab.txt")
	testenv.Program(t, "spm_train")
	script, cases := filepath.Join(testenv.Root(t), "scripts", "tokenizer_cases.py"), filepath.Join(t.TempDir(), "cases.json.gz")
	stories := testenv.Shared(t, "data/models/stories260K/tokenizer.json")
	output, err := exec.Command(testenv.Python(t, "tokenizers", "google.protobuf"), script, "published", cases, stories).CombinedOutput()
	require.NoError(t, err, "%s", output)
	readSuite(t, cases).check(t)
}
