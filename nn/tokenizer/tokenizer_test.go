package tokenizer_test

import (
	"io/fs"
	"math/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/quick"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/adjoint-go/adjoint/internal/format/jsonfile"
	"github.com/adjoint-go/adjoint/nn/tokenizer"
)

var smallSuite suite

func small(tb testing.TB) suite {
	if smallSuite.Cases == nil {
		smallSuite = readSuite(tb, smallCases)
	}
	return smallSuite
}

func loadSmall(tb testing.TB, name string) *tokenizer.Tokenizer {
	return small(tb).load(tb, small(tb).named(name))
}

func TestAnyTextComesBack(t *testing.T) {
	for _, name := range []string{"gpt2", "llama2"} {
		tok := loadSmall(t, name)
		comesBack := func(text string) bool { return tok.Decode(tok.Encode(text)) == text }
		assert.NoError(t, quick.Check(comesBack, &quick.Config{Rand: rand.New(rand.NewSource(1))}))
		assert.Equal(t, "a\uFFFDb", tok.Decode(tok.Encode("a\xff\xe4b")))
	}
}

// A cost that grew with the square of the length would make this test take minutes.
func TestOneLongWord(t *testing.T) {
	size := 1 << 18
	if testing.Short() {
		size = 1 << 13
	}
	for _, name := range []string{"qwen", "merges across words", "xlm-r", "bert", "added tokens"} {
		tok := loadSmall(t, name)
		for _, unit := range []string{"the", " ", "\u0301\u0323"} {
			text := "a" + strings.Repeat(unit, size/len(unit))
			ids := tok.Encode(text)
			assert.NotEmpty(t, ids)
			if name == "merges across words" {
				assert.True(t, text == tok.Decode(ids), "%+q", unit)
			}
		}
	}
}

func TestManyGoroutinesShareATokenizer(t *testing.T) {
	s := small(t)
	for _, name := range []string{"llama2", "another pattern", "bert", "xlm-r"} {
		c := s.named(name)
		tok := s.load(t, c)
		var group sync.WaitGroup
		for range 4 {
			group.Go(func() {
				for i, text := range s.Texts {
					assert.Equal(t, c.IDs[i], tok.Encode(text))
					assert.Equal(t, c.Decoded[i], tok.Decode(c.IDs[i]))
				}
			})
		}
		group.Wait()
	}
}

func TestAStreamGivesEachCharacterWhenItIsWhole(t *testing.T) {
	tok := loadSmall(t, "gpt2")
	stream := tok.NewStream(nil)
	var parts []string
	for _, spelled := range []string{"a", "â", "Ĥ", "¬", "â"} { // a, the three bytes of €, and its first again
		id, ok := tok.ID(spelled)
		require.True(t, ok)
		parts = append(parts, stream.Add(id))
	}
	assert.Equal(t, []string{"a", "", "", "€", "", "\uFFFD"}, append(parts, stream.Flush()))
}

func TestAStreamGoesOnFromItsPrompt(t *testing.T) {
	tok := loadSmall(t, "llama2")
	prompt, rest := tok.Encode("the \U0001FAE0"), tok.Encode("the")
	assert.Equal(t, " the", streamed(t, tok.NewStream(prompt), rest))
	assert.Equal(t, "the", streamed(t, tok.NewStream(nil), rest))
}

func TestTokensAndIDs(t *testing.T) {
	for _, name := range []string{"roberta", "bert", "xlm-r"} {
		tok := loadSmall(t, name)
		for id := range tok.Len() {
			token, ok := tok.Token(id)
			require.True(t, ok)
			back, ok := tok.ID(token)
			require.True(t, ok)
			require.Equal(t, id, back)
		}
		for _, id := range []int{-1, tok.Len()} {
			_, ok := tok.Token(id)
			assert.False(t, ok)
			assert.Empty(t, tok.Decode([]int{id}))
		}
		for _, token := range []string{"", "no such token"} {
			_, ok := tok.ID(token)
			assert.False(t, ok)
		}
	}
}

func TestAMaxLengthWithoutRoomIsRefused(t *testing.T) {
	tok := loadSmall(t, "bert")
	assert.Len(t, tok.EncodePair("a", "b", tokenizer.Options{MaxLength: 3}).IDs, 3)
	defer func() {
		assert.ErrorContains(t, recover().(error), "MaxLength of 2 has no room for the 3 special tokens")
	}()
	tok.EncodePair("a", "b", tokenizer.Options{MaxLength: 2})
}

func TestFilesAsTheyAreSaved(t *testing.T) {
	s := small(t)
	inUTF16 := func(text string) string {
		text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		return text
	}
	older := strings.NewReplacer(`"type":"BPE",`, "", `"type":"WordPiece","unk`, `"unk`, `"type":"Unigram",`, "",
		`,"use_regex":true`, "", `"prepend_scheme":"always","split":true`, `"add_prefix_space":true`)
	padded := strings.NewReplacer(`"truncation":null`, `"truncation":{"max_length":3}`, `"padding":null`, `"padding":{"strategy":{"Fixed":128}}`)
	for _, name := range []string{"gpt2", "bert", "xlm-r"} {
		c := s.named(name)
		clean := s.file(t, c)
		for _, text := range []string{"\uFEFF" + clean + "\r\n", inUTF16(clean), older.Replace(clean), padded.Replace(clean)} {
			require.NotEqual(t, clean, text)
			tok, err := tokenizer.Load(filepath.Join(write(t, text), "tokenizer.json"))
			require.NoError(t, err)
			for i, text := range s.Texts[:12] {
				assert.Equal(t, c.IDs[i], tok.Encode(text))
			}
		}
	}
}

