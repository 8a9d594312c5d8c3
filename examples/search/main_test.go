package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
)

func tinyModel(t *testing.T) string {
	return filepath.Join(testenv.Root(t), "nn", "pretrained", "testdata", "encoder", "bert")
}

func TestFindsAPassageAndItsLine(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fstest.MapFS{
		"a.txt":       {Data: []byte("\ufeffthe cat sat\r\non the mat\r\n\r\n\r\na dog ran\r\n")},
		"more/b.md":   {Data: []byte("the the the the the the the\non on on and and and and")},
		".git/c":      {Data: []byte("a dog ran")},
		"picture.png": {Data: []byte("\x89PNG\x00")},
	}))
	var out, log strings.Builder
	questions := strings.NewReader("a dog ran\n\non on on and and and and\n")
	require.NoError(t, run(t.Context(), []string{"-model", tinyModel(t), "-top", "1", dir}, questions, &out, &log))
	assert.Equal(t, "1.000 "+filepath.Join(dir, "a.txt")+":5\n      a dog ran\n"+
		"1.000 "+filepath.Join(dir, "more", "b.md")+":2\n      on on on and and and and\n", out.String())
	assert.Contains(t, log.String(), "4 passages of 2 files")
	assert.Contains(t, log.String(), "picture.png: it is not text")

	out.Reset()
	require.NoError(t, run(t.Context(), []string{"-model", tinyModel(t), "-top", "9", dir, "the cat sat", "on the mat"}, nil, &out, io.Discard))
	assert.True(t, strings.HasPrefix(out.String(), "1.000 "+filepath.Join(dir, "a.txt")+":1\n"), out.String())
	assert.Equal(t, 8, strings.Count(out.String(), "\n"))
}

func TestRefusesBadInput(t *testing.T) {
	for cause, arguments := range map[string][]string{
		"name the folder": nil,
		"holds no text":   {t.TempDir()},
		"absent":          {"absent"},
		"-top":            {"-top", "0", "."},
		"flags before":    {".", "-top", "2"},
	} {
		assert.ErrorContains(t, run(t.Context(), append([]string{"-model", tinyModel(t)}, arguments...), nil, io.Discard, io.Discard), cause)
	}
}
