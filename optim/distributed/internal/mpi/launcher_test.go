package mpi

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func ranksIn(environment string) (int, error) {
	return launchedRanks(func(name string) string {
		for setting := range strings.FieldsSeq(environment) {
			if value, ok := strings.CutPrefix(setting, name+"="); ok {
				return value
			}
		}
		return ""
	})
}

func TestLaunchersAreRecognised(t *testing.T) {
	for environment, want := range map[string]int{
		"":                       1,
		"SLURM_NTASKS=8":         1, // a batch script's own process
		"SLURM_STEP_NUM_TASKS=1": 1,
		"PMI_SIZE=1":             1,
		"PMIX_RANK=0":            unknownRanks,
		"OMPI_COMM_WORLD_SIZE=4 PMIX_RANK=3 SLURM_STEP_NUM_TASKS=2": 4,
		"PMIX_RANK=3 SLURM_STEP_NUM_TASKS=8":                        8,
		"PMI_SIZE=8 SLURM_STEP_NUM_TASKS=8":                         8,
	} {
		got, err := ranksIn(environment)
		assert.NoError(t, err, environment)
		assert.Equal(t, want, got, environment)
	}
	for environment, advice := range map[string]string{"PMI_SIZE=2": "mpirun.openmpi", "SLURM_STEP_NUM_TASKS=2": "--mpi=pmix"} {
		_, err := ranksIn(environment)
		assert.ErrorContains(t, err, advice)
	}
}
