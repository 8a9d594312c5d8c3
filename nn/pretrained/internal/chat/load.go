package chat

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"

	"github.com/adjoint-go/adjoint/internal/format/jsonfile"
)

// ErrNoTemplate tells that a model was not made for chat.
var ErrNoTemplate = errors.New("the model has no chat template")

// Load reads a model's template and special tokens. file returns the path of one of the model's
// files. For an absent one it may return [fs.ErrNotExist], or a path at which there is nothing.
func Load(file func(name string) (path string, err error)) (*Template, error) {
	config, err := readFields(file, "tokenizer_config.json")
	if err != nil {
		return nil, err
	}
	source, err := readSource(file, config["chat_template"])
	if err != nil {
		return nil, err
	}
	// Folders from before added_tokens_decoder keep their special tokens in a file of their own.
	if config["added_tokens_decoder"] == nil {
		older, err := readFields(file, "special_tokens_map.json")
		if err != nil {
			return nil, err
		}
		maps.Copy(config, older)
	}
	tokens := map[string]string{}
	for _, name := range []string{"bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"} {
		var token struct{ Content string }
		if data := config[name]; data != nil && json.Unmarshal(data, &token.Content) != nil && json.Unmarshal(data, &token) != nil {
			return nil, fmt.Errorf("the tokenizer's %s is %s, which is not a token", name, data)
		}
		if token.Content != "" {
			tokens[name] = token.Content
		}
	}
	return compile(source, tokens)
}

func readFields(file func(string) (string, error), name string) (fields map[string]json.RawMessage, err error) {
	path, err := file(name)
	if err == nil {
		err = jsonfile.Read(path, &fields)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if fields == nil {
		fields = map[string]json.RawMessage{}
	}
	return fields, nil
}

// readSource prefers the template's own file to the field of the config, which is a template or a
// list of named ones.
func readSource(file func(string) (string, error), field json.RawMessage) (source string, err error) {
	var text []byte
	path, err := file("chat_template.jinja")
	if err == nil {
		text, err = jsonfile.ReadText(path)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return string(text), err
	}
	if field == nil || json.Unmarshal(field, &source) == nil {
		if source == "" {
			return "", ErrNoTemplate
		}
		return source, nil
	}
	var named []struct{ Name, Template string }
	if err := json.Unmarshal(field, &named); err == nil {
		for _, t := range named {
			if t.Name == "default" {
				return t.Template, nil
			}
		}
	}
	return "", errors.New(`the chat_template in tokenizer_config.json is neither a template nor a list with one named "default"`)
}
