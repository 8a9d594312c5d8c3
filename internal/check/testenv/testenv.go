// Package testenv finds what tests need from outside the module. A test skips, with the reason,
// when something is absent, except under CI=true, where it fails.
package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Root returns the directory of the main module.
func Root(tb testing.TB) string {
	tb.Helper()
	dir, err := os.Getwd()
	if err != nil {
		tb.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "check", "testenv")); err == nil {
			return dir
		}
	}
	Missing(tb, "the source tree")
	return ""
}

// Shared returns the path of a file under ../shared, the reference data beside the repository.
func Shared(tb testing.TB, name string) string {
	tb.Helper()
	path := filepath.Join(Root(tb), "..", "shared", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		Missing(tb, "../shared/"+name)
	}
	return path
}

// Published returns the path of a published tokenizer or model file, which .ci/install unpacks
// under $ADJOINT_PUBLISHED. Under -short it skips: such files are large.
func Published(tb testing.TB, name string) string {
	tb.Helper()
	if testing.Short() {
		tb.Skipf("reads %s, which -short leaves out", name)
	}
	folder := os.Getenv("ADJOINT_PUBLISHED")
	path := filepath.Join(folder, filepath.FromSlash(name))
	if _, err := os.Stat(path); folder == "" || err != nil {
		Missing(tb, "the published file "+name+" (.ci/install fetches it and sets ADJOINT_PUBLISHED)")
	}
	return path
}

// Python returns an interpreter that has the given modules: $ADJOINT_PYTHON, or else
// $ADJOINT_MODELS_PYTHON, which holds the peers that need an older PyTorch. Each is python3 if unset.
func Python(tb testing.TB, modules ...string) string {
	tb.Helper()
	const probe = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))"
	for _, variable := range []string{"ADJOINT_PYTHON", "ADJOINT_MODELS_PYTHON"} {
		python := Program(tb, cmp.Or(os.Getenv(variable), "python3"))
		err := exec.Command(python, append([]string{"-c", probe}, modules...)...).Run()
		if err == nil {
			return python
		}
	}
	Missing(tb, "a Python with "+strings.Join(modules, ", ")+" (ADJOINT_PYTHON or ADJOINT_MODELS_PYTHON names the interpreter)")
	return ""
}

// Program returns the path of an installed program. Under -short it skips: such tests are slow.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	if testing.Short() {
		tb.Skipf("runs %s, which -short leaves out", name)
	}
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(tb, "the program "+name)
	}
	return path
}

// Self returns the path of the test binary, for a test that starts it as another process.
func Self(tb testing.TB) string {
	tb.Helper()
	if err := canStartSelf(); err != nil {
		Missing(tb, "to start its own binary, which fails under an emulator: "+err.Error())
	}
	return os.Args[0]
}

var canStartSelf = sync.OnceValue(func() error { return exec.Command(os.Args[0], "-test.run=^$").Run() })

// Missing ends a test that cannot run without the thing described.
func Missing(tb testing.TB, what string) {
	tb.Helper()
	if os.Getenv("CI") == "true" {
		tb.Fatalf("needs %s", what)
	}
	tb.Skipf("needs %s", what)
}
