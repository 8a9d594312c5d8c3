package tokenizer

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/adjoint-go/adjoint/nn/tokenizer/internal/chars"
)

// A normalizer rewrites text before it is split.
type normalizer func(piece) piece

var normalForms = map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}

func newNormalizer(c *stageConfig) ([]normalizer, error) {
	var n normalizer
	var err error
	switch c.kind {
	case "NFC", "NFD", "NFKC", "NFKD":
		form := normalForms[c.kind]
		n = rewrite(func(text string) string { return chars.Normalize(form, text) })
	case "Lowercase":
		n = rewrite(chars.Lower)
	case "StripAccents":
		n = rewrite(chars.Mark.Remove)
	case "Nmt":
		n = rewrite(func(text string) string { return strings.Map(cleanForTranslation, text) })
	case "BertNormalizer":
		return newBertNormalizer(c)
	case "Precompiled":
		n, err = newPrecompiled(c)
	case "Replace":
		n, err = newReplace(c)
	case "Prepend":
		var f struct{ Prepend string }
		err = c.read(&f)
		n = func(p piece) piece { return p.prepend(f.Prepend) }
	case "Strip":
		n, err = newStrip(c)
	default:
		err = errUnsupported
	}
	return []normalizer{n}, err
}

func inOrder(normalizers []normalizer) normalizer {
	return func(p piece) piece {
		for _, n := range normalizers {
			if p.text != "" {
				p = n(p)
			}
		}
		return p
	}
}

func (n normalizer) stage(next step) step {
	return func(j *job, p piece) {
		if p = n(p); p.text != "" {
			next(j, p)
		}
	}
}

// rewrite makes a normalizer of a function that changes characters where they stand.
func rewrite(f func(string) string) normalizer {
	return func(p piece) piece {
		text := f(p.text)
		lead := min(len(f(p.text[:p.lead])), len(text))
		for lead < len(text) && !utf8.RuneStart(text[lead]) {
			lead++
		}
		return piece{text, lead}
	}
}

func newStrip(c *stageConfig) (normalizer, error) {
	var f struct {
		Left  bool `json:"strip_left"`
		Right bool `json:"strip_right"`
	}
	err := c.read(&f)
	return func(p piece) piece {
		if f.Left {
			p = p.slice(len(p.text)-len(strings.TrimLeftFunc(p.text, chars.Space.Has)), len(p.text))
		}
		if f.Right {
			p = p.slice(0, len(strings.TrimRightFunc(p.text, chars.Space.Has)))
		}
		return p
	}, err
}

func newReplace(c *stageConfig) (normalizer, error) {
	var f struct {
		Pattern patternConfig
		Content string
	}
	if err := c.read(&f); err != nil {
		return nil, err
	}
	find, err := f.Pattern.build()
	return replace(find, f.Content), err
}

func replace(find pattern, content string) normalizer {
	return func(p piece) piece {
		var out strings.Builder
		done, lead := 0, 0
		keep := func(end int) {
			lead += p.slice(done, end).lead
			out.WriteString(p.text[done:end])
		}
		find(p.text, func(start, end int) {
			if out.Cap() == 0 {
				out.Grow(len(p.text) + len(content))
			}
			keep(start)
			out.WriteString(content)
			// The content counts as stemming from the last character that it replaces.
			if done = end; end <= p.lead && p.lead > 0 {
				lead = out.Len()
			}
		})
		if done == 0 && out.Len() == 0 {
			return p
		}
		keep(len(p.text))
		return piece{out.String(), lead}
	}
}

func newBertNormalizer(c *stageConfig) (steps []normalizer, err error) {
	var f struct {
		Clean        bool  `json:"clean_text"`
		Chinese      bool  `json:"handle_chinese_chars"`
		StripAccents *bool `json:"strip_accents"`
		Lowercase    bool
	}
	if err := c.read(&f); err != nil {
		return nil, err
	}
	if f.Clean {
		steps = append(steps, rewrite(func(text string) string { return strings.Map(cleanForBert, text) }))
	}
	if f.Chinese {
		steps = append(steps, rewrite(spaceChinese))
	}
	if *cmp.Or(f.StripAccents, &f.Lowercase) {
		steps = append(steps, rewrite(func(text string) string { return chars.Accent.Remove(chars.Normalize(norm.NFD, text)) }))
	}
	if f.Lowercase {
		steps = append(steps, rewrite(chars.Lower))
	}
	return steps, nil
}

func cleanForBert(r rune) rune {
	switch {
	case chars.Control.Has(r):
		return -1
	case chars.Space.Has(r):
		return ' '
	}
	return r
}

func spaceChinese(text string) string {
	var out strings.Builder
	done := 0
	for i, r := range text {
		if chars.Chinese.Has(r) {
			out.WriteString(text[done:i])
			out.WriteByte(' ')
			out.WriteRune(r)
			out.WriteByte(' ')
			done = i + utf8.RuneLen(r)
		}
	}
	return out.String() + text[done:]
}

// cleanForTranslation is SentencePiece's rule "nmt".
func cleanForTranslation(r rune) rune {
	switch r {
	case '\t', '\n', '\f', '\r', 0x1680, 0x200B, 0x200C, 0x200D, 0x200E, 0x200F, 0x2028, 0x2029, 0x2581, 0xFEFF, 0xFFFD:
		return ' '
	case 0x7F, 0x8F, 0x9F:
		return -1
	}
	if 0 < r && r < ' ' {
		return -1
	}
	return r
}
