package distributed

import (
	"fmt"
	"math"
	"math/bits"
	"strings"
	"time"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/internal/engine"
	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/optim"
	"github.com/adjoint-go/adjoint/optim/distributed/internal/mpi"
	"github.com/adjoint-go/adjoint/tensor"
)

// Optimizer is an optimizer whose steps are collective: it averages the ranks' gradients and running
// statistics, so that their models stay equal bit for bit. It is an optim.Optimizer, so schedules
// and checkpoints take it. Every rank must move those, and freeze parameters, alike.
type Optimizer struct {
	local
	world       *World
	variables   []*train.Variable
	bucketBytes int
	overlap     overlapChoice
	gradients   *buckets
	statistics  *statistics
	tally       []float64
}

type local = optim.Optimizer

// Option configures Wrap.
type Option struct{ apply func(*Optimizer) }

// BucketBytes sets the size at which a group of gradients is sent; the first goes at a quarter of
// it. The default is 4 MiB.
func BucketBytes(n int) Option { return Option{func(o *Optimizer) { o.bucketBytes = n }} }

// Overlap sets whether buckets are sent during the backward pass or after it. By default the first
// steps try both, and the faster is kept. The results are the same either way.
func Overlap(on bool) Option {
	return Option{func(o *Optimizer) { o.overlap = overlapChoice{decided: true, on: on} }}
}

// Wrap makes an optimizer of a model's parameters collective. It refuses ranks whose models or
// optimizers differ in kind, gives all the weights, buffers and optimizer state of rank 0, and gives
// each a random stream of its own, which a later Seed would make equal again.
func (w *World) Wrap(model any, opt optim.Optimizer, opts ...Option) (*Optimizer, error) {
	o := &Optimizer{local: opt, world: w, bucketBytes: 4 << 20}
	err := w.exclusive(callWrap, func() error {
		var description string
		failure := attempt(func() (err error) {
			description, err = o.init(model, opts)
			return err
		})
		if err := w.matchModels(callWrap, model, description, failure); err != nil || w.Size() == 1 {
			return err
		}
		w.alignRandom()
		return w.copyFromFirst(callWrap, model, opt)
	})
	if err != nil {
		return nil, err
	}
	o.statistics.remember()
	return o, nil
}

// init returns a description of what must be equal on all ranks, beside the model.
func (o *Optimizer) init(model any, opts []Option) (string, error) {
	for _, option := range opts {
		if option.apply != nil {
			option.apply(o)
		}
	}
	switch _, wrapped := o.local.(*Optimizer); {
	case o.local == nil || wrapped:
		return "", fault.New("Wrap", "the optimizer is nil, or is wrapped already")
	case o.bucketBytes < 1:
		return "", fault.New("Wrap", "BucketBytes must be positive, not %d", o.bucketBytes)
	}
	o.variables, o.statistics = train.Variables(o.Parameters()), newStatistics(train.Variables(nn.Buffers(model)))
	positions := map[*train.Variable]int{}
	for i, v := range train.Variables(nn.Parameters(model)) {
		positions[v] = i
	}
	lines := []string{fmt.Sprintf("a %T", o.local), fmt.Sprintf("%d buffers", len(o.statistics.buffers))}
	for i, v := range o.variables {
		position, ok := positions[v]
		if !ok {
			return "", fault.New("Wrap", "the optimizer's %s is not in the model; pass several models as a slice", train.Describe(v, i))
		}
		lines = append(lines, fmt.Sprintf("the model's parameter %d as the optimizer's %d", position, i))
	}
	return strings.Join(lines, "\n"), nil
}

// Step is StepWeighted for ranks with equal shares of the batch.
func (o *Optimizer) Step(loss func(*nn.Pass) *tensor.Tensor) (*tensor.Tensor, error) {
	return o.StepWeighted(1, loss)
}

// StepWeighted takes a step by the weighted mean of the ranks' losses, and returns that mean. Where
// a loss is a mean over samples, the weight is their number on this rank, and the step is the one
// that a single process would take on the whole batch. With a weight of 0, loss is not called.
// A failure on any rank is an error on all, and leaves every model and optimizer unchanged.
func (o *Optimizer) StepWeighted(weight int, loss func(*nn.Pass) *tensor.Tensor) (mean *tensor.Tensor, err error) {
	if o.world.Size() == 1 && weight > 0 {
		return o.local.Step(loss)
	}
	return o.step(callStep, weight, func(overlap bool) (value float64, err error) {
		if loss == nil {
			return 0, fault.New("Step", "the loss function is nil")
		}
		var precision train.Precision
		precision.Products, precision.LossScale = o.Precision()
		_, err = train.Differentiate("Step", precision, o.gradients.variables, func(p *train.Pass) *engine.Value {
			y := (*engine.Value)(loss((*nn.Pass)(p)))
			if p.TakeStaged(o.statistics.take); overlap && y != nil {
				p.Observe(y, o.gradients.variables, o.gradients.putEarly)
			}
			return y
		}, func(g *train.Grads) error {
			value = o.gradients.putAll(g)
			return nil
		})
		return value, err
	})
}

