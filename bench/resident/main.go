// Command resident trains the CNN of examples/mnist for some steps, and prints Linux's account of
// its own memory. The benchmark runs it beside train_resident in pytorch.py, which does the same.
//
//	resident IMAGES LABELS STEPS
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/data"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "resident:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 3 {
		return errors.New("the arguments are two IDX files, of images and of labels, and a number of steps")
	}
	images, imagesErr := data.ReadIDX(args[0])
	labels, labelsErr := data.ReadIDX(args[1])
	steps, stepsErr := strconv.Atoi(args[2])
	if err := errors.Join(imagesErr, labelsErr, stepsErr); err != nil {
		return err
	}
	if err := train(images, labels, steps); err != nil {
		return err
	}
	status, err := os.ReadFile("/proc/self/status")
	fmt.Printf("%s", status)
	return err
}

func train(images, labels *tensor.Tensor, steps int) error {
	model := nn.Sequential{
		nn.NewConv2D(1, 16, 3, nn.Padding(1)), nn.ReLU{}, nn.NewMaxPool2D(2),
		nn.NewConv2D(16, 32, 3, nn.Padding(1)), nn.ReLU{}, nn.NewMaxPool2D(2),
		nn.Flatten{}, nn.NewDropout(0.2), nn.NewLinear(32*7*7, 256), nn.ReLU{}, nn.NewLinear(256, 10),
	}
	optimizer := optim.NewAdam(nn.Parameters(model), 1e-3)
	dataset, err := data.FromTensors(images, labels)
	if err != nil {
		return err
	}
	loader, err := data.NewLoader(dataset, 128, data.Shuffle(1))
	if err != nil {
		return err
	}
	for batch, err := range loader.Batches(context.Background()) {
		if steps--; steps < 0 || err != nil {
			return err
		}
		if _, err := optimizer.Step(func(p *nn.Pass) *tensor.Tensor {
			return nn.CrossEntropy(model.Forward(p, batch.Tensors[0].DivScalar(255).Unsqueeze(1)), batch.Tensors[1])
		}); err != nil {
			return err
		}
	}
	return nil
}
