package distributed_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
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

var transports = map[string]string{"shared memory": testenv.SharedMemory, "tcp": testenv.LoopbackTCP}

func launch(t *testing.T, job string, ranks int, transport, dir string) (output string, failed bool) {
	t.Helper()
	return testenv.Mpirun(t, ranks, transports[transport], jobVariable+"="+job, dirVariable+"="+dir)
}
