package tensorboard_test

import (
	"fmt"
	"log"
	"os"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/tensorboard"
	"github.com/adjoint-go/adjoint/nn/vision"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

func Example() {
	folder, _ := os.MkdirTemp("", "run")
	defer func() { _ = os.RemoveAll(folder) }()
	board, err := tensorboard.NewWriter(folder, 0)
	if err != nil {
		log.Fatal(err)
	}

	model, images := nn.NewConv2D(3, 3, 1), tensor.Rand(8, 3, 16, 16)
	opt := optim.NewAdam(nn.Parameters(model), 0.1)
	for step := range 20 {
		loss, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return nn.MSE(model.Forward(p, images), images) })
		if err != nil {
			log.Fatal(err)
		}
		_ = board.Scalar("loss", step, loss.Item())
		_ = board.Histogram("weight", step, model.Weight.Value())
	}
	_ = board.Image("inputs", 0, vision.Grid(images, 4))
	fmt.Println(board.Close()) // It reports what failed before.
	// Output: <nil>
}
