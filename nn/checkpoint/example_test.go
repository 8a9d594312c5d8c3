package checkpoint_test

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/checkpoint"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

// A program goes on from its checkpoint if there is one.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, "run.safetensors")

	train := func(until int) error {
		model := nn.NewLinear(2, 2)
		opt := optim.NewAdam(nn.Parameters(model), 0.1)
		schedule := optim.NewCosine(opt, 100)
		if err := checkpoint.Load(path, model, opt, schedule); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		fmt.Printf("from step %d, at the rate %.2f\n", schedule.Steps(), opt.Rate())
		for ; schedule.Steps() < until; schedule.Step() {
			x := tensor.Randn(8, 2)
			if _, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return nn.MSE(model.Forward(p, x), x) }); err != nil {
				return err
			}
		}
		return checkpoint.Save(path, model, opt, schedule)
	}
	if err := errors.Join(train(50), train(100)); err != nil {
		fmt.Println(err)
	}
	// Output:
	// from step 0, at the rate 0.10
	// from step 50, at the rate 0.05
}
