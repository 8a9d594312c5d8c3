package onnx_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/onnx"
	"github.com/adjoint-go/adjoint/tensor"
)

func ExampleExport() {
	folder, _ := os.MkdirTemp("", "export")
	defer func() { _ = os.RemoveAll(folder) }()
	path := filepath.Join(folder, "model.onnx")

	model := nn.Sequential{nn.NewConv2D(1, 4, 3), nn.ReLU{}, nn.Flatten{}, nn.NewLinear(4*6*6, 10)}
	if err := onnx.Export(path, model, tensor.Zeros(1, 1, 8, 8)); err != nil {
		log.Panic(err)
	}

	loaded, _ := onnx.Load(path)
	outputs, _ := loaded.Run(map[string]*tensor.Tensor{"input": tensor.Randn(32, 1, 8, 8)})
	fmt.Println(outputs["output"].Shape())
	// Output: [32 10]
}

func ExampleExportFunc() {
	folder, _ := os.MkdirTemp("", "export")
	defer func() { _ = os.RemoveAll(folder) }()
	path := filepath.Join(folder, "gru.onnx")

	gru := nn.NewGRU(3, 16)
	run := func(p *nn.Pass, in []*tensor.Tensor) []*tensor.Tensor {
		y, state := gru.Run(p, in[0], in[1])
		return []*tensor.Tensor{y, state}
	}
	err := onnx.ExportFunc(path, run, onnx.ExportSpec{
		Inputs: []onnx.ExportInput{
			{Name: "x", Example: tensor.Zeros(1, 5, 3), Free: map[int]string{0: "batch", 1: "steps"}},
			{Name: "state", Example: tensor.Zeros(1, 1, 16), Free: map[int]string{1: "batch"}},
		},
		Outputs: []string{"y", "next_state"},
		Model:   gru,
	})
	if err != nil {
		log.Panic(err)
	}

	loaded, _ := onnx.Load(path)
	outputs, _ := loaded.Run(map[string]*tensor.Tensor{"x": tensor.Randn(2, 40, 3), "state": tensor.Zeros(1, 2, 16)})
	fmt.Println(outputs["y"].Shape(), outputs["next_state"].Shape())
	// Output: [2 40 16] [1 2 16]
}
