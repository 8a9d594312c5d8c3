// Onnx describes an ONNX model, runs it, and times it.
//
//	go run ./examples/onnx MODEL.onnx                            on zeros
//	go run ./examples/onnx MODEL.onnx inputs.npz                 on tensors with the names of its inputs
//	go run ./examples/onnx -save outputs.npz MODEL.onnx x.npy
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/onnx"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

type tensors = map[string]*tensor.Tensor

func main() {
	err := run(context.Background(), os.Args[1:], os.Stdout, os.Stderr)
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "onnx:", strings.TrimPrefix(err.Error(), "onnx: "))
		os.Exit(1)
	}
}

func run(ctx context.Context, arguments []string, out, log io.Writer) error {
	flags := flag.NewFlagSet("onnx [flags] MODEL.onnx [INPUTS]", flag.ContinueOnError)
	flags.SetOutput(log)
	runs := flags.Int("runs", 20, "runs to time")
	save := flags.String("save", "", "write the outputs to this .npz or .safetensors `file`")
	profile := flags.Bool("profile", false, "show the time by operation")
	if err := flags.Parse(arguments); err != nil {
		return err
	}
	switch {
	case slices.ContainsFunc(flags.Args(), func(word string) bool { return strings.HasPrefix(word, "-") }):
		return errors.New("put the flags before the model")
	case flags.NArg() < 1 || flags.NArg() > 2:
		return errors.New("name a model, and then perhaps a .npz, .npy, .safetensors or .pt file with its inputs")
	case *runs < 1:
		return errors.New("-runs must be at least 1")
	}
	model, err := onnx.Load(flags.Arg(0))
	if err != nil {
		return err
	}
	_, _ = fmt.Fprint(out, describe(model))

	inputs, err := inputsFor(model, flags.Arg(1))
	if err != nil {
		return err
	}
	var outputs tensors
	once := func() (err error) {
		outputs, err = model.RunContext(ctx, inputs)
		return err
	}
	times, err := timed(1+*runs, once)
	if err != nil && flags.NArg() == 1 && *save == "" {
		_, _ = fmt.Fprintf(out, "It does not run on zeros of guessed sizes, so name a file with its inputs after it.\n  %v\n", err)
		return nil
	} else if err != nil {
		return err
	}
	_, _ = fmt.Fprint(out, "Given\n", summarise(model.Inputs(), inputs), "Computed\n", summarise(model.Outputs(), outputs))
	later := slices.Sorted(slices.Values(times[1:]))
	_, _ = fmt.Fprintf(out, "Time\n  first run %v; of %d more, median %v and best %v\n", times[0], len(later), later[len(later)/2], later[0])
	if *profile {
		timings, err := nn.Profile(once)
		if err != nil {
			return err
		}
		_, _ = fmt.Fprintln(out, timings)
	}
	if *save != "" {
		return tensorio.Write(*save, outputs)
	}
	return nil
}

func describe(model *onnx.Model) string {
	var text strings.Builder
	list := func(title string, ports []onnx.Port) {
		fmt.Fprintln(&text, title)
		for _, port := range ports {
			fmt.Fprintln(&text, " ", port)
		}
	}
	list("Inputs", model.Inputs())
	list("Outputs", model.Outputs())
	fmt.Fprintln(&text, "Operators")
	counts := model.Operators()
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&text, "%6d %s\n", counts[name], name)
	}
	return text.String()
}

// inputsFor reads a file, or makes zeros if there is none. A lone tensor needs no name.
func inputsFor(model *onnx.Model, path string) (inputs tensors, err error) {
	ports := model.Inputs()
	if path == "" {
		inputs = tensors{}
		return inputs, tensor.Try(func() {
			for _, port := range ports {
				inputs[port.Name] = zerosFor(port)
			}
		})
	}
	if inputs, err = tensorio.Read(path); len(inputs) == 1 && len(ports) == 1 {
		return tensors{ports[0].Name: slices.Collect(maps.Values(inputs))[0]}, nil
	}
	return inputs, err
}

// zerosFor guesses that a free first size is a batch of 1, and makes any other 64.
func zerosFor(port onnx.Port) *tensor.Tensor {
	shape := slices.Clone(port.Shape)
	for i, size := range shape {
		if size < 0 && i == 0 {
			shape[i] = 1
		} else if size < 0 {
			shape[i] = 64
		}
	}
	return tensor.Spec{DType: port.DType}.Zeros(shape...)
}

func timed(runs int, f func() error) (times []time.Duration, err error) {
	for len(times) < runs && err == nil {
		start := time.Now()
		err = f()
		times = append(times, time.Since(start).Round(time.Microsecond))
	}
	return times, err
}

// summarise shows each tensor's dtype, shape and first elements.
func summarise(ports []onnx.Port, values tensors) string {
	const shown = 6
	var text strings.Builder
	for _, port := range ports {
		t := values[port.Name]
		if t == nil {
			continue
		}
		fmt.Fprintf(&text, "  %s %s %v:", port.Name, t.DType(), t.Shape())
		for _, v := range tensor.Values[float64](t.Reshape(t.NumElements()).Slice(0, 0, shown, 1)) {
			fmt.Fprintf(&text, " %.6g", v)
		}
		if t.NumElements() > shown {
			fmt.Fprint(&text, " ...")
		}
		fmt.Fprintln(&text)
	}
	return text.String()
}
