package testenv

import (
	"os"
	"path/filepath"
)

// NoHub is the endpoint that tests have until hubtest.Serve gives them one. It is no address.
const NoHub = "no-hub-in-tests"

// Importing this package keeps a test, and the programs that it starts, from the real Hugging Face hub
// and from the user's token and cache.
func init() {
	const done = "ADJOINT_TEST_HUB" // a test binary that a test starts keeps what it was given
	if os.Getenv(done) != "" {
		return
	}
	for _, name := range []string{
		"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HUB_DISABLE_IMPLICIT_TOKEN",
		"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE",
	} {
		_ = os.Unsetenv(name)
	}
	for name, value := range map[string]string{done: "1", "HF_ENDPOINT": NoHub, "HF_HOME": filepath.Join(os.TempDir(), "adjoint-"+NoHub)} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
}
