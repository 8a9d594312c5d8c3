// Package tensorboard writes the event files from which TensorBoard draws a run's curves,
// histograms and images.
//
// Give each run a folder of its own, and point tensorboard --logdir at the folder above them. A slash
// in a tag, as in "loss/train", groups charts.
package tensorboard

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/adjoint-go/adjoint/nn/vision"
	"github.com/adjoint-go/adjoint/tensor"
)

// Writer adds events to a run. Each goes straight to the file, so TensorBoard shows it while the run
// goes on, and a killed process loses none. Several goroutines may use a Writer at once.
type Writer struct {
	mu      sync.Mutex
	file    *os.File
	failure error // of the first call that failed
	torn    bool  // A write has failed, so readers would not get past that place.
}

// NewWriter starts an event file in a folder, which it makes if need be. firstStep is 0 for a new run.
// For a resumed one it is the first step that will be written: TensorBoard hides what the folder's
// older files hold from that step on, so the steps after a checkpoint are not drawn twice.
func NewWriter(folder string, firstStep int) (*Writer, error) {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return nil, fmt.Errorf("tensorboard: %w", err)
	}
	// TensorBoard reads files in the order of their names.
	now := time.Now()
	name := fmt.Sprintf("events.out.tfevents.%010d.%09d.%08x", now.Unix(), now.Nanosecond(), rand.Uint32())
	file, err := os.OpenFile(filepath.Join(folder, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, fmt.Errorf("tensorboard: %w", err)
	}
	if _, err := file.Write(opening(firstStep)); err != nil {
		return nil, errors.Join(fmt.Errorf("tensorboard: %w", err), file.Close())
	}
	return &Writer{file: file}, nil
}

// Scalar adds a point to a curve. TensorBoard keeps it as a float32.
func (w *Writer) Scalar(tag string, step int, value float64) error {
	return w.add("scalar", tag, step, scalarValue(value), nil)
}

// Histogram adds the distribution of a tensor's elements, such as a layer's weights. They must be finite.
func (w *Writer) Histogram(tag string, step int, x *tensor.Tensor) error {
	h, err := histogramOf(x)
	return w.add("histogram", tag, step, histogramValue(h), err)
}

// Image adds an image, as vision.ToImage takes it. vision.Grid makes one out of a batch.
func (w *Writer) Image(tag string, step int, x *tensor.Tensor) error {
	value, err := encodeImage(x)
	return w.add("image", tag, step, value, err)
}

func encodeImage(x *tensor.Tensor) (value message, err error) {
	var picture image.Image
	if err := tensor.Try(func() { picture = vision.ToImage(x) }); err != nil {
		return nil, err
	}
	var content bytes.Buffer
	if err := png.Encode(&content, picture); err != nil {
		return nil, err
	}
	return imageValue(x.Dim(-2), x.Dim(-1), content.Bytes()), nil
}

// add writes a value, unless making it has given an error.
func (w *Writer) add(kind, tag string, step int, value message, err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.torn:
		return w.failure
	case err == nil && tag == "":
		err = errors.New("the tag is empty")
	case err == nil:
		// TensorBoard rejects a tag that is not UTF-8.
		_, err = w.file.Write(summaryRecord(strings.ToValidUTF8(tag, "\ufffd"), step, value))
		w.torn = err != nil
	}
	if err == nil {
		return nil
	}
	err = fmt.Errorf("tensorboard: %s %q at step %d: %w", kind, tag, step, err)
	if w.failure == nil || w.torn {
		w.failure = errors.Join(w.failure, err)
	}
	return err
}

// Close ends the file. It also returns the first error of any earlier call, so a loop need not check each.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return errors.Join(w.failure, w.file.Close())
}
