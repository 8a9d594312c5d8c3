package registry

import "github.com/adjoint-go/adjoint/internal/core/random"

// Streams returns the random stream of each backend, by its name.
func Streams() map[string]*random.Stream {
	mu.RLock()
	defer mu.RUnlock()
	streams := map[string]*random.Stream{}
	for name, b := range backends {
		streams[name] = &b.Random
	}
	return streams
}
