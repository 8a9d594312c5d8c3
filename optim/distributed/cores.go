package distributed

import (
	"math/bits"
	"os"
	"runtime"

	"github.com/adjoint-go/adjoint/internal/backend/cpu/parallel"
	"github.com/adjoint-go/adjoint/optim/distributed/internal/mpi"
)

// coreSet has a bit for each core that a process may run on.
type coreSet [16]uint64

func (s *coreSet) add(core int) { s[core/64] |= 1 << (core % 64) }

func firstCores(n int) (s coreSet) {
	for core := range min(n, 64*len(s)) {
		s.add(core)
	}
	return s
}

// seat is where a rank runs.
type seat struct {
	host  uint64
	cores coreSet
}

// shareCores limits the kernels to this rank's share of its host, and returns a function that undoes it.
func shareCores(comm *mpi.Comm) (undo func()) {
	if comm.Size == 1 {
		return func() {}
	}
	name, _ := os.Hostname() // ranks without one count as neighbours, which only costs threads
	seats := mpi.Gather(comm, seat{digest(name), allowedCores()})
	quota := 0
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) < runtime.NumCPU() {
		quota = runtime.GOMAXPROCS(0) // Go found a container's limit, which the ranks in it share
	}
	parallel.Allot(threadsFor(seats, comm.Rank, quota))
	return func() { parallel.Allot(0) }
}

// threadsFor divides a rank's cores by the ranks that may run on any of them. A launcher that has
// bound each rank to cores of its own has done the dividing already.
func threadsFor(seats []seat, rank, quota int) int {
	own, cores, neighbours, rivals := seats[rank], 0, 0, 0
	for _, word := range own.cores {
		cores += bits.OnesCount64(word)
	}
	for _, other := range seats {
		if other.host != own.host {
			continue
		}
		neighbours++
		for i, word := range other.cores {
			if word&own.cores[i] != 0 {
				rivals++
				break
			}
		}
	}
	threads := cores / max(rivals, 1)
	if quota > 0 {
		threads = min(threads, quota/neighbours)
	}
	return max(threads, 1)
}
