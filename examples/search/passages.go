package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/adjoint-go/adjoint/nn/pretrained"
)

const maxFileSize = 16 << 20

type file struct{ path, text string }

// readFiles reads the text files under a folder. It passes over hidden ones, and tells of any other that it skips.
func readFiles(root string, log io.Writer) (files []file, err error) {
	start := root
	if info, err := os.Stat(root); err == nil && info.IsDir() {
		start += string(filepath.Separator) // follows a link
	}
	err = filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := path != start && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if hidden || entry.IsDir() {
			return nil
		}
		if text, err := readText(path); err != nil {
			_, _ = fmt.Fprintf(log, "skipping %s: %v\n", path, err)
		} else if strings.TrimSpace(text) != "" {
			files = append(files, file{path, text})
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s holds no text", root)
	}
	return files, err
}

func readText(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileSize) {
		return "", fmt.Errorf("it is not a plain file of at most %d MiB", maxFileSize>>20)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil || !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
		return "", errors.New("it is not text in UTF-8")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content)), nil
}

type passage struct {
	path string
	line int
	text string
}

// passages returns the file's paragraphs, with any that is too long for the model in pieces.
func (f file) passages(model *pretrained.TextEncoder) (all []passage) {
	type word struct {
		text string
		line int
	}
	var add func(words []word)
	add = func(words []word) {
		parts := make([]string, len(words))
		for i, w := range words {
			parts[i] = w.text
		}
		text := strings.Join(parts, " ")
		switch fits := len(words) <= model.MaxLength() && len(model.Tokenizer().Encode(text)) <= model.MaxLength(); {
		case len(words) == 0:
		case fits || utf8.RuneCountInString(text) == 1:
			all = append(all, passage{f.path, words[0].line, text})
		case len(words) == 1: // some languages have no spaces
			letters := []rune(text)
			add([]word{{string(letters[:len(letters)/2]), words[0].line}})
			add([]word{{string(letters[len(letters)/2:]), words[0].line}})
		default:
			add(words[:len(words)/2])
			add(words[len(words)/2:])
		}
	}
	var paragraph []word
	for i, line := range strings.Split(f.text+"\n", "\n") {
		for _, text := range strings.Fields(line) {
			paragraph = append(paragraph, word{text, i + 1})
		}
		if strings.TrimSpace(line) == "" {
			add(paragraph)
			paragraph = nil
		}
	}
	return all
}
