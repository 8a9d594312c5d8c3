package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/adjoint-go/adjoint/nn/data"
	"github.com/adjoint-go/adjoint/nn/vision"
	"github.com/adjoint-go/adjoint/tensor"
)

// pictures holds samples of Uint8 [channels, size, size] with their labels.
type pictures struct {
	training, test data.Dataset
	classes        []string
	fingerprint    string
}

// augment is what happens to a training photo, anew in each epoch.
func (p *plan) augment(g *tensor.Generator, x *tensor.Tensor) *tensor.Tensor {
	x = vision.RandomFlip(g, vision.RandomResizedCrop(g, x, p.Size, p.Size, 0.4))
	return vision.ColorJitter(g, x, vision.Jitter{Brightness: 0.2, Contrast: 0.2, Saturation: 0.2, Hue: 0.02})
}

// frame is what happens to any other picture.
func (p *plan) frame(_ *tensor.Generator, x *tensor.Tensor) *tensor.Tensor {
	side := min(x.Dim(1), x.Dim(2))
	return vision.Resize(vision.CenterCrop(x, side, side), p.Size, p.Size, vision.Bilinear)
}

// loadFolder keeps a fifth of the pictures for testing, unless they have been divided already.
func loadFolder(_ context.Context, w io.Writer, p *plan) (*pictures, error) {
	trainingPath, testPath := divisionOf(p.Data)
	training, err := vision.ReadFolder(trainingPath)
	if err != nil {
		return nil, err
	}
	if len(training.Classes) < 2 {
		return nil, fmt.Errorf("%s has only the class %q; -data names the folder that holds the classes' folders", trainingPath, training.Classes[0])
	}
	if trainingPath != p.Data {
		_, _ = fmt.Fprintf(w, "training on %s, and testing on %s\n", trainingPath, cmp.Or(testPath, "a fifth of it"))
	}
	set := &pictures{training: training.Dataset(p.augment), classes: training.Classes}
	folders := []*vision.Folder{training}
	if testPath != "" {
		test, err := vision.ReadFolder(testPath, training.Classes...)
		if err != nil {
			return nil, err
		}
		set.test, folders = test.Dataset(p.frame), append(folders, test)
	} else {
		// One seed gives one division, so the two parts share no picture.
		const share, seed = 0.8, 0
		if set.training, _, err = data.Split(set.training, share, seed); err != nil {
			return nil, fmt.Errorf("%s has too few pictures: %w", trainingPath, err)
		}
		if _, set.test, err = data.Split(training.Dataset(p.frame), share, seed); err != nil {
			return nil, err
		}
	}
	names := sha256.New()
	for _, folder := range folders {
		for _, file := range folder.Files {
			_, _ = fmt.Fprintln(names, filepath.ToSlash(strings.TrimPrefix(file, p.Data)))
		}
		if len(folder.Skipped) > 0 {
			_, _ = fmt.Fprintf(w, "files that are not pictures of a class: %d, such as %q\n", len(folder.Skipped), folder.Skipped[0])
		}
	}
	set.fingerprint = fmt.Sprintf("%x", names.Sum(nil))
	return set, nil
}

var (
	trainingName = regexp.MustCompile(`(?i)^(.*[ _-])?train(ing)?([ _-].*)?$`)
	testName     = regexp.MustCompile(`(?i)^(.*[ _-])?(val(id(ation)?)?|test(ing)?)([ _-].*)?$`)
)

// divisionOf finds folders such as train/ and val/, which would otherwise pass for two classes.
// Trains may be a class too, so a part must hold folders, and stand beside another part or nearly alone.
func divisionOf(root string) (training, test string) {
	parts := foldersIn(root)
	for _, name := range parts { // In this order val/ replaces test/, which is best left for the very end.
		path := filepath.Join(root, name)
		if classes := len(foldersIn(path)); classes > 1 && trainingName.MatchString(name) {
			training = path
		} else if classes > 0 && testName.MatchString(name) {
			test = path
		}
	}
	if training == "" || test == "" && len(parts) > 2 {
		return root, ""
	}
	return training, test
}

// foldersIn leaves an error for vision.ReadFolder to report.
func foldersIn(root string) (names []string) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		name := entry.Name()
		if info, err := os.Stat(filepath.Join(root, name)); err == nil && info.IsDir() && name[0] != '.' && name != "__MACOSX" {
			names = append(names, name)
		}
	}
	return names
}