func TestABadFileIsAnErrorThatNamesTheCause(t *testing.T) {
	with := func(fields string) string {
		return `{"model": {"type": "BPE", "vocab": {"a": 0, "aa": 1}, "merges": ["a a"]}, ` + fields + `}`
	}
	splitBy := func(pattern string) string {
		return with(`"pre_tokenizer": {"type": "Split", "pattern": {"Regex": "` + pattern + `"}}`)
	}
	for _, c := range [][2]string{
		{"", "is not JSON"},
		{"{\n\n<", "line 3"},
		{"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
		{"\n\x0e\n\x05<unk>\x15\xff", "is not UTF-8"},
		{`{"bos_token": "<s>"}`, "not a tokenizer.json"},
		{with(`"version": "2.0"`), `version "2.0"`},
		{with(`"normalizer": {"type": "Sequence", "normalizers": [{"type": "NFC"}, {"type": "Soundex"}]}`), `normalizer "Soundex": this type is not supported`},
		{with(`"pre_tokenizer": {"type": "UnicodeScripts"}`), `pre_tokenizer "UnicodeScripts"`},
		{with(`"post_processor": {"type": "Other"}`), `post_processor "Other"`},
		{with(`"decoder": {"type": "CTC"}`), `decoder "CTC"`},
		{with(`"decoder": {"type": "Strip", "content": ""}`), "not one character"},
		{with(`"decoder": {"type": "Strip", "content": " ", "start": null, "stop": 0}`), "must be counts"},
		{with(`"normalizer": {"type": "Precompiled", "precompiled_charsmap": "/////w=="}`), "damaged"},
		{with(`"normalizer": {"type": "Replace", "pattern": {"String": ""}}`), "pattern is empty"},
		{with(`"pre_tokenizer": {"type": "Metaspace", "replacement": "_", "prepend_scheme": "last"}`), `"last"`},
		{with(`"pre_tokenizer": {"type": "Punctuation", "behavior": "Doubled"}`), `"Doubled"`},
		{with(`"post_processor": {"type": "BertProcessing", "cls": ["a"]}`), "cls and sep"},
		{with(`"post_processor": {"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "<s>"}}]}`), `no valid ids for "<s>"`},
		{with(`"post_processor": {"type": "TemplateProcessing"}`), `"single"`},
		{splitBy(`(`), "is not supported"},
		{splitBy(`[a[b]]`), "the syntax"},
		{splitBy(`\\h`), "the syntax"},
		{splitBy(`a{1,3}+`), "the syntax"},
		{`{"model": {"type": "WordLevel", "vocab": {"a": 0}}}`, `model "WordLevel"`},
		{`{"model": {"type": "BPE", "vocab": null, "merges": []}}`, "vocab is empty"},
		{`{"model": {"type": "BPE", "vocab": {"a": 0}, "merges": [], "dropout": 0.1}}`, "dropout"},
		{`{"model": {"type": "BPE", "vocab": {"a": 2000000000}, "merges": []}}`, "out of range"},
		{`{"model": {"type": "BPE", "vocab": {"a": 0, "b": 0}, "merges": []}}`, "the same id"},
		{`{"model": {"type": "BPE", "vocab": {"a": 0}, "merges": [["a", "a"]]}}`, "not in the vocab"},
		{`{"model": {"type": "BPE", "vocab": {"a": 0}, "merges": ["a"]}}`, "not two tokens"},
		{`{"model": {"type": "BPE", "vocab": {"a": 0}, "merges": [], "unk_token": "?"}}`, "unk_token"},
		{`{"model": {"type": "WordPiece", "vocab": {"a": 0}, "unk_token": "?"}}`, "unk_token"},
		{`{"model": {"type": "Unigram", "vocab": [["a", 0]], "unk_id": 1}}`, "unk_id"},
		{`{"model": {"type": "Unigram", "vocab": [["a"]], "unk_id": 0}}`, "not a token and a score"},
	} {
		_, err := tokenizer.Load(write(t, c[0]))
		assert.ErrorContains(t, err, c[1], c[0])
		assert.ErrorContains(t, err, "tokenizer.json")
	}

	_, err := tokenizer.Load(t.TempDir())
	assert.ErrorIs(t, err, fs.ErrNotExist)
	huge := filepath.Join(write(t, ""), "tokenizer.json")
	require.NoError(t, os.Truncate(huge, jsonfile.MaxSize+1))
	_, err = tokenizer.Load(huge)
	assert.ErrorContains(t, err, "the limit is 256 MiB")
}

func TestADamagedFileNeverPanics(t *testing.T) {
	s, random := small(t), rand.New(rand.NewSource(1))
	rounds, loaded := 25, 0
	if testing.Short() {
		rounds = 3
	}
	for _, name := range []string{"llama2", "roberta", "bert", "xlm-r"} {
		clean := []byte(s.file(t, s.named(name)))
		for range rounds {
			data := slices.Clone(clean)
			place := random.Intn(1500) // the stages lie at the two ends
			if random.Intn(2) == 0 {
				place = len(data) - 1 - place
			}
			data[place] = "09aAz/"[random.Intn(6)]
			if tok, err := tokenizer.Load(write(t, string(data))); err == nil {
				loaded++
				assert.NotPanics(t, func() { tok.Decode(tok.Encode(strings.Join(s.Texts[:15], " "))) })
			}
		}
	}
	assert.Positive(t, loaded)
}
