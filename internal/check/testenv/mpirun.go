package testenv

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// The transports of Mpirun, as Open MPI names them.
const (
	SharedMemory = "self,vader"
	LoopbackTCP  = "self,tcp"
)

// Mpirun runs the test binary as the ranks of a job on this machine alone, with more variables in
// the environment. It returns the output and whether the job failed. A hang fails the test.
func Mpirun(tb testing.TB, ranks int, transport string, environment ...string) (output string, failed bool) {
	tb.Helper()
	const loopback = "127.0.0.1/8"
	mpirun := Program(tb, "mpirun")
	ctx, cancel := context.WithTimeout(tb.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, mpirun, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
		"--host", "localhost", "-np", strconv.Itoa(ranks), "--mca", "pml", "ob1", "--mca", "btl", transport,
		"--mca", "btl_tcp_if_include", loopback, "--mca", "oob_tcp_if_include", loopback,
		"--mca", "mpi_yield_when_idle", "1", "--mca", "odls_base_sigkill_timeout", "0", Self(tb))
	cmd.Env = append(append(os.Environ(), "ADJOINT_THREADS=", "GORACE=atexit_sleep_ms=0"), environment...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // mpirun then ends its ranks
	cmd.WaitDelay = 10 * time.Second
	out, err := cmd.CombinedOutput()
	if ctx.Err() != nil {
		tb.Fatalf("the job hangs:\n%s", out)
	}
	if _, failed = errors.AsType[*exec.ExitError](err); err != nil && !failed {
		tb.Fatal(err)
	}
	return string(out), failed
}
