package main

import (
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
)

//go:embed python/*.py
var scripts embed.FS

// A pythonPeer is a library that runs in an interpreter of its own.
type pythonPeer struct {
	name     string
	script   string   // in python/
	variable string   // names an interpreter that has the library and safetensors
	folder   string   // in the user's cache, where the packages go if the variable is not set
	packages []string // of conda-forge
	threads  []string // the variables that set the number of threads
	settings []string // of the environment
	avx2     []string // further settings, which hold the library to AVX2
}

var pyTorch = pythonPeer{
	name: "PyTorch", script: "pytorch_peer.py", variable: "ADJOINT_PYTHON", folder: "bench-pytorch-2.14.1",
	packages: []string{"pytorch=2.14.1=cpu_mkl*", "numpy", "safetensors"},
	threads:  []string{"OMP_NUM_THREADS", "MKL_NUM_THREADS"},
	// Otherwise torch.compile starts a pool of processes, which are not paused or ended with the peer.
	settings: []string{"TORCHINDUCTOR_COMPILE_THREADS=1"},
	avx2:     []string{"ATEN_CPU_CAPABILITY=avx2", "MKL_ENABLE_INSTRUCTIONS=AVX2", "ONEDNN_MAX_CPU_ISA=AVX2"},
}

var jax = pythonPeer{
	name: "JAX", script: "jax_peer.py", variable: "ADJOINT_JAX_PYTHON", folder: "bench-jax-0.10.2",
	packages: []string{"python=3.12", "jax=0.10.2", "jaxlib=0.10.2=cpu*", "safetensors"},
	// JAX has no option for threads. DefaultThreadPoolSize, in XLA's xla/pjrt/utils.cc, reads this.
	threads:  []string{"PJRT_NPROC"},
	settings: []string{"JAX_PLATFORMS=cpu"},
	avx2:     []string{"XLA_FLAGS=--xla_cpu_max_isa=AVX2"},
}

// python returns the command that runs a peer's script with Adjoint's threads and instructions.
func (s *suite) python(peer pythonPeer, args ...string) (*exec.Cmd, error) {
	interpreter, err := s.interpreter(peer)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(s.dir, peer.name)
	if err != nil {
		return nil, err
	}
	if err := os.CopyFS(dir, scripts); err != nil {
		return nil, err
	}
	script := filepath.Join(dir, "python", peer.script)
	command := exec.CommandContext(s.ctx, interpreter, append([]string{script}, args...)...)
	command.Env = append(os.Environ(), peer.settings...)
	for _, variable := range peer.threads {
		command.Env = append(command.Env, variable+"="+strconv.Itoa(s.threads))
	}
	if os.Getenv("ADJOINT_SIMD") == "avx2" {
		command.Env = append(command.Env, peer.avx2...)
	}
	return command, nil
}

// interpreter returns a Python that has the peer, and installs one if it must.
func (s *suite) interpreter(peer pythonPeer) (string, error) {
	if python := os.Getenv(peer.variable); python != "" {
		return python, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "adjoint", peer.folder)
	python := filepath.Join(prefix, "bin", "python")
	if runtime.GOOS == "windows" {
		python = filepath.Join(prefix, "python.exe")
	}
	finished := filepath.Join(prefix, "installed")
	if _, err := os.Stat(finished); err == nil {
		return python, nil
	}
	fmt.Fprintln(os.Stderr, "bench: installing", peer.name, "in", prefix)
	create := []string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
	install := exec.CommandContext(s.ctx, "micromamba", append(create, peer.packages...)...)
	install.Stdout, install.Stderr = os.Stderr, os.Stderr
	if err := install.Run(); err != nil {
		return "", fmt.Errorf("installing %s: %w (install micromamba, or set %s to a Python with %[1]s and safetensors)",
			peer.name, err, peer.variable)
	}
	return python, os.WriteFile(finished, nil, 0o644)
}
