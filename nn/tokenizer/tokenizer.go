// Package tokenizer turns text into the token ids of a pretrained model, and back. It reads the
// tokenizer.json of Hugging Face's tokenizers library, and gives that library's results.
package tokenizer

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/adjoint-go/adjoint/internal/core/fault"
)

// Tokenizer is a BPE, WordPiece or Unigram tokenizer. Many goroutines can use one at once.
type Tokenizer struct {
	vocabulary   *vocabulary
	added        *addedTokens
	encode       step // all the stages from text to ids
	single, pair template
	decoders     []decoder
}

// Options changes how text is encoded. The padding and truncation in a tokenizer's file are not used.
type Options struct {
	// NoSpecial leaves out the special tokens that the file's post-processor adds.
	NoSpecial bool
	// Literal encodes a special token that the text spells out, such as "</s>", like any other text.
	Literal bool
	// MaxLength, unless it is 0, is the most ids to return, special tokens included. The end of the
	// text is cut, and in a pair that of the longer text first.
	MaxLength int
}

// Encoding is an encoded text or pair of texts.
type Encoding struct {
	IDs     []int
	TypeIDs []int // for each id, the segment that a model such as BERT is told it belongs to
}

// Encode returns the ids of a text, with the special tokens that the file's post-processor adds.
// A run of bytes that are not UTF-8 counts as U+FFFD.
func (t *Tokenizer) Encode(text string) []int {
	return t.single.ids(t.idsOf(text, Options{}), nil)
}

// EncodeWith is like Encode, with options. It panics if MaxLength has no room for the special tokens.
func (t *Tokenizer) EncodeWith(text string, options Options) Encoding {
	return t.single.fill("tokenizer.EncodeWith", t.idsOf(text, options), nil, options)
}

// EncodePair encodes two texts as one input, such as a question and a passage. It panics if
// MaxLength has no room for the special tokens.
func (t *Tokenizer) EncodePair(first, second string, options Options) Encoding {
	const op = "tokenizer.EncodePair"
	if !t.pair.holds(secondText) {
		panic(fault.New(op, "the file's post-processor has no template for a pair"))
	}
	return t.pair.fill(op, t.idsOf(first, options), t.idsOf(second, options), options)
}

// Decode returns the text of ids, without special tokens. It passes over ids that have no token,
// since many models have more outputs than tokens. Bytes that form no character become U+FFFD.
func (t *Tokenizer) Decode(ids []int) string {
	s := t.NewStream(nil)
	for _, id := range ids {
		s.feed(id)
	}
	return s.Flush()
}

// ID returns the id of a token, spelled as in the file, and whether there is one.
func (t *Tokenizer) ID(token string) (int, bool) {
	if id, ok := t.added.ids[token]; ok {
		return int(id), true
	}
	id := t.vocabulary.find(token)
	return int(max(id, 0)), id != none
}

// Token returns the token of an id, spelled as in the file, and whether there is one.
func (t *Tokenizer) Token(id int) (string, bool) {
	if added, ok := t.added.byID[id]; ok {
		return added.Content, true
	}
	return t.vocabulary.token(id)
}

// Len returns one more than the highest id of a token.
func (t *Tokenizer) Len() int { return max(t.vocabulary.len(), t.added.end) }

// A piece is a part of the text on its way through the stages. It is never empty between them.
type piece struct {
	text string
	lead int // how many of its bytes stem from the first character of the whole text
}

func (p piece) slice(start, end int) piece {
	return piece{p.text[start:end], min(max(p.lead, start), end) - start}
}

func (p piece) prepend(prefix string) piece {
	if p.lead > 0 {
		p.lead += len(prefix)
	}
	return piece{prefix + p.text, p.lead}
}

// A step takes a piece through one stage and all that follow, and so appends its ids to the job's.
type step func(j *job, p piece)

// A stage puts itself before the steps that follow it.
type stage func(next step) step

// A job is the encoding of one text, with the memory that its stages use again for each word.
type job struct {
	ids     []int32
	options Options
	full    bool // a word has reached MaxLength, so the rest of the text is of no use
	cutters []*cutter
	symbols []symbol
	queue   mergeQueue
	paths   []path
}

// untilFull ends a job after the word that fills it. The tokenizers library stops there too, and
// only then asks which text of a pair is the longer.
func untilFull(next step) step {
	return func(j *job, p piece) {
		if !j.full {
			next(j, p)
			j.full = j.options.MaxLength > 0 && len(j.ids) >= j.options.MaxLength
		}
	}
}

var jobs = sync.Pool{New: func() any { return new(job) }}

func (t *Tokenizer) idsOf(text string, options Options) []int32 {
	if text == "" {
		return nil
	}
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, replacement)
	}
	j := jobs.Get().(*job)
	j.ids, j.options, j.full = j.ids[:0], options, false
	t.encode(j, piece{text, len(firstCharacter(text))})
	ids := slices.Clone(j.ids)
	jobs.Put(j)
	return ids
}
