package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
)

// A model splits a word into tokens.
type model struct {
	vocabulary *vocabulary
	encode     step
	cut        stage // if not nil, it splits a word where no token can span the cut
}

type modelConfig struct {
	Type          string
	Vocab, Merges json.RawMessage
	Dropout       float64
	UnkToken      *string `json:"unk_token"`
	UnkID         *int32  `json:"unk_id"`
	Prefix        string  `json:"continuing_subword_prefix"`
	Suffix        string  `json:"end_of_word_suffix"`
	FuseUnk       bool    `json:"fuse_unk"`
	ByteFallback  bool    `json:"byte_fallback"`
	IgnoreMerges  bool    `json:"ignore_merges"`
	MaxWordLength *int    `json:"max_input_chars_per_word"`
}

func (c *modelConfig) build() (model, error) {
	if len(c.Vocab) == 0 {
		return model{}, errors.New("it has no vocab")
	}
	// Older files, such as the first GPT-2's and BERT's, do not name the type.
	switch {
	case c.Type != "":
	case c.Merges != nil:
		c.Type = "BPE"
	case c.MaxWordLength != nil:
		c.Type = "WordPiece"
	case c.Vocab[0] == '[':
		c.Type = "Unigram"
	default:
		c.Type = "WordLevel"
	}
	switch c.Type {
	case "BPE":
		return newBPE(c)
	case "WordPiece":
		return newWordPiece(c)
	case "Unigram":
		return newUnigram(c)
	}
	return model{}, errUnsupported
}

// readVocab reads a vocab that maps tokens to ids, and finds the unknown token, or none if there is no such field.
func (c *modelConfig) readVocab() (v *vocabulary, ids map[string]int32, unknown int32, err error) {
	if err := json.Unmarshal(c.Vocab, &ids); err != nil {
		return nil, nil, none, fmt.Errorf("vocab: %w", err)
	}
	tokens, err := listTokens(ids)
	if err != nil {
		return nil, nil, none, err
	}
	if v, err = newVocabulary(ids, tokens, len(ids)); err != nil || c.UnkToken == nil {
		return v, ids, none, err
	}
	return v, ids, v.find(*c.UnkToken), nil
}
