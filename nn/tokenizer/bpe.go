package tokenizer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"unicode/utf8"
)

// bpe starts from a word's characters, and merges neighbours in the order of a list.
type bpe struct {
	*vocabulary
	ranks          map[[2]int32]int32 // the place in the list of each pair that merges
	merged         []int32            // what the pair of each rank becomes
	prefix, suffix string             // of all characters but a word's first, and of its last
	unknown        int32              // if it is none, unknown characters are dropped
	fuseUnknown    bool
	byteFallback   bool
	wholeWords     bool // a word that is a token needs no merges
}

// sentencePieceSpace stands for a space in the tokens of Llama 2 and its kin.
const sentencePieceSpace = "▁"

func newBPE(c *modelConfig) (model, error) {
	if c.Dropout != 0 {
		return model{}, errors.New("dropout is not supported")
	}
	var merges [][2]string
	var errMerges error
	var reading sync.WaitGroup
	reading.Go(func() { merges, errMerges = readMerges(c.Merges) })
	v, ids, unknown, err := c.readVocab()
	reading.Wait()
	if err = cmp.Or(err, errMerges); err != nil {
		return model{}, err
	}
	m := &bpe{
		vocabulary: v, ranks: make(map[[2]int32]int32, len(merges)), merged: make([]int32, len(merges)),
		prefix: c.Prefix, suffix: c.Suffix, unknown: unknown,
		fuseUnknown: c.FuseUnk, byteFallback: c.ByteFallback, wholeWords: c.IgnoreMerges,
	}
	if c.UnkToken != nil && unknown == none && !m.coversBytes() {
		return model{}, fmt.Errorf("its unk_token %q is not in the vocab", *c.UnkToken)
	}
	wordsStayApart := m.prefix == "" && m.suffix == "" && !m.wholeWords && v.find(sentencePieceSpace) != none
	for rank, pair := range merges {
		left, hasLeft := ids[pair[0]]
		right, hasRight := ids[pair[1]]
		both, hasBoth := ids[pair[0]+strings.TrimPrefix(pair[1], m.prefix)]
		if !hasLeft || !hasRight || !hasBoth {
			return model{}, fmt.Errorf("merge %d, of %q and %q, needs a token that is not in the vocab", rank, pair[0], pair[1])
		}
		m.ranks[[2]int32{left, right}], m.merged[rank] = int32(rank), both
		if strings.HasPrefix(pair[1], sentencePieceSpace) && !strings.HasSuffix(pair[0], sentencePieceSpace) {
			wordsStayApart = false
		}
	}
	// Llama 2 takes a whole text as one word. If no merge joins a word to the space after it, and no
	// dropped character can lie between spaces, the words can go one by one, and through the cache.
	if wordsStayApart && (unknown != none || m.coversBytes()) {
		return model{v, m.encode, split(runsOf(sentencePieceSpace), mergedWithNext)}, nil
	}
	return model{vocabulary: v, encode: m.encode}, nil
}

// coversBytes reports whether every byte has a token, in one of the two spellings.
func (m *bpe) coversBytes() bool {
	for b, r := range byteSpelling {
		if (!m.byteFallback || m.bytes[b] == none) && m.find(string(r)) == none {
			return false
		}
	}
	return true
}

// readMerges reads merges that are written as ["a", "b"] or, in older files, as "a b".
func readMerges(data json.RawMessage) ([][2]string, error) {
	var pairs [][2]string
	if !bytes.HasPrefix(bytes.TrimSpace(bytes.TrimPrefix(data, []byte("["))), []byte(`"`)) {
		if err := json.Unmarshal(data, &pairs); err != nil {
			return nil, fmt.Errorf("merges: %w", err)
		}
		return pairs, nil
	}
	var lines []string
	if err := json.Unmarshal(data, &lines); err != nil {
		return nil, fmt.Errorf("merges: %w", err)
	}
	pairs = make([][2]string, 0, len(lines))
	for _, line := range lines {
		if strings.HasPrefix(line, "#version") {
			continue
		}
		left, right, ok := strings.Cut(line, " ")
		if !ok {
			return nil, fmt.Errorf("the merge %q is not two tokens", line)
		}
		pairs = append(pairs, [2]string{left, right})
	}
	return pairs, nil
}

func (m *bpe) encode(j *job, p piece) {
	if m.wholeWords {
		if id := m.find(p.text); id != none {
			j.ids = append(j.ids, id)
			return
		}
	}
	start := len(j.ids)
	j.ids = m.appendCharacters(j.ids, p.text)
	j.ids = j.ids[:start+m.merge(j, j.ids[start:])]
}

// appendCharacters appends the tokens that the merges start from.
func (m *bpe) appendCharacters(ids []int32, word string) []int32 {
	// As in the tokenizers library, an unknown token waits for the next known character.
	waiting := false
	for i, r := range word {
		end := i + utf8.RuneLen(r)
		token := word[i:end]
		if i > 0 && m.prefix != "" {
			token = m.prefix + token
		}
		if end == len(word) {
			token += m.suffix
		}
		id := m.find(token)
		if id == none && m.byteFallback {
			var ok bool
			if ids, ok = m.appendBytes(ids, token); ok {
				continue
			}
		}
		if waiting && (id != none || !m.fuseUnknown) {
			ids = append(ids, m.unknown)
		}
		if id != none {
			ids = append(ids, id)
		}
		waiting = id == none && m.unknown != none
	}
	if waiting {
		ids = append(ids, m.unknown)
	}
	return ids
}
