package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
)

func generate(t *testing.T, model, input string, arguments ...string) (text, log string) {
	var out, report strings.Builder
	arguments = append([]string{"-model", model, "-temperature", "0", "-tokens", "10"}, arguments...)
	require.NoError(t, run(t.Context(), arguments, strings.NewReader(input), &out, &report))
	return out.String(), report.String()
}

// tiny returns a folder with a fixture of package pretrained, and a tokenizer of a few words.
func tiny(t *testing.T, family string) string {
	dir, fixtures := t.TempDir(), filepath.Join(testenv.Root(t), "nn", "pretrained", "testdata")
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(fixtures, "language", family))))
	words, err := os.ReadFile(filepath.Join(fixtures, "encoder", "bert", "tokenizer.json"))
	require.NoError(t, err)
	fileIn(t, dir, "tokenizer.json", string(words))
	return dir
}

func fileIn(t *testing.T, dir, name, content string) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o666))
	return path
}

func TestContinuesAText(t *testing.T) {
	text, _ := generate(t, testenv.Shared(t, "data/models/stories260K"), "", "Once", "upon a time")
	assert.Equal(t, "Once upon a time, there was a little girl named Lily\n", text)
}

func TestChatsALineAtATime(t *testing.T) {
	model := tiny(t, "qwen2")
	fileIn(t, model, "chat_template.jinja", "{% for m in messages %}{{ m.content }} {% endfor %}")
	first, _ := generate(t, model, "", "-prompt", "a cat")
	second, _ := generate(t, model, "", "-prompt", "a cat "+first+" a dog")
	both, _ := generate(t, model, "a cat\r\n\r\na dog")
	assert.Equal(t, first+second, both)
}

func TestTuningLearnsATextAndIsSaved(t *testing.T) {
	for family, arguments := range map[string][]string{"gpt2": nil, "qwen2": {"-rank", "0"}, "qwen3": {"-bits", "8"}} {
		model, saved := tiny(t, family), filepath.Join(t.TempDir(), "saved")
		file := fileIn(t, model, "text.txt", "\ufeff"+strings.Repeat("the cat sat on a mat\r\n", 3))
		text, log := generate(t, model, "", append(arguments, "-tune", file, "-steps", "20", "-rate", "0.03", "-save", saved, "the cat")...)
		var first, last float64
		_, _ = fmt.Sscanf(log, "step 1 of 20: loss %f", &first)
		_, _ = fmt.Sscanf(log[strings.LastIndex(log, "step"):], "step 20 of 20: loss %f", &last)
		assert.Less(t, last, 0.8*first, family)
		again, _ := generate(t, saved, "", "the cat")
		assert.Equal(t, text, again)
	}
}

func TestRefusesBadInput(t *testing.T) {
	model := tiny(t, "llama")
	for cause, arguments := range map[string][]string{
		"put the flags first": {"a cat", "-tokens", "3"},
		"-top-p":              {"-top-p", "2"},
		"only by adapters":    {"-tune", "text", "-rank", "0", "-bits", "4"},
		"8 or 4":              {"-bits", "3"},
		"not text in UTF-8":   {"-tune", fileIn(t, model, "latin.txt", "caf\xe9")},
		"too little text":     {"-tune", fileIn(t, model, "empty.txt", " \n")},
		"-system":             {"-system", "Be brief."},
	} {
		assert.ErrorContains(t, run(t.Context(), append([]string{"-model", model}, arguments...), nil, io.Discard, io.Discard), cause)
	}
}
