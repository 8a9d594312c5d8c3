// Command peers runs the benchmark's workloads on another Go library: gonum, gorgonia or GoMLX.
// The benchmark builds it when a row needs it, and talks to it as package protocol describes.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/adjoint-go/adjoint/bench/internal/protocol"
	"github.com/adjoint-go/adjoint/tensor"
	"github.com/adjoint-go/adjoint/tensor/tensorio"
)

// inputs holds a job's tensors. Adjoint serves here only to read and write them.
type inputs map[string]*tensor.Tensor

// A workload is a job made ready for one library.
type workload struct {
	run    func()
	result func() *tensor.Tensor // of the latest run
}

type library struct {
	module  string
	prepare func(job protocol.Job, in inputs, rate float64) workload
}

var libraries = map[string]library{
	"gonum":    {"gonum.org/v1/gonum", prepareGonum},
	"gorgonia": {"gorgonia.org/gorgonia", prepareGorgonia},
	"GoMLX":    {"github.com/gomlx/gomlx", prepareGoMLX},
}

func main() {
	name := os.Args[len(os.Args)-1]
	if _, ok := libraries[name]; !ok {
		fmt.Fprintln(os.Stderr, "usage: peers gonum|gorgonia|GoMLX")
		os.Exit(2)
	}
	check(serve(name, libraries[name]))
}

func serve(name string, l library) error {
	requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	reply := protocol.Reply{Version: name + " " + version(l.module)}
	var current workload
	for {
		if err := replies.Encode(reply); err != nil {
			return err
		}
		var request protocol.Request
		if err := requests.Decode(&request); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if request.Job == nil {
			reply = protocol.Reply{Nanoseconds: protocol.Time(current.run, request.Warmup, request.Calls)}
			continue
		}
		current = l.prepare(*request.Job, must(tensorio.Read(request.Inputs)), request.Rate)
		results := map[string]*tensor.Tensor{}
		for i := range request.Calls {
			current.run()
			results[protocol.ResultName(i, 0)] = current.result()
		}
		check(tensorio.Write(request.Results, results))
		reply = protocol.Reply{}
	}
}

func version(module string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, dependency := range info.Deps {
			if dependency.Path == module {
				return dependency.Version
			}
		}
	}
	return "of unknown version"
}

// layer returns the weight, [in, out], and the bias, [1, out], of a dense network's i-th layer.
func (in inputs) layer(i int) (weight, bias *tensor.Tensor) {
	prefix := fmt.Sprintf("model.%d.", 2*i)
	return in[prefix+"weight"].T(), in[prefix+"bias"].Unsqueeze(0)
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
