package distributed

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/adjoint-go/adjoint/optim/distributed/internal/mpi"
	"github.com/adjoint-go/adjoint/tensor"
)

// MPI hangs or corrupts memory when ranks disagree about a call. So every call starts with a meeting,
// at which each rank shows all the others a header of a fixed size, and only goes on if they match.

type call uint8

const (
	callLeave call = iota
	callBarrier
	callAgree
	callBroadcast
	callAllReduce
	callWrap
	callStep
	callApply
	callSave
	callLoad
)

func (c call) String() string {
	return [...]string{"Run", "Barrier", "Agree", "Broadcast", "AllReduce", "Wrap", "Step", "Apply", "Save", "Load"}[c]
}

type header struct {
	call    call
	failed  bool
	overlap bool    // whether a step communicates during its backward pass
	digest  uint64  // of the arguments that must be equal
	weight  float64 // the rank's share of a step
}

// meet returns all ranks' headers, or on all ranks an error. describe, if there is a digest,
// spells out what it covers.
func (w *World) meet(mine header, failure error, describe func() string) ([]header, error) {
	mine.failed = failure != nil
	all := mpi.Gather(w.comm, mine)
	if err := w.firstFailure(all, failure); err != nil {
		return nil, err
	}
	if other := slices.IndexFunc(all, func(h header) bool { return h.call != all[0].call }); other >= 0 {
		return nil, fmt.Errorf("distributed: rank 0 %s while rank %d %s", all[0].call.action(), other, all[other].call.action())
	}
	if other := slices.IndexFunc(all, func(h header) bool { return h.digest != all[0].digest }); other >= 0 {
		own := []byte(describe())
		theirs, ours := w.share(own, other), w.share(own, 0)
		return nil, fmt.Errorf("distributed: %s: the ranks differ: %s", mine.call, contrast(string(ours), string(theirs), other))
	}
	return all, nil
}

func (c call) action() string {
	if c == callLeave {
		return "has returned from Run"
	}
	return "calls " + c.String()
}

func (w *World) agree(c call, failure error) error {
	_, err := w.meet(header{call: c}, failure, nil)
	return err
}

// leave turns down whatever the other ranks call, until they are all leaving.
func (w *World) leave(failure error) error {
	for {
		all := mpi.Gather(w.comm, header{call: callLeave, failed: failure != nil})
		err := w.firstFailure(all, failure)
		if slices.ContainsFunc(all, func(h header) bool { return h.call != callLeave }) {
			continue
		}
		if failure != nil {
			return failure
		}
		return err
	}
}

// share returns the root's bytes on every rank.
func (w *World) share(data []byte, root int) []byte {
	length := []int64{int64(len(data))}
	if w.comm.Broadcast(mpi.Bytes(length), root); w.Rank() != root {
		data = make([]byte, length[0])
	}
	w.comm.Broadcast(data, root)
	return data
}

// sentinels are the errors that programs branch on. They survive the trip, so that all ranks branch alike.
var sentinels = [...]error{fs.ErrNotExist, context.Canceled, context.DeadlineExceeded}

const misuseBit = 1 << len(sentinels)

// firstFailure returns on every rank the error of the lowest one that has failed.
func (w *World) firstFailure(all []header, failure error) error {
	rank := slices.IndexFunc(all, func(h header) bool { return h.failed })
	switch {
	case rank < 0 || w.Size() == 1:
		return failure
	case rank == w.Rank():
		w.share(encodeError(failure), rank)
	default:
		failure = decodeError(w.share(nil, rank))
	}
	return fmt.Errorf("rank %d: %w", rank, failure)
}

func encodeError(err error) []byte {
	var kinds byte
	for i, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			kinds |= 1 << i
		}
	}
	if _, ok := errors.AsType[*tensor.Error](err); ok {
		kinds |= misuseBit
	}
	return append([]byte{kinds}, err.Error()...)
}

func decodeError(data []byte) error {
	e := &remoteError{text: string(data[1:])}
	for i, sentinel := range sentinels {
		if data[0]&(1<<i) != 0 {
			e.kinds = append(e.kinds, sentinel)
		}
	}
	if data[0]&misuseBit != 0 {
		e.kinds = append(e.kinds, &tensor.Error{Op: "another rank", Cause: errors.New(e.text)})
	}
	return e
}

// remoteError is another rank's error.
type remoteError struct {
	text  string
	kinds []error
}

func (e *remoteError) Error() string   { return e.text }
func (e *remoteError) Unwrap() []error { return e.kinds }
