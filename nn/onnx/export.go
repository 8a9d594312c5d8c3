package onnx

import (
	"math"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/format/array"
	"github.com/adjoint-go/adjoint/internal/format/statedict"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/export"
	"github.com/adjoint-go/adjoint/nn/onnx/internal/wire"
	"github.com/adjoint-go/adjoint/tensor"
)

// Export writes a module, in evaluation mode, as an ONNX file with one input named "input" and one
// output named "output". The input has the example's dtype and shape, except that dim 0 stays free
// under the name "batch". It is an error if the module needs one size there; see ExportFunc.
func Export(path string, m nn.Module, example *tensor.Tensor) error {
	if m == nil {
		return fault.New("Export", "the module is nil")
	}
	forward := func(p *nn.Pass, in []*tensor.Tensor) []*tensor.Tensor { return []*tensor.Tensor{m.Forward(p, in[0])} }
	return ExportFunc(path, forward, ExportSpec{
		Inputs:  []ExportInput{{Name: "input", Example: example, Free: map[int]string{0: "batch"}}},
		Outputs: []string{"output"},
		Model:   m,
	})
}

// ExportSpec describes the arguments and the results of a function for ExportFunc.
type ExportSpec struct {
	Inputs []ExportInput
	// Outputs names each result.
	Outputs []string
	// Limits gives, by name, the most that some free sizes can be, and the function is run there too.
	// A size needs one if Go code makes a table of that length, as nn.Rotary does: the file holds the table for the limit.
	Limits map[string]int
	// Model is optional. Its parameters and buffers get the names that nn.State gives them.
	Model any

	_ struct{} // fields must be named, so that more can be added
}

// ExportInput describes one argument.
type ExportInput struct {
	Name string
	// Example is a value that the function accepts. It gives the dtype, and the sizes that are not free.
	Example *tensor.Tensor
	// Free names the sizes that may vary, by their dims. Dims with the same name always have the same size.
	Free map[int]string

	_ struct{} // fields must be named, so that more can be added
}

// ExportFunc writes a function, in evaluation mode, as an ONNX file. As under nn.Compile, it may not
// read the elements of its arguments. It changes no parameter or buffer.
//
// It calls f several times, with the free sizes at 1 and at a few values near the examples', to see
// how the operations depend on them. It is an error if they do so in a way that the file could not
// follow, or if ONNX cannot express one. A Go branch that none of those sizes takes goes unseen.
//
// Weights beyond the format's 2 GiB go into a second file, whose name is path with ".data" added.
func ExportFunc(path string, f func(p *nn.Pass, inputs []*tensor.Tensor) []*tensor.Tensor, spec ExportSpec) (err error) {
	defer fault.Recover(&err)
	job := export.Job{Function: f, Outputs: spec.Outputs, Limits: spec.Limits, Load: runnerOf}
	for _, in := range spec.Inputs {
		job.Inputs = append(job.Inputs, export.Input{Name: in.Name, Example: in.Example, Free: in.Free})
	}
	if spec.Model != nil {
		job.Variables = statedict.Variables("Export", spec.Model)
	}
	m, err := export.Model(job)
	if err != nil {
		return err
	}
	if err := wire.Save(path, m); err != nil {
		return fault.New("Export", "%w", err)
	}
	return nil
}

func runnerOf(file *wire.Model) (export.Runner, error) {
	m, err := build(file, &array.Budget{Limit: math.MaxInt64})
	return m.Run, err
}
