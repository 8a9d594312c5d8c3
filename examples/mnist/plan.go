package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/adjoint-go/adjoint/examples/internal/idxset"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/checkpoint"
	"github.com/adjoint-go/adjoint/optim/distributed"
	"github.com/adjoint-go/adjoint/tensor"
)

// plan is what a run needs besides its weights. It is a checkpoint.Stateful, so a checkpoint alone
// is enough to resume or to predict.
type plan struct {
	cnn                    bool
	height, width, classes int
	epochs, batch          int
	losses                 []float64 // one for each step so far
}

// newPlan combines the flags, the checkpoint to resume and the defaults, in that order of precedence.
func newPlan(world *distributed.World, o options) (*plan, error) {
	if !slices.Contains([]string{"", "mlp", "cnn"}, o.model) {
		return nil, fmt.Errorf("-model must be mlp or cnn, not %q", o.model)
	}
	p := &plan{cnn: o.model == "cnn", epochs: 10, batch: 128}
	if p.cnn {
		p.epochs = 8
	}
	if o.resume != "" {
		if err := world.Load(o.resume, nil, p); err != nil {
			return nil, err
		}
		if o.model != "" && p.cnn != (o.model == "cnn") {
			return nil, fmt.Errorf("%s does not hold the model %s", o.resume, o.model)
		}
	}
	p.epochs, p.batch = cmp.Or(o.epochs, p.epochs), cmp.Or(o.batch, p.batch)
	return p, nil
}

// fit sizes the model for the data.
func (p *plan) fit(training, test idxset.Set) error {
	height, width, classes := training.Images.Dim(1), training.Images.Dim(2), int(training.Labels.Max().Item())+1
	switch {
	case test.Images.Dim(1) != height || test.Images.Dim(2) != width:
		return fmt.Errorf("%s has images of %v pixels, and the training images have %v", test.ImageFile, test.Images.Shape()[1:], training.Images.Shape()[1:])
	case int(test.Labels.Max().Item()) >= classes:
		return fmt.Errorf("%s has the label %v, and the training labels end at %d", test.LabelFile, test.Labels.Max(), classes-1)
	case p.cnn && min(height, width) < 4:
		return errors.New("the cnn needs images of at least 4×4 pixels")
	}
	p.height, p.width, p.classes = height, width, classes
	return nil
}

func (p *plan) load(world *distributed.World, path string) (model nn.Module, err error) {
	if err := tensor.Try(func() { model = newModel(p) }); err != nil {
		return nil, err
	}
	return model, world.Load(path, model)
}

func (p *plan) recentLoss(steps int) float64 {
	return tensor.FromSlice(p.losses[max(len(p.losses)-steps, 0):]).Mean().Item()
}

func (p *plan) State() map[string]*tensor.Tensor {
	return map[string]*tensor.Tensor{
		"cnn":    tensor.Scalar(p.cnn),
		"sizes":  tensor.FromSlice([]int{p.height, p.width, p.classes, p.epochs, p.batch}),
		"losses": tensor.FromSlice(p.losses),
	}
}

func (p *plan) LoadState(state map[string]*tensor.Tensor) error {
	cnn, sizes, losses := state["cnn"], state["sizes"], state["losses"]
	if cnn == nil || sizes == nil || losses == nil || cnn.NumElements() != 1 || sizes.NumElements() != 5 {
		return errors.New("this example did not write the checkpoint")
	}
	n := tensor.Values[int](sizes)
	*p = plan{cnn.Item() != 0, n[0], n[1], n[2], n[3], n[4], tensor.Values[float64](losses)}
	return nil
}

// saveInterrupted saves the run, under a new name if none was given, and returns how to go on.
func saveInterrupted(world *distributed.World, o options, model nn.Module, state []checkpoint.Stateful) error {
	path := cmp.Or(o.save, filepath.Join(o.out, time.Now().Format("mnist-20060102-150405")+".safetensors"))
	if err := world.Save(path, model, state...); err != nil {
		return err
	}
	return fmt.Errorf("interrupted and saved; go on with -resume %s", path)
}
