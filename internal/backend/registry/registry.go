// Package registry holds the backends by name.
package registry

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/adjoint-go/adjoint/internal/backend/cpu"
	"github.com/adjoint-go/adjoint/internal/backend/kernel"
	"github.com/adjoint-go/adjoint/internal/backend/reference"
)

var (
	mu       sync.RWMutex
	backends = map[string]*kernel.Backend{"cpu": cpu.Backend, "reference": reference.Backend}
	lastSeed uint64
)

// Default returns the backend that an empty name stands for.
func Default() *kernel.Backend { return cpu.Backend }

// Register adds a backend, seeded with the latest seed.
func Register(b *kernel.Backend) {
	mu.Lock()
	defer mu.Unlock()
	if backends[b.Name()] != nil {
		panic("registry: there are two backends named " + b.Name())
	}
	b.Random.MoveTo(lastSeed, 0)
	backends[b.Name()] = b
}

// Get returns the backend of a name.
func Get(name string) (*kernel.Backend, error) {
	if name == "" {
		return Default(), nil
	}
	mu.RLock()
	b := backends[name]
	mu.RUnlock()
	if b == nil {
		return nil, fmt.Errorf("there is no backend %q; the known ones are %s", name, strings.Join(Names(), ", "))
	}
	return b, nil
}

// Names returns the names of all backends, sorted.
func Names() []string {
	mu.RLock()
	defer mu.RUnlock()
	return slices.Sorted(maps.Keys(backends))
}

// Seed restarts the random stream of every backend, and of those yet to register.
func Seed(seed uint64) {
	mu.Lock()
	defer mu.Unlock()
	lastSeed = seed
	for _, b := range backends {
		b.Random.MoveTo(seed, 0)
	}
}
