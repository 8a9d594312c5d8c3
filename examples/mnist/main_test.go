package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/nn/onnx"
	"github.com/adjoint-go/adjoint/tensor"
)

func idx(shape []uint32, content []byte) []byte {
	file := []byte{0, 0, 8, byte(len(shape))}
	for _, size := range shape {
		file = binary.BigEndian.AppendUint32(file, size)
	}
	return append(file, content...)
}

// bars writes a data set of 8×8 images, with a level bar for class 0 and an upright one for class 1.
func bars(t *testing.T) string {
	const count = 48
	folder, pixels, labels := t.TempDir(), make([]byte, count*64), make([]byte, count)
	for i := range count {
		labels[i] = byte(i % 2)
		for along, across := 1, 2+i/2%4; along < 7; along++ {
			pixels[i*64+[]int{across*8 + along, along*8 + across}[i%2]] = 255
		}
	}
	for _, prefix := range []string{"train", "t10k"} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, prefix+"-images-idx3-ubyte"), idx([]uint32{count, 8, 8}, pixels), 0o644))
		require.NoError(t, os.WriteFile(filepath.Join(folder, prefix+"-labels-idx1-ubyte"), idx([]uint32{count}, labels), 0o644))
	}
	return folder
}

func output(t *testing.T, o options) string {
	var w bytes.Buffer
	require.NoError(t, run(t.Context(), o, &w))
	return w.String()
}

func TestTrainsDrawsAndPredicts(t *testing.T) {
	picture := image.NewRGBA(image.Rect(0, 0, 90, 60))
	draw.Draw(picture, image.Rect(10, 5, 17, 50), image.NewUniform(color.Black), image.Point{}, draw.Src)
	var content bytes.Buffer
	require.NoError(t, png.Encode(&content, picture))
	for _, model := range []string{"mlp", "cnn"} {
		out := t.TempDir()
		saved, upright := filepath.Join(out, "new", "run.safetensors"), filepath.Join(out, "upright.png")
		exported := filepath.Join(out, "other", "digits.onnx")
		printed := output(t, options{model: model, data: bars(t), out: out, save: saved, export: exported, epochs: 4, batch: 10})
		assert.Equal(t, 4, strings.Count(printed, "epoch "))
		assert.True(t, strings.HasSuffix(printed, "test accuracy: 100.00%\n"), printed)
		assert.FileExists(t, filepath.Join(out, "loss.png"))
		assert.FileExists(t, filepath.Join(out, "mistakes.png"))

		require.NoError(t, os.WriteFile(upright, content.Bytes(), 0o644))
		assert.Contains(t, output(t, options{resume: saved, predict: upright}), "prediction: 1 ")

		loaded, err := onnx.Load(exported)
		require.NoError(t, err)
		_, test, err := loadData(t.Context(), bars(t))
		require.NoError(t, err)
		scores, err := score(loaded, test.Images.Cast(tensor.Float32))
		require.NoError(t, err)
		assert.Equal(t, tensor.Values[int64](test.Labels), tensor.Values[int64](scores.ArgMax(1)))
	}
}

// interrupter cancels a run when it reports its first epoch.
type interrupter context.CancelFunc

func (cancel interrupter) Write(p []byte) (int, error) {
	cancel()
	return len(p), nil
}

func TestAnInterruptedRunResumesExactly(t *testing.T) {
	folder := bars(t)
	whole, halves := filepath.Join(folder, "whole"), filepath.Join(folder, "halves")
	output(t, options{data: folder, save: whole, epochs: 3, batch: 10})

	ctx, cancel := context.WithCancel(t.Context())
	require.ErrorContains(t, run(ctx, options{data: folder, save: halves, epochs: 3, batch: 10}, interrupter(cancel)), "-resume "+halves)
	output(t, options{data: folder, resume: halves, save: halves})

	want, err := os.ReadFile(whole)
	require.NoError(t, err)
	got, err := os.ReadFile(halves)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(want, got))
}

func TestBadFilesAreRefusedByName(t *testing.T) {
	const name = "train-labels-idx1-ubyte"
	for cause, content := range map[string][]byte{
		"truncated":     idx([]uint32{1 << 31}, []byte{1}),
		"has 2 labels":  idx([]uint32{2}, []byte{0, 1}),
		"shape [1 1 1]": idx([]uint32{1, 1, 1}, []byte{0}),
	} {
		folder := bars(t)
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), content, 0o644))
		err := run(t.Context(), options{data: folder}, new(bytes.Buffer))
		require.ErrorContains(t, err, name)
		require.ErrorContains(t, err, cause)
	}
}

func TestAFailedDownloadSaysWhy(t *testing.T) {
	t.Setenv("GOFLAGS", "-no-such-flag")
	testenv.Program(t, "go")
	_, err := downloadMNIST(t.Context())
	assert.ErrorContains(t, err, "no-such-flag")
}
