package tokenizer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/adjoint-go/adjoint/internal/format/jsonfile"
	"github.com/adjoint-go/adjoint/nn/tokenizer/internal/chars"
)

// Load reads a tokenizer.json, or the one in a folder. A stage that is not supported is an error
// that names it.
func Load(path string) (*Tokenizer, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "tokenizer.json")
	}
	var f file
	if err := jsonfile.Read(path, &f); err != nil {
		return nil, fmt.Errorf("tokenizer.Load: %w", err)
	}
	t, err := f.build()
	if err != nil {
		return nil, fmt.Errorf("tokenizer.Load: %s: %w", path, err)
	}
	return t, nil
}

// file is a tokenizer.json.
type file struct {
	Version       string
	AddedTokens   []addedToken `json:"added_tokens"`
	Normalizer    *stageConfig
	PreTokenizer  *stageConfig `json:"pre_tokenizer"`
	Model         *modelConfig
	PostProcessor *stageConfig `json:"post_processor"`
	Decoder       *stageConfig
}

// stageConfig is a stage of any type. The type decides which further fields there are.
type stageConfig struct {
	kind   string
	fields json.RawMessage
	parts  []*stageConfig // of a Sequence
}

func (c *stageConfig) UnmarshalJSON(data []byte) error {
	var head struct {
		Type                                             string
		Normalizers, Pretokenizers, Processors, Decoders []*stageConfig
	}
	err := json.Unmarshal(data, &head)
	*c = stageConfig{head.Type, bytes.Clone(data), slices.Concat(head.Normalizers, head.Pretokenizers, head.Processors, head.Decoders)}
	return err
}

// flatten returns the stages in order, with each Sequence replaced by its parts.
func (c *stageConfig) flatten() (stages []*stageConfig) {
	if c == nil {
		return nil
	}
	if c.kind != "Sequence" {
		return []*stageConfig{c}
	}
	for _, part := range c.parts {
		stages = append(stages, part.flatten()...)
	}
	return stages
}

func (c *stageConfig) read(fields any) error { return json.Unmarshal(c.fields, fields) }

var errUnsupported = errors.New("this type is not supported")

// buildEach joins what build makes of each stage under a field of the file.
func buildEach[T any](field string, c *stageConfig, build func(*stageConfig) ([]T, error)) (all []T, err error) {
	for _, part := range c.flatten() {
		built, err := build(part)
		if err != nil {
			return nil, fmt.Errorf("%s %q: %w", field, part.kind, err)
		}
		all = append(all, built...)
	}
	return all, nil
}

func (f *file) build() (*Tokenizer, error) {
	if f.Model == nil {
		return nil, errors.New(`it has no "model", so it is not a tokenizer.json`)
	}
	if f.Version != "" && f.Version != "1.0" {
		return nil, fmt.Errorf("version %q is not supported", f.Version)
	}
	chars.Prepare()
	var t Tokenizer
	var decoding decoderBuilder
	normalizers, errNormalizer := buildEach("normalizer", f.Normalizer, newNormalizer)
	stages, errPreTokenizer := buildEach("pre_tokenizer", f.PreTokenizer, newPreTokenizer)
	templates, errPostProcessor := buildEach("post_processor", f.PostProcessor, newTemplates)
	decoders, errDecoder := buildEach("decoder", f.Decoder, decoding.build)
	if err := errors.Join(errNormalizer, errPreTokenizer, errPostProcessor, errDecoder); err != nil {
		return nil, err
	}
	if t.decoders = decoders; f.Decoder == nil {
		t.decoders = []decoder{joinWithSpaces}
	}
	switch len(templates) {
	case 0:
		t.single, t.pair = template{{text: firstText}}, template{{text: firstText}, {text: secondText, typeID: 1}}
	case 2:
		t.single, t.pair = templates[0], templates[1]
	default:
		return nil, errors.New("post_processor: more than one that adds tokens is not supported")
	}

	m, err := f.Model.build()
	if err != nil {
		return nil, fmt.Errorf("model %q: %w", f.Model.Type, err)
	}
	t.vocabulary = m.vocabulary
	normalize := inOrder(normalizers)
	t.added = newAddedTokens(f.AddedTokens, m.vocabulary, normalize)

	// The cache of words stands before the spelling of bytes, if that comes last, and so saves it too.
	words := cached(m.encode)
	if pre := f.PreTokenizer.flatten(); len(pre) > 0 && pre[len(pre)-1].kind == "ByteLevel" {
		stages, words = stages[:len(stages)-1], cached(spellBytes(m.encode))
	} else if m.cut != nil {
		words = m.cut(words)
	}
	t.encode = untilFull(words)
	first := []stage{t.added.extract(false), normalize.stage, t.added.extract(true)}
	for _, s := range slices.Backward(append(first, stages...)) {
		t.encode = s(t.encode)
	}
	return &t, nil
}
