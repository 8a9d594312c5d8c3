// Command scaling times data-parallel training against one process, each rank on one thread, and
// prints the results as Markdown.
//
//	go run ./scaling                    two ranks on this machine, over shared memory and then TCP
//	go build ./scaling && mpirun -np 8 ./scaling
//
// The ways of training take turns within one job, and each time is the median of its steps.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/optim/distributed"
	"github.com/adjoint-go/adjoint/tensor"
)

var (
	rounds = flag.Int("rounds", 5, "turns that each way of training takes")
	steps  = flag.Int("steps", 8, "steps in a turn")
)

type workload struct {
	name  string
	batch int
	model func() nn.Sequential
}

var workloads = []workload{
	{"CNN of the `cnn` row", 64, func() nn.Sequential { return append(convolutions(), nn.NewLinear(32*7*7, 10)) }},
	{"CNN of examples/mnist", 128, func() nn.Sequential {
		return append(convolutions(), nn.NewDropout(0.2), nn.NewLinear(32*7*7, 256), nn.ReLU{}, nn.NewLinear(256, 10))
	}},
}

func convolutions() nn.Sequential {
	return nn.Sequential{
		nn.NewConv2D(1, 16, 3, nn.Padding(1)), nn.ReLU{}, nn.NewMaxPool2D(2),
		nn.NewConv2D(16, 32, 3, nn.Padding(1)), nn.ReLU{}, nn.NewMaxPool2D(2), nn.Flatten{},
	}
}

func main() {
	flag.Parse()
	parallel.SetLimit(1)
	err := distributed.Run(func(w *distributed.World) error {
		switch {
		case *rounds < 1 || *steps < 1:
			return errors.New("-rounds and -steps must be positive")
		case w.Size() == 1:
			return launch()
		}
		return report(w)
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, "scaling:", err)
		os.Exit(1)
	}
}

// launch runs this program as two ranks that talk only within this machine.
func launch() error {
	const loopback = "127.0.0.1/8"
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for _, transport := range [][2]string{{"shared memory", "self,vader"}, {"TCP on loopback", "self,tcp"}} {
		fmt.Printf("Over %s:\n\n", transport[0])
		cmd := exec.Command("mpirun", append([]string{
			"--allow-run-as-root", "--oversubscribe", "-np", "2", "--mca", "pml", "ob1", "--mca", "btl", transport[1],
			"--mca", "btl_tcp_if_include", loopback, "--mca", "oob_tcp_if_include", loopback, self,
		}, os.Args[1:]...)...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("running Open MPI's mpirun: %w", err)
		}
	}
	return nil
}

func report(w *distributed.World) error {
	table := fmt.Sprintf("| Model | Gradient | Batch | 1 rank | %d ranks share the batch | The same, overlapped | %[1]d ranks, a batch each |\n", w.Size()) +
		"|---|---:|---:|---:|---:|---:|---:|\n"
	for _, load := range workloads {
		row, err := load.measure(w)
		if err != nil {
			return err
		}
		table += row
	}
	barrier := &way{step: w.Barrier}
	if err := barrier.turn(1000); err != nil {
		return err
	}
	if w.Rank() == 0 {
		fmt.Printf("%s\nA barrier takes %.0f µs.\n\n", table, 1e3*barrier.milliseconds())
	}
	return nil
}

func (load workload) measure(w *distributed.World) (string, error) {
	share := (load.batch + w.Size() - 1) / w.Size()
	alone, err1 := load.newWay(distributed.Alone(), load.batch)
	shared, err2 := load.newWay(w, share, distributed.Overlap(false))
	overlapped, err3 := load.newWay(w, share, distributed.Overlap(true))
	each, err4 := load.newWay(w, load.batch, distributed.Overlap(false))
	if err := errors.Join(err1, err2, err3, err4); err != nil {
		return "", err
	}
	for range *rounds {
		var err error
		if w.Rank() == 0 {
			err = alone.turn(*steps)
		} else {
			// A rank that waits in MPI spins, which could slow the one being timed.
			time.Sleep(time.Duration(float64(*steps) * each.milliseconds() * float64(time.Millisecond)))
		}
		if err := errors.Join(w.Agree(err), shared.turn(*steps), overlapped.turn(*steps), each.turn(*steps)); err != nil {
			return "", err
		}
	}
	bytes := 0
	for _, p := range nn.Parameters(load.model()) {
		bytes += 4 * p.Value().NumElements()
	}
	row := fmt.Sprintf("| %s | %.2f MB | %d | %.2f ms |", load.name, float64(bytes)/1e6, load.batch, alone.milliseconds())
	for _, other := range []*way{shared, overlapped, each} {
		row += fmt.Sprintf(" %.2f ms, %.2f× |", other.milliseconds(), other.throughput()/alone.throughput())
	}
	return row + "\n", nil
}

// way is one way of training, with the times of its steps so far.
type way struct {
	step    func() error
	samples int // in a step, over all ranks
	times   []time.Duration
}

func (load workload) newWay(w *distributed.World, batch int, opts ...distributed.Option) (*way, error) {
	model := load.model()
	opt, err := w.Wrap(model, optim.NewAdam(nn.Parameters(model), 1e-4), opts...)
	x, labels := tensor.Randn(batch, 1, 28, 28), tensor.RandInt(0, 10, batch)
	return &way{samples: batch * w.Size(), step: func() error {
		_, err := opt.Step(func(p *nn.Pass) *tensor.Tensor { return nn.CrossEntropy(model.Forward(p, x), labels) })
		return err
	}}, err
}

// turn times some steps, after one that warms the caches.
func (w *way) turn(steps int) error {
	for i := range 1 + steps {
		start := time.Now()
		if err := w.step(); err != nil {
			return err
		}
		if i > 0 {
			w.times = append(w.times, time.Since(start))
		}
	}
	return nil
}

func (w *way) milliseconds() float64 {
	if len(w.times) == 0 {
		return 0
	}
	slices.Sort(w.times)
	return 1e3 * w.times[len(w.times)/2].Seconds()
}

func (w *way) throughput() float64 { return float64(w.samples) / w.milliseconds() }
