//go:build unix

package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
)

func TestASignalSavesTheRun(t *testing.T) {
	if testing.Short() {
		t.Skip("starts processes, which -short leaves out")
	}
	// A child inherits an ignored signal, as under nohup, but not one that is caught.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	defer signal.Reset(syscall.SIGHUP)
	for _, sent := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1} {
		folder := bars(t)
		child := exec.CommandContext(t.Context(), testenv.Self(t), "-data", folder, "-out", folder, "-epochs", "1000000")
		child.Env = append(os.Environ(), playMain+"=1")
		var complaints strings.Builder
		child.Stderr = &complaints
		out, err := child.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, child.Start())
		_, err = bufio.NewReader(out).ReadString('\n')
		require.NoError(t, err)

		require.NoError(t, child.Process.Signal(sent))
		_, _ = io.Copy(io.Discard, out)
		require.Error(t, child.Wait())
		assert.Contains(t, complaints.String(), "interrupted and saved", sent)
		saved, err := filepath.Glob(filepath.Join(folder, "*.safetensors"))
		require.NoError(t, err)
		assert.Len(t, saved, 1, sent)
	}
}
