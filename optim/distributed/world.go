// Package distributed trains one model in several processes, on one machine or many, through Open MPI.
//
// Each process, or rank, holds the whole model and takes its share of every batch. The library is
// loaded at run time, so no cgo is needed, and a program that no launcher started runs as one rank
// without it. docs/distributed.md has the commands for mpirun and Slurm.
package distributed

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/adjoint-go/adjoint/internal/core/fault"
	"github.com/adjoint-go/adjoint/optim/distributed/internal/mpi"
)

// World is the ranks of a job, as one of them sees it.
//
// Every method but Rank and Size is collective: all ranks call it, in the same order, and all get an
// error if one does. So do ranks that call different methods, and ranks whose peer has left Run.
// A call made while another is in progress, as from a loss function, is an error.
type World struct {
	comm *mpi.Comm
	busy atomic.Bool // a call is in progress, or a panic cut one short
	left atomic.Bool
}

// Run joins the job that mpirun or srun started, calls f, and waits for the other ranks. If f fails on
// any, or panics with a *tensor.Error, Run returns an error on all. Under a launcher it can be
// called once in a process. While f runs, the ranks on a host divide its cores among them, unless
// ADJOINT_THREADS or backends.SetThreads has set a cap.
func Run(f func(*World) error) error {
	comm, err := mpi.Open()
	if err != nil {
		return fmt.Errorf("distributed: %w", err)
	}
	defer shareCores(comm)()
	w := &World{comm: comm}
	// Any other panic ends the process, and the launcher then ends the job.
	err = attempt(func() error { return f(w) })
	w.left.Store(true)
	if !w.busy.CompareAndSwap(false, true) && comm.Size > 1 {
		fmt.Fprintf(os.Stderr, "distributed: rank %d left Run in the middle of a collective call (error: %v); ending the job\n", comm.Rank, err)
		comm.Abort()
	}
	err = w.leave(err)
	comm.Close()
	return err
}

// Alone returns a world of this process only, whatever started it, for a program in which
// distribution is a choice.
func Alone() *World { return &World{comm: &mpi.Comm{Size: 1}} }

// attempt is f with a panic of a *tensor.Error as its result.
func attempt(f func() error) (err error) {
	defer fault.Recover(&err)
	return f()
}

// Rank returns this process's number, from 0.
func (w *World) Rank() int { return w.comm.Rank }

// Size returns the number of ranks.
func (w *World) Size() int { return w.comm.Size }

// exclusive runs a collective call. After a panic in it the ranks are out of step for good, so busy stays set.
func (w *World) exclusive(c call, f func() error) error {
	switch {
	case w.left.Load():
		return fmt.Errorf("distributed: %s: Run has returned", c)
	case !w.busy.CompareAndSwap(false, true):
		return fmt.Errorf("distributed: %s: %w", c, errBusy)
	}
	err := f()
	w.busy.Store(false)
	return err
}

var errBusy = errors.New("another collective call is in progress on this rank, or has panicked")

// Barrier returns when every rank has called it.
func (w *World) Barrier() error {
	return w.exclusive(callBarrier, func() error { return w.agree(callBarrier, nil) })
}

// Agree returns nil if every rank passed nil, and otherwise the error of the lowest rank that
// passed one. Use it to take one decision on all ranks, as in Agree(ctx.Err()). On every rank,
// errors.Is finds fs.ErrNotExist and the two errors of package context in the result, and
// errors.As finds a *tensor.Error.
func (w *World) Agree(err error) error {
	return w.exclusive(callAgree, func() error { return w.agree(callAgree, err) })
}
