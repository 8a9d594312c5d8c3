package distributed_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/testenv"
	"github.com/adjoint-go/adjoint/optim/distributed"
)

// The test binary is also the program that mpirun starts: these variables make it run one job.
const (
	jobVariable = "ADJOINT_TEST_JOB"
	dirVariable = "ADJOINT_TEST_DIR"
)

// rank is a process of a job. It takes testify's assertions, and fails the job at the first.
type rank struct {
	*distributed.World
	dir string
}

func (r rank) Errorf(format string, args ...any) {
	panic(fmt.Sprintf("rank %d: %s", r.Rank(), fmt.Sprintf(format, args...)))
}

func (rank) FailNow() {}

func TestMain(m *testing.M) {
	name := os.Getenv(jobVariable)
	if name == "" {
		os.Exit(m.Run())
	}
	err := distributed.Run(func(w *distributed.World) error { return jobs[name](rank{w, os.Getenv(dirVariable)}) })
	fmt.Printf("Run returned %v\n", err)
	if err != nil && name != "leaving" {
		os.Exit(1)
	}
}

var transports = map[string]string{"shared memory": "self,vader", "tcp": "self,tcp"}

// launch runs a job on this machine alone, and returns its output and whether it failed. A hang fails the test.
func launch(t *testing.T, job string, ranks int, transport, dir string, environment ...string) (output string, failed bool) {
	t.Helper()
	const loopback = "127.0.0.1/8"
	mpirun := testenv.Program(t, "mpirun")
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, mpirun, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
		"--host", "localhost", "-np", strconv.Itoa(ranks),
		"--mca", "pml", "ob1", "--mca", "btl", transports[transport],
		"--mca", "btl_tcp_if_include", loopback, "--mca", "oob_tcp_if_include", loopback,
		"--mca", "mpi_yield_when_idle", "1", "--mca", "odls_base_sigkill_timeout", "0", os.Args[0])
	cmd.Env = append(append(os.Environ(), jobVariable+"="+job, dirVariable+"="+dir, "ADJOINT_THREADS=", "GORACE=atexit_sleep_ms=0"), environment...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // mpirun then ends its ranks
	cmd.WaitDelay = 10 * time.Second
	out, err := cmd.CombinedOutput()
	require.NoError(t, ctx.Err(), "the job hangs:\n%s", out)
	if _, failed = errors.AsType[*exec.ExitError](err); !failed {
		require.NoError(t, err)
	}
	return string(out), failed
}