// Apply is ApplyWeighted for ranks with equal shares of the batch.
func (o *Optimizer) Apply(grads *nn.Grads) error { return o.ApplyWeighted(1, grads) }

// ApplyWeighted is StepWeighted for gradients from nn.Gradients, which may be nil if the weight is 0.
// It also averages the buffers that have changed since the last call.
func (o *Optimizer) ApplyWeighted(weight int, grads *nn.Grads) error {
	if o.world.Size() == 1 && weight > 0 {
		return o.local.Apply(grads)
	}
	_, err := o.step(callApply, weight, func(bool) (float64, error) {
		if grads == nil {
			return 0, fault.New("Apply", "the gradients are nil")
		}
		if !o.gradients.concern((*train.Grads)(grads)) {
			return 0, fault.New("Apply", "the gradients are of other parameters than the optimizer's")
		}
		o.statistics.takeChanged()
		return o.gradients.putAll((*train.Grads)(grads)), nil
	})
	if err == nil {
		o.statistics.remember()
	}
	return err
}

// step has contribute fill the buckets and return the rank's loss. From the meeting on, every rank
// makes the same calls of MPI whatever happens to it, so none is left waiting.
func (o *Optimizer) step(c call, weight int, contribute func(overlap bool) (float64, error)) (mean *tensor.Tensor, err error) {
	err = o.world.exclusive(c, func() error {
		share, overlap, err := o.begin(c, weight)
		if err != nil {
			return err
		}
		started := time.Now()
		o.gradients.begin(share)
		o.statistics.begin(share)
		var loss float64
		var failure error
		if weight > 0 {
			failure = attempt(func() (err error) {
				loss, err = contribute(overlap)
				return err
			})
		}
		o.gradients.sendRest()
		if loss, err = o.finish(c, loss*share, failure); err != nil {
			return err
		}
		if c == callStep {
			o.overlap.record(overlap, time.Since(started))
		}
		return attempt(func() error {
			mean = tensor.Scalar(loss).Cast(o.variables[0].Layout().DType())
			if err := o.local.Apply(o.gradients.result(loss)); err != nil {
				return err
			}
			o.statistics.commit()
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return mean, nil
}

// begin is the meeting of a step. It returns this rank's share, and rank 0's choice of overlap.
func (o *Optimizer) begin(c call, weight int) (share float64, overlap bool, err error) {
	mine := header{call: c, weight: float64(weight)}
	failure := attempt(func() error {
		if weight < 0 {
			return fault.New(c.String(), "the weight is negative: %d", weight)
		}
		if o.gradients == nil || !o.gradients.fit(o.variables) {
			o.gradients = newBuckets(o.world.comm, o.variables, o.bucketBytes)
		}
		products, scale := o.Precision()
		mine.digest = o.gradients.digest ^ o.statistics.digest ^ math.Float64bits(o.Rate()) ^ bits.Reverse64(math.Float64bits(scale)) ^ uint64(products)<<32
		mine.overlap = len(o.gradients.list) > 1 && o.overlap.next()
		return nil
	})
	all, err := o.world.meet(mine, failure, func() string {
		products, scale := o.Precision()
		return fmt.Sprintf("the learning rate %v\nmixed precision in %v with the loss scale %v\n%s\n%s", o.Rate(), products, scale, o.gradients.description, o.statistics.description)
	})
	if err != nil {
		return 0, false, err
	}
	total := 0.0
	for _, h := range all {
		total += h.weight
	}
	if total == 0 {
		return 0, false, fault.New(c.String(), "every rank has a weight of 0")
	}
	return mine.weight / total, all[0].overlap, nil
}

// finish waits for the buckets, and adds up over the ranks their failures, their parts of the loss,
// and which gradients and statistics they have. It then averages the statistics.
func (o *Optimizer) finish(c call, loss float64, failure error) (float64, error) {
	o.tally = append(append(append(o.tally[:0], 0, loss, o.gradients.scaled), o.gradients.present...), o.statistics.shares...)
	if failure != nil {
		o.tally[0] = 1
	}
	o.world.comm.Reduce(mpi.Bytes(o.tally), mpi.Float64, mpi.Sum)
	if o.tally[0] > 0 {
		return 0, o.world.agree(c, failure)
	}
	o.gradients.scaled = o.tally[2]
	n := copy(o.gradients.present, o.tally[3:])
	o.statistics.average(o.world.comm, o.tally[3+n:])
	return o.tally[1], nil
}
