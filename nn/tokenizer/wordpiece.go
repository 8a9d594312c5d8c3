package tokenizer

import (
	"errors"
	"unicode/utf8"
)

// newWordPiece returns BERT's model, which takes the longest token again and again. A word that is
// too long, or has a part that no token covers, is unknown as a whole.
func newWordPiece(c *modelConfig) (model, error) {
	v, _, unknown, err := c.readVocab()
	switch {
	case err != nil:
		return model{}, err
	case unknown == none:
		return model{}, errors.New("its unk_token is not in the vocab")
	case c.MaxWordLength == nil:
		return model{}, errors.New("it has no max_input_chars_per_word")
	}
	continuing, limit := v.walk(0, c.Prefix), *c.MaxWordLength
	encode := func(j *job, p piece) {
		start, word := len(j.ids), p.text
		fits := utf8.RuneCountInString(word) <= limit
		for node := int32(0); word != ""; node = continuing {
			length, id := v.longest(node, word)
			if length == 0 || !fits {
				j.ids = append(j.ids[:start], unknown)
				return
			}
			j.ids, word = append(j.ids, id), word[length:]
		}
	}
	return model{vocabulary: v, encode: encode}, nil
}
