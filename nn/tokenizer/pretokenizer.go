package tokenizer

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/adjoint-go/adjoint/nn/tokenizer/internal/chars"
)

// newPreTokenizer returns the stages that split text into the words that the model sees.
func newPreTokenizer(c *stageConfig) ([]stage, error) {
	switch c.kind {
	case "WhitespaceSplit":
		return []stage{split(eachOf(chars.Space), removed)}, nil
	case "Whitespace":
		return []stage{split(eachOf(chars.Space), removed), split(eachOf(chars.Word), contiguous)}, nil
	case "BertPreTokenizer":
		return []stage{split(eachOf(chars.Space), removed), split(eachOf(chars.Punctuation), isolated)}, nil
	case "Punctuation":
		var f struct{ Behavior behavior }
		err := c.read(&f)
		return []stage{split(eachOf(chars.Punctuation), f.Behavior)}, err
	case "Digits":
		var f struct {
			Individual bool `json:"individual_digits"`
		}
		if err := c.read(&f); err != nil || !f.Individual {
			return []stage{split(eachOf(chars.Numeric), contiguous)}, err
		}
		return []stage{split(eachOf(chars.Numeric), isolated)}, nil
	case "Split":
		return newSplit(c)
	case "Metaspace":
		return newMetaspace(c)
	case "ByteLevel":
		return newByteLevel(c)
	}
	return nil, errUnsupported
}

func newSplit(c *stageConfig) ([]stage, error) {
	var f struct {
		Pattern  patternConfig
		Behavior behavior
		Invert   bool
	}
	if err := c.read(&f); err != nil {
		return nil, err
	}
	find, err := f.Pattern.build()
	return []stage{splitter{find, f.Behavior, f.Invert}.stage}, err
}

// metaspace writes spaces as another character, which also begins the text.
type metaspace struct {
	Replacement    string
	PrependScheme  string `json:"prepend_scheme"`
	AddPrefixSpace bool   `json:"add_prefix_space"` // of older files
	Split          bool
}

func readMetaspace(c *stageConfig) (metaspace, error) {
	m := metaspace{PrependScheme: "always", AddPrefixSpace: true, Split: true}
	if err := c.read(&m); err != nil {
		return m, err
	}
	if !m.AddPrefixSpace {
		m.PrependScheme = "never"
	}
	if utf8.RuneCountInString(m.Replacement) != 1 {
		return m, errors.New("its replacement is not one character")
	}
	if m.PrependScheme != "always" && m.PrependScheme != "first" && m.PrependScheme != "never" {
		return m, fmt.Errorf("the prepend_scheme %q is not supported", m.PrependScheme)
	}
	return m, nil
}

func newMetaspace(c *stageConfig) ([]stage, error) {
	m, err := readMetaspace(c)
	prepend := normalizer(func(p piece) piece {
		wanted := m.PrependScheme == "always" || m.PrependScheme == "first" && p.lead > 0
		if wanted && !strings.HasPrefix(p.text, m.Replacement) {
			return p.prepend(m.Replacement)
		}
		return p
	})
	stages := []stage{replace(literal(" "), m.Replacement).stage, prepend.stage}
	if m.Split {
		stages = append(stages, split(literal(m.Replacement), mergedWithNext))
	}
	return stages, err
}
