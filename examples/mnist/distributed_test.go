package main

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
)

// rankFolder, when set, makes the test binary a rank that trains on the data there.
const rankFolder = "ADJOINT_TEST_DIR"

// playMain, when set, makes the test binary the example itself.
const playMain = "ADJOINT_TEST_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(playMain) != "" {
		main()
		return
	}
	folder := os.Getenv(rankFolder)
	if folder == "" {
		os.Exit(m.Run())
	}
	// The last batch of an epoch is one image, so one rank has none.
	o := options{distributed: true, data: folder, save: filepath.Join(folder, "run"), epochs: 12, batch: 47}
	if err := run(context.Background(), o, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func TestTwoRanksReportOnceAndOneResumes(t *testing.T) {
	folder := bars(t)
	printed, failed := testenv.Mpirun(t, 2, testenv.SharedMemory, rankFolder+"="+folder)
	require.False(t, failed, printed)
	assert.Equal(t, 12, strings.Count(printed, "epoch "), printed)
	assert.Equal(t, 1, strings.Count(printed, "test accuracy: 100.00%"), printed)
	assert.Contains(t, output(t, options{data: folder, resume: filepath.Join(folder, "run"), epochs: 13}), "epoch 13/13")
}
