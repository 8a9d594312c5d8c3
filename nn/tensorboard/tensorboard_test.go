package tensorboard_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/nn/tensorboard"
	"github.com/adjoint-go/adjoint/tensor"
)

// show loads a run as TensorBoard's server does, and prints what each chart would get.
const show = `
import io, json, sys
from PIL import Image
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray
run = EventAccumulator(sys.argv[1], size_guidance={"tensors": 0}).Reload()
charts = {}
for tag in run.Tags()["tensors"]:
    plugin, events = run.SummaryMetadata(tag).plugin_data.plugin_name, run.Tensors(tag)
    values = [make_ndarray(e.tensor_proto).flatten().tolist() for e in events]
    if plugin == "images":
        values = [[int(width), int(height), *Image.open(io.BytesIO(png)).convert("RGB").tobytes()] for width, height, png in values]
    charts[tag] = {"Plugin": plugin, "Steps": [e.step for e in events], "Values": values, "Time": events[0].wall_time}
print(json.dumps(charts))
`

func TestTensorBoardReadsAResumedRun(t *testing.T) {
	python := testenv.Python(t, "tensorboard", "PIL")
	folder, oddTag := filepath.Join(t.TempDir(), "runs", "first"), "<b>é 猫\n"
	crashed, err := tensorboard.NewWriter(folder, 0)
	require.NoError(t, err)
	defer func() { assert.NoError(t, crashed.Close()) }() // It is read while it is open.
	for step := range 5 {
		require.NoError(t, crashed.Scalar("loss/train", step, float64(step)/4))
	}
	resumed, err := tensorboard.NewWriter(folder, 3)
	require.NoError(t, err)
	require.NoError(t, resumed.Scalar("loss/train", 3, -7))
	require.NoError(t, resumed.Scalar(oddTag+"\xff", math.MaxInt32, 1))
	require.NoError(t, resumed.Histogram("weights", 3, tensor.FromSlice([]int{-64, 0, 0, 0, 10, 64})))
	require.NoError(t, resumed.Histogram("zeros", 3, tensor.Zeros(7)))
	require.NoError(t, resumed.Image("picture", 4, tensor.Arange(0, 6, 1).Reshape(3, 1, 2).DivScalar(5)))
	var writers sync.WaitGroup
	for i := range 20 {
		writers.Go(func() { assert.NoError(t, resumed.Scalar("shared", 5+i, 1)) })
	}
	writers.Wait()
	require.NoError(t, resumed.Close())

	command := exec.Command(python, "-c", show, folder)
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	require.NoError(t, err, complaints.String())
	var charts map[string]struct {
		Plugin string
		Steps  []int
		Values [][]float64
		Time   float64
	}
	require.NoError(t, json.Unmarshal(output, &charts))

	loss := charts["loss/train"]
	assert.Equal(t, "scalars", loss.Plugin)
	assert.Equal(t, []int{0, 1, 2, 3}, loss.Steps)
	assert.Equal(t, [][]float64{{0}, {0.25}, {0.5}, {-7}}, loss.Values)
	assert.InDelta(t, time.Now().Unix(), loss.Time, 3600)
	assert.Equal(t, []int{math.MaxInt32}, charts[oddTag+"\ufffd"].Steps)
	assert.Len(t, charts["shared"].Steps, 20)
	assert.Equal(t, [][]float64{{2, 1, 0, 102, 204, 51, 153, 255}}, charts["picture"].Values)

	filled := func(tag string) (buckets []string) {
		require.Equal(t, "histograms", charts[tag].Plugin)
		for v := charts[tag].Values[0]; len(v) > 0; v = v[3:] {
			if v[2] > 0 {
				buckets = append(buckets, fmt.Sprintf("%v to %v: %v", v[0], v[1], v[2]))
			}
		}
		return buckets
	}
	assert.Equal(t, []string{"-64 to -63: 1", "0 to 1: 3", "10 to 11: 1", "63 to 64: 1"}, filled("weights"))
	assert.Equal(t, []string{"0 to 0: 7"}, filled("zeros"))
}

func TestABadValueIsAnErrorAndTheRunGoesOn(t *testing.T) {
	folder := t.TempDir()
	w, err := tensorboard.NewWriter(folder, 0)
	require.NoError(t, err)
	files, err := os.ReadDir(folder)
	require.NoError(t, err)
	size := func() int64 {
		info, err := os.Stat(filepath.Join(folder, files[0].Name()))
		require.NoError(t, err)
		return info.Size()
	}
	before := size()
	assert.ErrorContains(t, w.Histogram("w", 7, tensor.Full(math.NaN(), 2)), `histogram "w" at step 7: the tensor holds NaN`)
	assert.ErrorContains(t, w.Histogram("w", 7, tensor.Zeros(0)), "no elements")
	assert.ErrorContains(t, w.Histogram("w", 7, nil), "nil")
	assert.ErrorContains(t, w.Image("x", 7, tensor.Zeros(2, 3, 4, 4)), "Grid")
	assert.ErrorContains(t, w.Scalar("", 7, 1), "the tag is empty")
	assert.Equal(t, before, size())

	assert.NoError(t, w.Scalar("loss", 7, math.NaN()))
	assert.NoError(t, w.Histogram("w", 7, tensor.FromSlice([]float64{-math.MaxFloat64, 0, math.MaxFloat64})))
	assert.Greater(t, size(), before)
	assert.ErrorContains(t, w.Close(), "holds NaN")
	assert.ErrorIs(t, w.Scalar("loss", 8, 1), os.ErrClosed)

	_, err = tensorboard.NewWriter(filepath.Join(folder, files[0].Name()), 0)
	assert.ErrorContains(t, err, files[0].Name())
}
