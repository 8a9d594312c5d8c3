package mpi

import (
	"errors"
	"strconv"
)

const (
	unknownRanks = 0

	installAdvice = "install Open MPI (Debian and Ubuntu: apt install openmpi-bin; Fedora: dnf install openmpi, " +
		"then module load mpi; macOS: brew install open-mpi), or set ADJOINT_MPI_LIBRARY to the path of its libmpi"
)

// launchedRanks tells from the environment how many ranks were started. Copies of a program that
// cannot find each other are an error: each would train alone, and write over the others' files.
func launchedRanks(getenv func(string) string) (int, error) {
	number := func(name string) int {
		n, _ := strconv.Atoi(getenv(name))
		return max(n, 0)
	}
	slurm := number("SLURM_STEP_NUM_TASKS")
	switch {
	case number("OMPI_COMM_WORLD_SIZE") > 0:
		return number("OMPI_COMM_WORLD_SIZE"), nil
	case getenv("PMIX_RANK") != "":
		return slurm, nil
	case number("PMI_SIZE") > 1 && number("PMI_SIZE") == slurm: // srun --mpi=pmi2
		return slurm, nil
	case number("PMI_SIZE") > 1:
		return 0, errors.New("the job was started by the launcher of another MPI, such as MPICH's or Intel's; " +
			"use Open MPI's (Debian and Ubuntu: apt install openmpi-bin, then mpirun.openmpi)")
	case slurm > 1:
		return 0, errors.New("srun started several tasks without a way for MPI to join them; add --mpi=pmix")
	}
	return 1, nil
}
