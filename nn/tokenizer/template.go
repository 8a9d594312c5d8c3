package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/adjoint-go/adjoint/internal/core/fault"
)

// A template says which special tokens stand around a text or a pair of texts.
type template []templatePart

type templatePart struct {
	text    string // firstText or secondText, or empty for special tokens
	special []int32
	typeID  int
}

const firstText, secondText = "A", "B"

// newTemplates returns a post-processor's templates for one text and for a pair, if it has any.
func newTemplates(c *stageConfig) ([]template, error) {
	switch c.kind {
	case "ByteLevel": // it changes only offsets
		return nil, nil
	case "TemplateProcessing":
		return readTemplates(c)
	case "BertProcessing", "RobertaProcessing":
		var f struct{ Cls, Sep [2]json.RawMessage } // a token and its id
		var cls, sep uint32
		if c.read(&f) != nil || json.Unmarshal(f.Cls[1], &cls) != nil || json.Unmarshal(f.Sep[1], &sep) != nil || int32(cls|sep) < 0 {
			return nil, errors.New("cls and sep must each be a token and an id")
		}
		separator := []int32{int32(sep)}
		single := template{{special: []int32{int32(cls)}}, {text: firstText}, {special: separator}}
		second := template{{text: secondText, typeID: 1}, {special: separator, typeID: 1}}
		if c.kind == "RobertaProcessing" {
			second = template{{special: separator}, {text: secondText}, {special: separator}}
		}
		return []template{single, slices.Concat(single, second)}, nil
	}
	return nil, errUnsupported
}

func readTemplates(c *stageConfig) ([]template, error) {
	type reference struct {
		ID     string
		TypeID int `json:"type_id"`
	}
	type part struct{ Sequence, SpecialToken reference }
	var f struct {
		Single, Pair  []part
		SpecialTokens map[string]struct{ IDs []int32 } `json:"special_tokens"`
	}
	if err := c.read(&f); err != nil {
		return nil, err
	}
	templates := make([]template, 2)
	for i, parts := range [][]part{f.Single, f.Pair} {
		for _, p := range parts {
			if p.Sequence.ID == firstText || p.Sequence.ID == secondText {
				templates[i] = append(templates[i], templatePart{text: p.Sequence.ID, typeID: p.Sequence.TypeID})
				continue
			}
			token, ok := f.SpecialTokens[p.SpecialToken.ID]
			if !ok || slices.ContainsFunc(token.IDs, func(id int32) bool { return id < 0 }) {
				return nil, fmt.Errorf("special_tokens has no valid ids for %q", p.SpecialToken.ID+p.Sequence.ID)
			}
			templates[i] = append(templates[i], templatePart{special: token.IDs, typeID: p.SpecialToken.TypeID})
		}
	}
	if !templates[0].holds(firstText) || templates[0].holds(secondText) {
		return nil, errors.New(`its template "single" must hold the text A alone`)
	}
	return templates, nil
}

func (t template) holds(text string) bool {
	return slices.ContainsFunc(t, func(p templatePart) bool { return p.text == text })
}

func (p templatePart) ids(first, second []int32) []int32 {
	switch p.text {
	case firstText:
		return first
	case secondText:
		return second
	}
	return p.special
}

func (t template) ids(first, second []int32) []int {
	ids := make([]int, 0, len(first)+len(second)+len(t))
	for _, part := range t {
		for _, id := range part.ids(first, second) {
			ids = append(ids, int(id))
		}
	}
	return ids
}

func (t template) fill(op string, first, second []int32, options Options) Encoding {
	if options.NoSpecial {
		t = slices.DeleteFunc(slices.Clone(t), func(p templatePart) bool { return p.text == "" })
	}
	if options.MaxLength != 0 {
		special := len(t.ids(nil, nil))
		if options.MaxLength < special {
			panic(fault.New(op, "a MaxLength of %d has no room for the %d special tokens", options.MaxLength, special))
		}
		if room := options.MaxLength - special; len(first) > len(second) {
			second, first = truncate(second, first, room)
		} else {
			first, second = truncate(first, second, room)
		}
	}
	e := Encoding{IDs: t.ids(first, second)}
	e.TypeIDs = make([]int, 0, len(e.IDs))
	for _, part := range t {
		for range part.ids(first, second) {
			e.TypeIDs = append(e.TypeIDs, part.typeID)
		}
	}
	return e
}

// truncate gives the shorter text up to half of the room, and the longer one the rest.
func truncate(shorter, longer []int32, room int) (_, _ []int32) {
	shorter = shorter[:min(len(shorter), room/2)]
	return shorter, longer[:min(len(longer), room-len(shorter))]
}
