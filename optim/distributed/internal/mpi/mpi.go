// Package mpi binds the few calls of Open MPI that training needs, without cgo.
//
// All of them run on one locked thread, in the order they were made. None returns an error: MPI's
// default handler ends the whole job when the transport fails, which is the only safe answer.
package mpi

import (
	"fmt"
	"os"
	"runtime"
	"unsafe"
)

// Comm is the ranks of a job. With one rank it needs no library, and its calls do nothing.
type Comm struct {
	Rank, Size int

	lib   *library
	calls chan func()
	done  chan struct{}
}

// Type is the type of the elements that are reduced.
type Type int

// The types.
const (
	Float32 Type = iota
	Float64
	Int64
)

// Op is a way to combine elements.
type Op int

// The operations.
const (
	Sum Op = iota
	Max
)

// maxBytes keeps the count of one call within a C int.
const maxBytes = 1 << 30

// Open joins the job that a launcher started this process in, which a process can do once.
func Open() (*Comm, error) {
	expected, err := launchedRanks(os.Getenv)
	if err != nil {
		return nil, err
	}
	if expected == 1 {
		return &Comm{Size: 1}, nil
	}
	lib, err := load()
	if err != nil {
		return nil, err
	}
	c := &Comm{lib: lib, calls: make(chan func(), 256), done: make(chan struct{})}
	go c.serve()
	c.run(func() { c.Rank, c.Size, err = lib.start() })
	if err != nil {
		close(c.calls)
		return nil, err
	}
	if expected != unknownRanks && c.Size != expected {
		c.Close()
		return nil, fmt.Errorf("the launcher started %d ranks, but %s sees %d; start the job with the mpirun "+
			"that was installed with that library, or with srun --mpi=pmix", expected, lib.path, c.Size)
	}
	return c, nil
}

func (c *Comm) serve() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for call := range c.calls {
		if call == nil {
			c.done <- struct{}{}
		} else {
			call()
		}
	}
}

func (c *Comm) post(call func()) {
	if c.lib != nil {
		c.calls <- call
	}
}

func (c *Comm) run(call func()) {
	c.post(call)
	c.Wait()
}

// Wait returns when all calls have finished.
func (c *Comm) Wait() {
	if c.lib != nil {
		c.calls <- nil
		<-c.done
	}
}

// Close leaves the job. Every rank must call it.
func (c *Comm) Close() {
	if c.lib != nil {
		c.run(c.lib.finish)
		close(c.calls)
	}
}

// Abort ends every rank of the job with a non-zero status.
func (c *Comm) Abort() { c.run(func() { c.lib.abort() }) }

// Gather returns every rank's value, in order of rank. E must hold no pointers.
func Gather[E any](c *Comm, value E) []E {
	all := make([]E, c.Size)
	all[c.Rank] = value
	c.run(func() { c.lib.allGather(Bytes(all), int(unsafe.Sizeof(value))) })
	return all
}

// Bytes returns the memory of a slice without pointers.
func Bytes[E any](s []E) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(*new(E))))
}

// Broadcast overwrites data, of one length on all ranks, with the root's.
func (c *Comm) Broadcast(data []byte, root int) {
	c.run(func() { inPieces(data, func(piece []byte) { c.lib.broadcast(piece, root) }) })
}

// StartReduce has the elements of data combined over all ranks, in place. Until Wait, data is MPI's.
func (c *Comm) StartReduce(data []byte, t Type, op Op) {
	c.post(func() { inPieces(data, func(piece []byte) { c.lib.allReduce(piece, t, op) }) })
}

// Reduce is StartReduce and Wait.
func (c *Comm) Reduce(data []byte, t Type, op Op) {
	c.StartReduce(data, t, op)
	c.Wait()
}

func inPieces(data []byte, f func([]byte)) {
	for len(data) > 0 {
		n := min(len(data), maxBytes)
		f(data[:n])
		data = data[n:]
	}
}
