// Package jsonfile reads the JSON files that come with pretrained models.
package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the size of the largest file that is read. The largest tokenizers have a few tens of MiB.
const MaxSize = 256 << 20

// Read decodes a file into value. Its errors name the file.
func Read(path string, value any) error {
	data, err := ReadText(path)
	if err != nil {
		return err
	}
	if err = json.Unmarshal(data, value); err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(data[:min(int(syntax.Offset), len(data))], []byte("\n"))
		return fmt.Errorf("%s is not JSON: line %d: %w", path, line, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// ReadText returns a file's text as UTF-8, without a byte order mark.
func ReadText(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // only read
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > MaxSize {
		return nil, fmt.Errorf("%s has %d bytes, and the limit is %d MiB", path, info.Size(), MaxSize>>20)
	}
	text := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := text.ReadFrom(transform.NewReader(io.LimitReader(f, MaxSize), unicode.BOMOverride(transform.Nop))); err != nil {
		return nil, err
	}
	data := text.Bytes()
	if bytes.HasPrefix(data, []byte("version https://git-lfs")) {
		return nil, fmt.Errorf("%s is only a Git LFS pointer: fetch the file with git lfs pull", path)
	}
	if !utf8.Valid(data) {
		return nil, fmt.Errorf("%s is not UTF-8 text", path)
	}
	return data, nil
}
