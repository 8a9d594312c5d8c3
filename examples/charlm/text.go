package main

import (
	"fmt"
	"go/build"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// corpus is a text as positions in its alphabet. Its last tenth is held out for validation.
type corpus struct {
	alphabet             []rune
	training, validation []int
}

// shippedText returns the path of Newton's Opticks, which comes with Go's sources.
func shippedText() string {
	root := build.Default.GOROOT
	if found, err := exec.Command("go", "env", "GOROOT").Output(); err == nil {
		root = strings.TrimSpace(string(found))
	}
	return filepath.Join(root, "src", "testdata", "Isaac.Newton-Opticks.txt")
}

func readCorpus(path string) (corpus, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return corpus{}, fmt.Errorf("%w; name a text file with -text", err)
	}
	text := strings.ReplaceAll(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n", "\n")
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return corpus{}, fmt.Errorf("%s is not text in UTF-8", path)
	}
	if length, least := utf8.RuneCountInString(text), 10*(window+1); length < least {
		return corpus{}, fmt.Errorf("%s has %d characters, and it takes at least %d", path, length, least)
	}
	seen := map[rune]bool{}
	for _, character := range text {
		seen[character] = true
	}
	c := corpus{alphabet: slices.Sorted(maps.Keys(seen))}
	all, err := c.encode(text)
	cut := len(all) - len(all)/10
	c.training, c.validation = all[:cut], all[cut:]
	return c, err
}

func (c corpus) encode(text string) (positions []int, err error) {
	for _, character := range text {
		position, found := slices.BinarySearch(c.alphabet, character)
		if !found {
			return nil, fmt.Errorf("the text has no %q", character)
		}
		positions = append(positions, position)
	}
	return positions, nil
}
