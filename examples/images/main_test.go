package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/nn/vision"
	"github.com/adjoint-go/adjoint/tensor"
)

// photos writes noisy pictures of several sizes into each folder. Those of every other folder are reddish.
func photos(t *testing.T, folders ...string) string {
	root, g := t.TempDir(), tensor.NewGenerator(1)
	for class, folder := range folders {
		require.NoError(t, os.MkdirAll(filepath.Join(root, folder), 0o755))
		for i := range 10 {
			x := tensor.Spec{Generator: g}.Rand(3, 12+i, 16).Add(tensor.Eye(3).Select(0, class%2).Reshape(3, 1, 1)).DivScalar(2)
			require.NoError(t, vision.Write(filepath.Join(root, folder, fmt.Sprint(i, []string{".jpg", ".png"}[i%2])), x))
		}
	}
	return root
}

func small(t *testing.T, data string) options {
	return options{data: data, out: filepath.Join(t.TempDir(), "run"), epochs: 2, batch: 4, size: 10, workers: 2}
}

func output(t *testing.T, o options) string {
	var w bytes.Buffer
	require.NoError(t, run(t.Context(), o, &w))
	return w.String()
}

func TestTrainsReportsAndPredicts(t *testing.T) {
	if testing.Short() {
		t.Skip("trains a model")
	}
	o := small(t, photos(t, "red", "green"))
	o.epochs = 8
	printed := output(t, o)
	assert.Contains(t, printed, "16 pictures to train on and 4 to test on")
	assert.Contains(t, printed, "1.000  green\n")
	assert.Contains(t, printed, "test accuracy: 100.00%\n")
	for _, pattern := range []string{"loss.png", "accuracy.png", "confusion.txt", "events.out.tfevents.*"} {
		found, err := filepath.Glob(filepath.Join(o.out, pattern))
		require.NoError(t, err)
		assert.Len(t, found, 1, pattern)
	}
	assert.Contains(t, output(t, options{resume: o.out}), "test accuracy: 100.00%\n")
	assert.Contains(t, output(t, options{resume: o.out, predict: filepath.Join(o.data, "red", "0.jpg")}), `prediction: "red"`)
	assert.ErrorContains(t, run(t.Context(), o, io.Discard), "holds a run already")
}

// impatient is a context that ends when it has been asked a few times.
type impatient struct {
	context.Context
	patience *atomic.Int32
}

func (c impatient) Err() error {
	if c.patience.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestARunThatIsInterruptedAgainAndAgainResumesExactly(t *testing.T) {
	if testing.Short() {
		t.Skip("trains a model")
	}
	whole := small(t, photos(t, "red", "green"))
	output(t, whole)

	o, interruptions := small(t, whole.data), 0
	for ; ; interruptions++ {
		require.Less(t, interruptions, 20)
		ctx := impatient{t.Context(), new(atomic.Int32)}
		ctx.patience.Store(5)
		err := run(ctx, o, io.Discard)
		if err == nil {
			break
		}
		require.ErrorContains(t, err, "-resume "+o.out)
		o.resume, o.workers = o.out, 1+interruptions%3
	}
	assert.Greater(t, interruptions, whole.epochs, "some fall inside an epoch")
	want, err := os.ReadFile(filepath.Join(whole.out, "checkpoint.safetensors"))
	require.NoError(t, err)
	got, err := os.ReadFile(filepath.Join(o.out, "checkpoint.safetensors"))
	require.NoError(t, err)
	assert.True(t, bytes.Equal(want, got))

	assert.ErrorContains(t, run(t.Context(), options{resume: o.out, epochs: 9}, io.Discard), "began with -epochs 2")
	require.NoError(t, os.Rename(filepath.Join(o.data, "red", "0.jpg"), filepath.Join(o.data, "green", "moved.jpg")))
	assert.ErrorContains(t, run(t.Context(), o, io.Discard), "added, removed or renamed")
}

func TestADivisionIntoTrainingAndTestPicturesIsKept(t *testing.T) {
	for want, folders := range map[string][]string{
		"[a b] 20 10":        {"train/a", "train/b", "val/b", "test/a", "test/b"},
		"[a b] 20 20":        {"Training_set/a", "Training_set/b", "seg_test/a", "seg_test/b", "__MACOSX", ".git"},
		"[a b] 16 4":         {"train/a", "train/b", "test"},
		"[car train] 16 4":   {"car", "train"},
		"[car train] 24 6":   {"car", "train", "train/steam"},
		"[a b c train] 32 8": {"a", "b", "c", "train/steam"},
	} {
		set, err := loadFolder(t.Context(), io.Discard, &plan{Data: photos(t, folders...)})
		require.NoError(t, err, want)
		assert.Equal(t, want, fmt.Sprint(set.classes, " ", set.training.Len(), set.test.Len()))
	}
}

func TestBadPicturesAreRefusedByName(t *testing.T) {
	assert.ErrorContains(t, run(t.Context(), small(t, photos(t, "pets/cat", "pets/dog")), io.Discard), `only the class "pets"`)
	o := small(t, photos(t, "red", "green"))
	o.batch = 16
	broken := filepath.Join(o.data, "red", "1.png")
	require.NoError(t, os.Truncate(broken, 60))
	assert.ErrorContains(t, run(t.Context(), o, io.Discard), broken)
}

func TestTheDataIsDownloadedOnceAndChecked(t *testing.T) {
	for _, variable := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(variable, t.TempDir())
	}
	const images, labels = "\x00\x00\x08\x03\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x01a", "\x00\x00\x08\x01\x00\x00\x00\x01b"
	var requests atomic.Int32
	files := http.NewServeMux()
	for i, name := range fileNames {
		files.HandleFunc("/"+name, func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			_, _ = io.WriteString(w, []string{images, labels}[i%2])
		})
	}
	server := httptest.NewServer(files)
	defer server.Close()
	s := source{filepath.Join(t.TempDir(), "absent"), server.URL + "/gone/", fmt.Sprintf("%x", sha256.Sum256([]byte("abab")))}
	_, _, err := s.read(t.Context(), io.Discard)
	assert.ErrorContains(t, err, "404")

	s.address = server.URL + "/"
	for range 2 {
		training, _, err := s.read(t.Context(), io.Discard)
		require.NoError(t, err)
		assert.EqualValues(t, 'a', training.Images.Item())
		assert.EqualValues(t, 4, requests.Load())
	}
	s.checksum = "another"
	_, _, err = s.read(t.Context(), io.Discard)
	assert.ErrorContains(t, err, "not another")
}

func TestTheInstalledFashionMNISTIsTheRealOne(t *testing.T) {
	if testing.Short() {
		t.Skip("reads 70,000 pictures")
	}
	if _, err := os.Stat(fashionMNIST.installed); err != nil {
		testenv.Missing(t, "Debian's dataset-fashion-mnist")
	}
	set, err := loadFashion(t.Context(), io.Discard, &plan{Size: 28})
	require.NoError(t, err)
	assert.Equal(t, []int{60000, 10000}, []int{set.training.Len(), set.test.Len()})
	batch, err := set.training.Get(t.Context(), []int{0, 1})
	require.NoError(t, err)
	assert.Equal(t, []int{2, 1, 28, 28}, batch[0].Shape())
	assert.Equal(t, "ankle boot", set.classes[tensor.Values[int](batch[1])[0]])
}
