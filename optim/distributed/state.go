package distributed

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/internal/backend/registry"
	"github.com/adjoint-go/adjoint/internal/core/random"
	"github.com/adjoint-go/adjoint/internal/format/statedict"
	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/checkpoint"
	"github.com/adjoint-go/adjoint/optim/distributed/internal/mpi"
)

func init() {
	statedict.RegisterTakeover(func(o *Optimizer) statedict.Takeover { return statedict.TakeoverOf(o.local) })
}

// Save has rank 0 write a checkpoint as checkpoint.Save does, and returns when it is on the disk.
// The file does not depend on the number of ranks.
func (w *World) Save(path string, model any, rest ...checkpoint.Stateful) error {
	return w.exclusive(callSave, func() (err error) {
		if err := w.matchModels(callSave, model, "", nil); err != nil {
			return err
		}
		if w.alignRandom(); w.Rank() == 0 {
			err = checkpoint.Save(path, model, rest...)
		}
		return w.agree(callSave, err)
	})
}

// Load has rank 0 read a checkpoint as checkpoint.Load does and send it to the others, which need no
// access to the file. Each rank then has a random stream of its own. On an error no rank has changed.
func (w *World) Load(path string, model any, rest ...checkpoint.Stateful) error {
	return w.exclusive(callLoad, func() error {
		if w.Size() == 1 {
			return checkpoint.Load(path, model, rest...)
		}
		var before bytes.Buffer
		if err := w.matchModels(callLoad, model, "", checkpoint.Write(&before, model, rest...)); err != nil {
			return err
		}
		var err error
		if w.Rank() == 0 {
			err = checkpoint.Load(path, model, rest...)
		}
		if err = w.agree(callLoad, err); err != nil {
			return err
		}
		if err = w.copyFromFirst(callLoad, model, rest...); err != nil {
			return errors.Join(err, checkpoint.Read(before.Bytes(), model, rest...))
		}
		return nil
	})
}

// matchModels is a meeting of ranks whose models and backends must be alike, as must the lines in more.
func (w *World) matchModels(c call, model any, more string, failure error) error {
	var lines []string
	if failure == nil {
		failure = attempt(func() error {
			state := nn.State(model)
			for _, name := range slices.Sorted(maps.Keys(state)) {
				lines = append(lines, fmt.Sprintf("%q as %s %v", name, state[name].DType(), state[name].Shape()))
			}
			return nil
		})
	}
	lines = append(lines, fmt.Sprint("the backends ", registry.Names()), more)
	return w.match(c, strings.Join(lines, "\n"), failure)
}

// copyFromFirst gives every rank the state of rank 0, and then a random stream derived from its.
func (w *World) copyFromFirst(c call, model any, rest ...checkpoint.Stateful) (err error) {
	var file bytes.Buffer
	if w.Rank() == 0 {
		err = checkpoint.Write(&file, model, rest...)
	}
	if err = w.agree(c, err); err != nil {
		return err
	}
	if data := w.share(file.Bytes(), 0); w.Rank() > 0 {
		if err = checkpoint.Read(data, model, rest...); err == nil {
			for _, stream := range registry.Streams() {
				seed, drawn := stream.Position()
				// A stream hands out its seed's first children, so the ranks take the last.
				stream.MoveTo(uint64(random.Key(seed).Child(-uint64(w.Rank()))), drawn)
			}
		}
	}
	return w.agree(c, err)
}

// alignRandom moves every rank's streams as far on as the furthest. Rank 0's position then stands
// for all, and no rank that is restored from it repeats a draw.
func (w *World) alignRandom() {
	streams := registry.Streams()
	for _, name := range slices.Sorted(maps.Keys(streams)) {
		seed, drawn := streams[name].Position()
		streams[name].MoveTo(seed, slices.Max(mpi.Gather(w.comm, drawn)))
	}
}
