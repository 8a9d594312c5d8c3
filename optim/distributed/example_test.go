package distributed_test

import (
	"context"
	"fmt"
	"log"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/data"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/optim/distributed"
	"github.com/adjoint-go/adjoint/tensor"
)

// The program prints the same line when it is started alone and under mpirun.
func Example() {
	err := distributed.Run(func(world *distributed.World) error {
		x := tensor.Linspace(-1, 1, 100).Reshape(100, 1)
		samples, err := data.FromTensors(x, x.MulScalar(3))
		if err != nil {
			return err
		}
		loader, err := data.NewLoader(samples, 32, data.Shuffle(1), data.Shard(world.Rank(), world.Size()))
		if err != nil {
			return err
		}
		model := nn.NewLinear(1, 1)
		opt, err := world.Wrap(model, optim.NewSGD(nn.Parameters(model), 0.3))
		if err != nil {
			return err
		}
		for loader.Epoch() < 20 {
			for batch, err := range loader.Batches(context.Background()) {
				if err != nil {
					return err
				}
				_, err = opt.StepWeighted(len(batch.Indices), func(p *nn.Pass) *tensor.Tensor {
					return nn.MSE(model.Forward(p, batch.Tensors[0]), batch.Tensors[1])
				})
				if err != nil {
					return err
				}
			}
		}
		if world.Rank() == 0 {
			fmt.Printf("slope %.3f\n", model.Weight.Value().Item())
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: slope 3.000
}
