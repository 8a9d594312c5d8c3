package tokenizer

import (
	"strings"
	"unicode/utf8"

	"github.com/adjoint-go/adjoint/nn/tokenizer/internal/chars"
)

// addedToken is a token that is found in the text before the model sees it.
type addedToken struct {
	Content        string
	SingleWord     bool `json:"single_word"` // it does not count inside a word
	Lstrip, Rstrip bool // it takes the spaces before or after it
	Normalized     bool // it is looked for after the normalizer
	Special        bool // Decode leaves it out

	spelling string // what is looked for, and what it decodes to
}

type addedTokens struct {
	ids  map[string]int32
	byID map[int]addedToken
	end  int // one more than the highest id
}

// newAddedTokens numbers new tokens in order after the vocabulary. Like the tokenizers library, it
// does not read the ids in the file.
func newAddedTokens(tokens []addedToken, v *vocabulary, normalize normalizer) *addedTokens {
	a := &addedTokens{ids: map[string]int32{}, byID: map[int]addedToken{}}
	next := int32(v.count)
	for _, token := range tokens {
		if token.Content == "" {
			continue
		}
		id, ok := a.ids[token.Content]
		if !ok {
			id = v.find(token.Content)
		}
		if id == none {
			id = next
			next++
		}
		if token.spelling = token.Content; token.Normalized {
			token.spelling = normalize(piece{text: token.Content}).text
		}
		token.Special = token.Special || a.byID[int(id)].Special
		a.ids[token.Content], a.byID[int(id)], a.end = id, token, max(a.end, int(id)+1)
	}
	return a
}

// extract returns the stage that takes the normalized tokens, or the others, out of the text.
func (a *addedTokens) extract(normalized bool) stage {
	ids := map[string]int32{}
	var begins [256]bool
	for id, token := range a.byID {
		if other, taken := ids[token.spelling]; token.Normalized == normalized && token.spelling != "" && (!taken || int32(id) < other) {
			ids[token.spelling], begins[token.spelling[0]] = int32(id), true
		}
	}
	tokens := newTrie(ids)
	return func(next step) step {
		if len(ids) == 0 {
			return next
		}
		return func(j *job, p piece) {
			text, done := p.text, 0
			for i := 0; i < len(text); i++ {
				if !begins[text[i]] {
					continue
				}
				length, id := tokens.longest(0, text[i:])
				if length == 0 {
					continue
				}
				token, start, end := a.byID[int(id)], i, i+length
				i = end - 1
				if token.Special && j.options.Literal || token.SingleWord && touchesWord(text[:start], text[end:]) {
					continue
				}
				if token.Lstrip {
					start = done + len(strings.TrimRightFunc(text[done:max(start, done)], chars.Space.Has))
				}
				if token.Rstrip {
					end = len(text) - len(strings.TrimLeftFunc(text[max(end, done):], chars.Space.Has))
				}
				if done < start {
					next(j, p.slice(done, start))
				}
				if start < end && !j.full {
					j.ids = append(j.ids, id)
				}
				done = end
			}
			if done < len(text) {
				next(j, p.slice(done, len(text)))
			}
		}
	}
}

func touchesWord(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	first, _ := utf8.DecodeRuneInString(after)
	return chars.Word.Has(last) || chars.Word.Has(first)
}
