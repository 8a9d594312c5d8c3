package distributed_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/checkpoint"
	"github.com/adjoint-go/adjoint/optim/distributed"
	"github.com/adjoint-go/adjoint/tensor"
)

var jobs = map[string]func(rank) error{
	"everything": everything,
	"first half": func(r rank) error {
		run := newTraining(r, r.World, 1)
		run.until(9)
		return r.Save(filepath.Join(r.dir, "run"), run.model, run.rest()...)
	},
	"second half": func(r rank) error {
		run := newTraining(r, r.World, 2)
		require.NoError(r, r.Load(filepath.Join(r.dir, "run"), run.model, run.rest()...))
		requireMatchesOneProcess(r, run.until(20))
		return nil
	},
	"leaving": leaving,
	"killed":  func(r rank) error { return saveUntil(r, func() { killSelf(r) }) },
	"crashed": func(r rank) error {
		return saveUntil(r, func() {
			var nowhere *int
			fmt.Println(*nowhere)
		})
	},
	"recovered": func(r rank) error {
		defer func() { _ = recover() }()
		return saveUntil(r, func() { panic("a bug") })
	},
}

func everything(r rank) error {
	for _, check := range []func(rank){
		checkCollectives, checkCores, checkTraining, checkPartialGradients, checkStatistics, checkRandomAndResuming,
		checkOwnRuleInFloat16, checkFailedSteps, checkRefusals, checkFailedFiles,
	} {
		check(r)
	}
	return nil
}

func TestRanksMatchOneProcess(t *testing.T) {
	for transport := range transports {
		for ranks := 2; ranks <= 4; ranks++ {
			t.Run(fmt.Sprint(ranks, " over ", transport), func(t *testing.T) {
				out, failed := launch(t, "everything", ranks, transport, t.TempDir())
				require.False(t, failed, out)
				digests := regexp.MustCompile(`weights [0-9a-f]{64}`).FindAllString(out, -1)
				assert.Len(t, digests, ranks, out)
				assert.Len(t, slices.Compact(digests), 1, "the ranks are bit-identical")
			})
		}
	}
}

func TestResumesOnAnotherNumberOfRanks(t *testing.T) {
	dir := t.TempDir()
	out, failed := launch(t, "first half", 3, "shared memory", dir)
	require.False(t, failed, out)
	out, failed = launch(t, "second half", 2, "tcp", dir)
	require.False(t, failed, out)
	require.NoError(t, distributed.Run(func(w *distributed.World) error { return jobs["second half"](rank{w, dir}) }))
}

func TestOneRankNeedsNoLibrary(t *testing.T) {
	t.Setenv("ADJOINT_MPI_LIBRARY", filepath.Join(t.TempDir(), "absent"))
	var escaped *distributed.World
	require.NoError(t, distributed.Run(func(w *distributed.World) error {
		escaped = w
		assert.Equal(t, []int{0, 1}, []int{w.Rank(), w.Size()})
		r := rank{w, t.TempDir()}
		checkCollectives(r)
		requireMatchesOneProcess(r, newTraining(r, w, 1).until(20))
		return nil
	}))
	assert.ErrorContains(t, escaped.Barrier(), "Run has returned")
	assert.ErrorContains(t, distributed.Run(func(*distributed.World) error { return tensor.Try(func() { tensor.Zeros(-1) }) }), "Zeros")
}

func TestMissingOrOtherLibrarySaysWhatToInstall(t *testing.T) {
	if runtime.GOOS != "linux" || testing.Short() {
		t.Skip("loads Linux's C library")
	}
	t.Setenv("OMPI_COMM_WORLD_SIZE", "2")
	for library, cause := range map[string]string{filepath.Join(t.TempDir(), "absent.so"): "cannot load", "libc.so.6": "not Open MPI"} {
		t.Setenv("ADJOINT_MPI_LIBRARY", library)
		err := distributed.Run(func(*distributed.World) error { return nil })
		assert.ErrorContains(t, err, cause)
		assert.ErrorContains(t, err, "apt install openmpi-bin")
	}
}

// leaving has rank 1 finish early and rank 2 fail later, while rank 0 keeps calling.
func leaving(r rank) error {
	if r.Rank() == 1 {
		return nil
	}
	require.ErrorContains(r, r.Barrier(), "rank 0 calls Barrier while rank 1 has returned from Run")
	if r.Rank() == 2 {
		tensor.Zeros(2).Add(tensor.Zeros(3))
	}
	_, err := r.AllReduce(tensor.Ones(), distributed.Sum)
	require.ErrorContains(r, err, "rank 2: Add")
	return nil
}

func TestErrorOnOneRankIsRunsErrorOnAll(t *testing.T) {
	out, failed := launch(t, "leaving", 3, "shared memory", t.TempDir())
	require.False(t, failed, out)
	assert.Equal(t, 2, strings.Count(out, "Run returned rank 2: Add"), out)
	assert.Equal(t, 1, strings.Count(out, "Run returned Add"), out)
}

// saveUntil saves after each step, until something befalls the last rank within the fourth.
func saveUntil(r rank, mishap func()) error {
	run := newTraining(r, r.World, 1)
	for {
		if run.schedule.Steps() == 3 && r.Rank() == r.Size()-1 {
			run.inLoss = mishap
		}
		run.until(run.schedule.Steps() + 1)
		require.NoError(r, r.Save(filepath.Join(r.dir, "run"), run.model, run.rest()...))
	}
}

func killSelf(r rank) {
	self, err := os.FindProcess(os.Getpid())
	require.NoError(r, err)
	require.NoError(r, self.Kill())
	select {}
}

func TestLostRankEndsTheJobAndLeavesTheCheckpoint(t *testing.T) {
	for _, c := range []struct{ job, transport, says string }{
		{"killed", "shared memory", "signal 9"},
		{"killed", "tcp", ""},
		{"crashed", "shared memory", "nil pointer dereference"},
		{"recovered", "shared memory", "rank 1 left Run in the middle of a collective call"},
	} {
		t.Run(c.job+" over "+c.transport, func(t *testing.T) {
			dir := t.TempDir()
			out, failed := launch(t, c.job, 2, c.transport, dir)
			require.True(t, failed, out)
			assert.Contains(t, out, c.says)
			saved := newTraining(t, nil, 2)
			require.NoError(t, checkpoint.Load(filepath.Join(dir, "run"), saved.model, saved.rest()...))
			assert.Equal(t, 3, saved.schedule.Steps())
			assert.InDeltaSlice(t, flat(nn.State(newTraining(t, nil, 1).until(3).model)), flat(nn.State(saved.model)), 1e-10)
		})
	}
}
