package main

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/examples/internal/precision"
	_ "github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/tensor"
)

func small(t *testing.T, text string) options {
	path := filepath.Join(t.TempDir(), "text.txt")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return options{text: path, steps: 60, width: 16, layers: 1, length: 70, temperature: 0.05}
}

func trained(t *testing.T, o options) (loss float64, sample string) {
	var w bytes.Buffer
	require.NoError(t, run(o, nil, &w))
	report, sample, _ := strings.Cut(w.String(), "\n\n")
	_, err := fmt.Sscanf(report[strings.LastIndex(report, "\n")+1:], "validation loss %f nats a character", &loss)
	require.NoError(t, err)
	return loss, sample
}

func TestLearnsARepeatedLine(t *testing.T) {
	o := small(t, "\uFEFF"+strings.Repeat("naïve\r\n", 200))
	o.prompt = "ïv"
	loss, sample := trained(t, o)
	assert.Less(t, loss, math.Log(6)/2)
	assert.Equal(t, strings.Repeat("ïve\nna", 12)+"\n", sample)
}

func TestCannotPredictNoise(t *testing.T) {
	noise, random := make([]byte, 20000), rand.New(rand.NewPCG(1, 2))
	for i := range noise {
		noise[i] = "ab"[random.IntN(2)]
	}
	loss, _ := trained(t, small(t, string(noise)))
	assert.InDelta(t, math.Ln2, loss, 0.02)
}

func TestFindsTheShippedText(t *testing.T) {
	text, err := readCorpus(shippedText())
	require.NoError(t, err)
	assert.Greater(t, len(text.training), 100_000)
}

func TestRefusesBadInput(t *testing.T) {
	for want, change := range map[string]func(*options){
		"name a text file with -text":  func(o *options) { o.text += ".missing" },
		"has 5 characters":             func(o *options) { *o = small(t, "short") },
		"is not text in UTF-8":         func(o *options) { *o = small(t, "\xff\xfea\x00") },
		"-prompt: the text has no 'z'": func(o *options) { o.prompt = "az" },
		"multiple of 4, not 10":        func(o *options) { o.width = 10 },
		"-steps and -layers must be":   func(o *options) { o.steps = 0 },
		"-temperature must be":         func(o *options) { o.temperature = math.NaN() },
	} {
		o := small(t, strings.Repeat("ab", 400))
		change(&o)
		assert.ErrorContains(t, run(o, nil, io.Discard), want)
	}
}

func TestLearnsAsWellInFewerBits(t *testing.T) {
	o := small(t, strings.Repeat("the quick brown fox\n", 100))
	o.length = 1
	want, _ := trained(t, o)
	for _, o.precision = range []precision.Choice{{Products: tensor.BFloat16}, {Products: tensor.Float16}, {Parameters: tensor.BFloat16}} {
		got, _ := trained(t, o)
		assert.InEpsilon(t, want, got, 0.02, o.precision)
	}
}
