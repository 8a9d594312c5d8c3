package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/adjoint-go/adjoint/nn/checkpoint"
	"github.com/adjoint-go/adjoint/tensor"
)

// plan is what a run needs besides its weights. It is a checkpoint.Stateful, so a checkpoint alone
// is enough to resume or to predict.
type plan struct {
	Data                      string // empty for Fashion-MNIST
	Fingerprint               string // of the pictures' names
	Classes                   []string
	Epochs, Batch, Size, Seed int
	Losses, Accuracies        []float64 // of each step and of each epoch so far

	folder  string
	resumed bool
}

func (p *plan) checkpoint() string { return filepath.Join(p.folder, "checkpoint.safetensors") }

func newPlan(o options) (*plan, error) {
	p := &plan{Epochs: 30, Batch: 32, Size: 64, Seed: 1, resumed: o.resume != ""}
	if o.data == "" {
		p.Epochs, p.Batch, p.Size = 5, 128, 28
	}
	p.folder = cmp.Or(o.resume, o.out, filepath.Join("runs", time.Now().Format("images-20060102-150405")))
	if p.resumed {
		if o.out != "" && filepath.Clean(o.out) != filepath.Clean(o.resume) {
			return nil, errors.New("a resumed run stays in its folder; copy that to try another way")
		}
		if err := checkpoint.Load(p.checkpoint(), nil, p); err != nil {
			return nil, err
		}
	} else if _, err := os.Stat(p.checkpoint()); err == nil {
		return nil, fmt.Errorf("%s holds a run already; go on with -resume, or choose another -out", p.folder)
	}
	for _, flag := range []struct {
		name         string
		given, least int
		setting      *int
	}{{"epochs", o.epochs, 1, &p.Epochs}, {"batch", o.batch, 2, &p.Batch}, {"size", o.size, 8, &p.Size}, {"seed", o.seed, 1, &p.Seed}} {
		switch {
		case flag.given == 0:
		case flag.given < flag.least:
			return nil, fmt.Errorf("-%s must be at least %d, not %d", flag.name, flag.least, flag.given)
		case p.resumed && flag.given != *flag.setting:
			return nil, fmt.Errorf("the run began with -%s %d, and cannot go on with %d", flag.name, *flag.setting, flag.given)
		default:
			*flag.setting = flag.given
		}
	}
	var err error
	if o.data != "" { // The pictures of a resumed run may have moved.
		p.Data, err = filepath.Abs(o.data)
	}
	return p, err
}

// fit notes the pictures of a new run, and checks those of a resumed one.
func (p *plan) fit(pictures *pictures) error {
	if p.resumed && p.Fingerprint != pictures.fingerprint {
		return fmt.Errorf("pictures have been added, removed or renamed since the run in %s began", p.folder)
	}
	p.Fingerprint, p.Classes = pictures.fingerprint, pictures.classes
	return nil
}

func (p *plan) State() map[string]*tensor.Tensor {
	text, _ := json.Marshal(p) // Its numbers are finite: a step with another loss is an error.
	return map[string]*tensor.Tensor{"json": tensor.FromSlice(text)}
}

func (p *plan) LoadState(state map[string]*tensor.Tensor) error {
	loaded := plan{folder: p.folder, resumed: p.resumed}
	if state["json"] == nil || json.Unmarshal(tensor.Values[uint8](state["json"]), &loaded) != nil {
		return errors.New("this example did not write the checkpoint")
	}
	*p = loaded
	return nil
}
