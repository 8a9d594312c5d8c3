package nn_test

import (
	"testing"

	"github.com/adjoint-go/adjoint/internal/check/parity"
	"github.com/adjoint-go/adjoint/nn"
)

func TestDenseLayersMatchPyTorch(t *testing.T) {
	parity.Run(t, "dense", map[string]parity.Case{
		"relu":             {Model: nn.ReLU{}},
		"tanh":             {Model: nn.Tanh{}},
		"sigmoid":          {Model: nn.Sigmoid{}},
		"gelu":             {Model: nn.GELU{}},
		"silu":             {Model: nn.SiLU{}},
		"softplus":         {Model: nn.Softplus{}},
		"mish":             {Model: nn.Mish{}},
		"gelu_tanh":        {Model: nn.GELUTanh{}},
		"leaky_relu":       {Model: nn.LeakyReLU{}},
		"leaky_relu_slope": {Model: nn.LeakyReLU{Slope: 0.2}},
		"elu":              {Model: nn.ELU{}},
		"elu_alpha":        {Model: nn.ELU{Alpha: 0.5}},
		"softmax":          {Model: nn.Softmax{}},
		"softmax_dim":      {Model: nn.Softmax{Dim: 1}},
		"log_softmax":      {Model: nn.LogSoftmax{}},
		"log_softmax_dim":  {Model: nn.LogSoftmax{Dim: 1}},
		"identity":         {Model: nn.Identity{}},
		"dropout_none":     {Model: nn.NewDropout(0)},
		"dropout_all":      {Model: nn.NewDropout(1)},
		"flatten":          {Model: nn.Flatten{}},
		"linear":           {Model: nn.NewLinear(3, 4)},
		"linear_no_bias":   {Model: nn.NewLinear(3, 2, nn.NoBias())},
		"mlp":              {Model: nn.Sequential{nn.NewLinear(3, 5), nn.ReLU{}, nn.NewLinear(5, 4), nn.Tanh{}, nn.NewLinear(4, 2)}},
	})
}
