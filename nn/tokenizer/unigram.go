package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// unigram finds the split of a word whose tokens have the highest sum of scores.
type unigram struct {
	*vocabulary
	scores       []float64
	unknown      int32
	unknownScore float64
	byteFallback bool
}

// path is the best way found to a place in a word.
type path struct {
	score  float64
	length int32 // of its last token, or 0 if there is no way yet
	id     int32
}

func newUnigram(c *modelConfig) (model, error) {
	var entries [][2]json.RawMessage
	if err := json.Unmarshal(c.Vocab, &entries); err != nil {
		return model{}, fmt.Errorf("vocab: %w", err)
	}
	if c.UnkID == nil || *c.UnkID < 0 || int(*c.UnkID) >= len(entries) {
		return model{}, errors.New("its unk_id is missing or not in the vocab, so some texts would have no ids")
	}
	m := unigram{scores: make([]float64, len(entries)), unknown: *c.UnkID, byteFallback: c.ByteFallback}
	ids, tokens := make(map[string]int32, len(entries)), make([]string, len(entries))
	var err error
	for id, entry := range entries {
		m.scores[id], err = parseScore(string(entry[1]))
		if err != nil || json.Unmarshal(entry[0], &tokens[id]) != nil {
			return model{}, fmt.Errorf("entry %d of the vocab is not a token and a score", id)
		}
		ids[tokens[id]] = int32(id)
	}
	const unknownPenalty = 10
	m.unknownScore = slices.Min(m.scores) - unknownPenalty
	m.vocabulary, err = newVocabulary(ids, tokens, len(tokens))
	return model{vocabulary: m.vocabulary, encode: m.encode}, err
}

// parseScore rounds twice, as the tokenizers library does: first the digits, then their quotient by
// a power of ten. The last bit decides between splits of the same tokens in another order.
func parseScore(number string) (float64, error) {
	whole, fraction, _ := strings.Cut(number, ".")
	digits, err := strconv.ParseInt(whole+fraction, 10, 64)
	if err != nil {
		return strconv.ParseFloat(number, 64)
	}
	return float64(digits) / math.Pow10(len(fraction)), nil
}

func (m *unigram) encode(j *job, p piece) {
	word := p.text
	paths := append(j.paths[:0], make([]path, len(word)+1)...)
	j.paths = paths
	for start, r := range word {
		offer := func(length int, id int32, score float64) {
			score += paths[start].score
			if best := &paths[start+length]; best.length == 0 || score > best.score {
				*best = path{score, int32(length), id}
			}
		}
		size, known := utf8.RuneLen(r), false
		for length, id := range m.prefixes(0, word[start:]) {
			offer(length, id, m.scores[id])
			known = known || length == size
		}
		if !known {
			offer(size, m.unknown, m.unknownScore)
		}
	}

	// The path is read from its end, so the ids are reversed at last.
	first := len(j.ids)
	for end := len(word); end > 0; {
		start := end
		for start > 0 && paths[start].id == m.unknown {
			start -= int(paths[start].length)
		}
		if start < end {
			before := len(j.ids)
			j.ids = m.appendUnknown(j.ids, word[start:end])
			slices.Reverse(j.ids[before:])
		} else {
			j.ids = append(j.ids, paths[end].id)
			start -= int(paths[end].length)
		}
		end = start
	}
	slices.Reverse(j.ids[first:])
}

// appendUnknown appends the ids for a run of unknown characters.
func (m *unigram) appendUnknown(ids []int32, text string) []int32 {
	if id := m.find(text); id != none {
		return append(ids, id)
	}
	if m.byteFallback {
		if ids, ok := m.appendBytes(ids, text); ok {
			return ids
		}
	}
	return append(ids, m.unknown)
}
