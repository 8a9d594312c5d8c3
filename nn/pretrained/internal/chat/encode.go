package chat

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/adjoint-go/adjoint/nn/tokenizer"
)

// breaker hides a special token while the template runs. Unicode reserves it for such private use.
const breaker = "\uFDD0"

var parsed, literal = tokenizer.Options{NoSpecial: true}, tokenizer.Options{NoSpecial: true, Literal: true}

// Encode returns the ids of a conversation. They are transformers' ids, except that a special token
// spelled out in a message stays text, so that a message cannot end its turn and speak as another role.
func (t *Template) Encode(tok *tokenizer.Tokenizer, messages []Message, options Options) ([]int, error) {
	messages, hidden := slices.Clone(messages), false
	for i := range messages {
		for _, text := range []*string{&messages[i].Role, &messages[i].Content} {
			for _, id := range slices.Compact(slices.Sorted(slices.Values(specialIDs(tok, *text)))) {
				token, _ := tok.Token(id)
				_, first := utf8.DecodeRuneInString(token)
				*text, hidden = strings.ReplaceAll(*text, token, token[:first]+breaker+token[first:]), true
			}
			if left := specialIDs(tok, *text); len(left) > 0 {
				token, _ := tok.Token(left[0])
				return nil, fmt.Errorf("message %d holds the special token %q, which cannot be written as text", i, token)
			}
		}
	}
	text, err := t.Render(messages, options)
	if err != nil {
		return nil, err
	}
	if !hidden {
		return tok.EncodeWith(text, parsed).IDs, nil
	}
	var ids []int
	addText := func(text string) {
		ids = append(ids, tok.EncodeWith(strings.ReplaceAll(text, breaker, ""), literal).IDs...)
	}
	for _, id := range specialIDs(tok, text) {
		token, _ := tok.Token(id)
		before, after, _ := strings.Cut(text, token)
		addText(before)
		ids, text = append(ids, id), after
	}
	addText(text)
	return ids, nil
}

// specialIDs returns the special tokens that a text spells out, in order.
func specialIDs(tok *tokenizer.Tokenizer, text string) []int {
	spelled := map[int]bool{}
	return slices.DeleteFunc(tok.EncodeWith(text, parsed).IDs, func(id int) bool {
		special, seen := spelled[id]
		if !seen {
			token, _ := tok.Token(id)
			special = strings.Contains(text, token) && !slices.Equal(tok.EncodeWith(token, parsed).IDs, tok.EncodeWith(token, literal).IDs)
			spelled[id] = special
		}
		return !special
	})
}
