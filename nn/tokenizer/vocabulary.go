package tokenizer

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// vocabulary holds a model's tokens. It has few pointers, so it costs the garbage collector nothing.
type vocabulary struct {
	trie
	count   int // of the file's entries; added tokens are numbered from here
	text    string
	offsets []int32    // where each id's token begins in text, and one more entry
	bytes   [256]int32 // the tokens <0x00> to <0xFF>
}

// maxUnusedIDs bounds the memory that a small file can ask for.
const maxUnusedIDs = 1 << 20

// listTokens returns the token of each id.
func listTokens(ids map[string]int32) ([]string, error) {
	end := 0
	for token, id := range ids {
		if id < 0 || int(id) >= len(ids)+maxUnusedIDs {
			return nil, fmt.Errorf("the id %d of %q is out of range for %d tokens", id, token, len(ids))
		}
		end = max(end, int(id)+1)
	}
	tokens := make([]string, end)
	for token, id := range ids {
		if tokens[id] != "" && token != "" {
			return nil, fmt.Errorf("%q and %q have the same id, %d", min(token, tokens[id]), max(token, tokens[id]), id)
		}
		tokens[id] += token
	}
	return tokens, nil
}

func newVocabulary(ids map[string]int32, tokens []string, count int) (*vocabulary, error) {
	if count == 0 {
		return nil, errors.New("the vocab is empty")
	}
	v := &vocabulary{trie: newTrie(ids), count: count, text: strings.Join(tokens, ""), offsets: make([]int32, len(tokens)+1)}
	for id, token := range tokens {
		v.offsets[id+1] = v.offsets[id] + int32(len(token))
	}
	for b := range v.bytes {
		v.bytes[b] = v.find(fmt.Sprintf("<0x%02X>", b))
	}
	return v, nil
}

func (v *vocabulary) len() int { return len(v.offsets) - 1 }

func (v *vocabulary) token(id int) (string, bool) {
	if id < 0 || id >= v.len() {
		return "", false
	}
	token := v.text[v.offsets[id]:v.offsets[id+1]]
	return token, token != "" || v.find("") == int32(id)
}

// appendBytes appends the token of each byte of text, if all of them have one.
func (v *vocabulary) appendBytes(ids []int32, text string) ([]int32, bool) {
	start := len(ids)
	for i := range len(text) {
		if v.bytes[text[i]] == none {
			return ids[:start], false
		}
		ids = append(ids, v.bytes[text[i]])
	}
	return ids, true
}

func firstCharacter(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return text[:size]
}
