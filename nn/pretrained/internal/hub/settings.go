package hub

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// settings holds what the environment says, read as huggingface_hub reads it.
type settings struct {
	endpoint         string
	cache            string
	token, tokenFile string
	offline          bool
}

func readSettings() (settings, error) {
	home := cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), "~/.cache"), "huggingface"))
	s := settings{
		endpoint: strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"),
		offline:  isOn(cmp.Or(os.Getenv("HF_HUB_OFFLINE"), os.Getenv("TRANSFORMERS_OFFLINE"))),
	}
	if !isOn(os.Getenv("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
		s.token = strings.TrimSpace(os.Getenv("HF_TOKEN"))
		s.tokenFile, _ = expand(cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(home, "token"))) // no home, no token
	}
	var err error
	if s.cache, err = expand(cmp.Or(os.Getenv("HF_HUB_CACHE"), os.Getenv("HUGGINGFACE_HUB_CACHE"), filepath.Join(home, "hub"))); err != nil {
		return s, fmt.Errorf("there is no folder for the hub's cache; set HF_HOME: %w", err)
	}
	return s, nil
}

func isOn(value string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(value))
}

// expand makes a path absolute, and reads a leading ~ as the user's home.
func expand(path string) (string, error) {
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = home + rest
	}
	return filepath.Abs(path)
}
