package main

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
)

const pyTorchName = "PyTorch"

//go:embed pytorch.py
var pyTorchScript string

// pyTorch returns the command that runs pytorch.py with Adjoint's threads and instructions.
func (s *suite) pyTorch(args ...string) (*exec.Cmd, error) {
	python, err := s.python()
	if err != nil {
		return nil, err
	}
	command := exec.CommandContext(s.ctx, python, append([]string{"-c", pyTorchScript}, args...)...)
	threads := strconv.Itoa(s.threads)
	command.Env = append(os.Environ(), "OMP_NUM_THREADS="+threads, "MKL_NUM_THREADS="+threads)
	if os.Getenv("ADJOINT_SIMD") == "avx2" {
		command.Env = append(command.Env, "ATEN_CPU_CAPABILITY=avx2", "MKL_ENABLE_INSTRUCTIONS=AVX2", "ONEDNN_MAX_CPU_ISA=AVX2")
	}
	return command, nil
}

// python returns an interpreter that has PyTorch, and installs one if it must.
func (s *suite) python() (string, error) {
	if python := os.Getenv("ADJOINT_PYTHON"); python != "" {
		return python, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "adjoint", "bench-pytorch-2.14.1")
	python := filepath.Join(prefix, "bin", "python")
	if runtime.GOOS == "windows" {
		python = filepath.Join(prefix, "python.exe")
	}
	finished := filepath.Join(prefix, "installed")
	if _, err := os.Stat(finished); err == nil {
		return python, nil
	}
	fmt.Fprintln(os.Stderr, "bench: installing PyTorch in", prefix)
	install := exec.CommandContext(s.ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", "pytorch=2.14.1=cpu_mkl*", "numpy", "safetensors")
	install.Stdout, install.Stderr = os.Stderr, os.Stderr
	if err := install.Run(); err != nil {
		return "", fmt.Errorf("installing PyTorch: %w (install micromamba, or set ADJOINT_PYTHON to a Python with torch and safetensors)", err)
	}
	return python, os.WriteFile(finished, nil, 0o644)
}
