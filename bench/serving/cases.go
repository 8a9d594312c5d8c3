//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/checkpoint"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/tensor"
)

const (
	mebibyte = 1 << 20
	width    = 256
)

var cases = map[string]func(setup) figures{
	"fixed": trainSequences, "ragged": trainSequences, "idle": idle, "predict": predict, "race": race,
	"save": saveOrLoad, "load": saveOrLoad, "requests": requests,
}

// status returns one of the process's memory figures.
func status(field string) float64 {
	text, err := os.ReadFile("/proc/self/status")
	check(err)
	_, rest, _ := strings.Cut(string(text), field+":")
	var kibibytes float64
	_, err = fmt.Sscan(rest, &kibibytes)
	check(err)
	return kibibytes / 1024
}

func peak() float64 { return status("VmHWM") }

// settle returns the resident memory without the garbage of setting up, and has the peak start there.
func settle() float64 {
	debug.FreeOSMemory()
	check(os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	return status("VmRSS")
}

func trainSequences(s setup) (f figures) {
	const vocabulary, mostRows, mostSteps = 2000, 32, 256
	model := nn.Sequential{
		nn.NewEmbedding(vocabulary, 128), nn.NewTransformerEncoderLayer(128, 4, 512), nn.NewTransformerEncoderLayer(128, 4, 512),
		nn.NewLinear(128, vocabulary),
	}
	opt, r := optim.NewAdam(nn.Parameters(model), 1e-3), rand.New(rand.NewPCG(1, 2))
	for step := range s.Steps {
		rows, length := mostRows, mostSteps
		if s.Kind == "ragged" {
			rows, length = 1+r.IntN(mostRows), 1+r.IntN(mostSteps)
		}
		x, y := tensor.RandInt(0, vocabulary, rows, length), tensor.RandInt(0, vocabulary, rows*length)
		_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor {
			return nn.CrossEntropy(model.Forward(p, x).Reshape(-1, vocabulary), y)
		})
		check(err)
		if step == s.Steps/2 {
			f.Halfway = peak()
		}
	}
	f.Peak = peak()
	return f
}

func idle(s setup) (f figures) {
	model, x := newModel("plain Sequential", 2), tensor.Randn(s.Rows, width)
	opt := optim.NewSGD(nn.Parameters(model), 0.1)
	f.Before = settle()
	_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return nn.MSE(model.Forward(p, x), x) })
	check(err)
	time.Sleep(10 * time.Second)
	f.Peak, f.After = peak(), status("VmRSS")
	return f
}

// stack is a model as a user writes it.
type stack struct {
	Layers   []*nn.Linear
	residual bool
}

func (s *stack) Forward(p *nn.Pass, x *tensor.Tensor) *tensor.Tensor {
	for _, layer := range s.Layers {
		y := layer.Forward(p, x).Tanh()
		if s.residual {
			y = y.Add(x)
		}
		x = y
	}
	return x
}

func newModel(name string, depth int) nn.Module {
	own, stock := &stack{residual: strings.HasPrefix(name, "residual")}, nn.Sequential{}
	for range depth {
		layer := nn.NewLinear(width, width)
		own.Layers = append(own.Layers, layer)
		if own.residual {
			stock = append(stock, nn.Residual{Body: nn.Sequential{layer, nn.Tanh{}}})
		} else {
			stock = append(stock, layer, nn.Tanh{})
		}
	}
	if strings.HasSuffix(name, "struct") {
		return own
	}
	return stock
}

func predict(s setup) figures {
	model, x := newModel(s.Model, s.Depth), tensor.Randn(s.Rows, width)
	var clients sync.WaitGroup
	for range s.Clients {
		clients.Go(func() {
			for range s.Steps {
				_, err := nn.Predict(model, x)
				check(err)
			}
		})
	}
	clients.Wait()
	return figures{Peak: peak()}
}

// race gives a struct and a Sequential turns, and returns their median times.
func race(s setup) figures {
	models, x := [2]nn.Module{newModel(s.Model+" struct", s.Depth), newModel(s.Model+" Sequential", s.Depth)}, tensor.Randn(s.Rows, width)
	var times [2][]float64
	for range s.Steps {
		for i, model := range models {
			start := time.Now()
			_, err := nn.Predict(model, x)
			check(err)
			times[i] = append(times[i], time.Since(start).Seconds()*1000)
		}
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	return figures{Time: median(times[0]), OtherTime: median(times[1])}
}

func saveOrLoad(s setup) (f figures) {
	model := make([]*nn.Parameter, 8)
	for i := range model {
		model[i] = nn.NewParameter(tensor.Ones(4096, 4096))
	}
	f.Before = settle()
	if s.Kind == "save" {
		check(checkpoint.Save(s.Path, model))
	} else {
		check(checkpoint.Load(s.Path, model))
	}
	f.Peak = peak()
	return f
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func requests(s setup) figures {
	model, x := nn.Sequential{nn.NewLinear(784, width), nn.ReLU{}, nn.NewLinear(width, 10)}, tensor.Randn(s.Rows, 784)
	start := processorTime()
	for range s.Steps {
		_, err := nn.Predict(model, x)
		check(err)
		time.Sleep(5 * time.Millisecond)
	}
	return figures{Time: (processorTime() - start).Seconds() * 1000 / float64(s.Steps)}
}
