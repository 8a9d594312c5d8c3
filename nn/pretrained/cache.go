package pretrained

import (
	"slices"
	"sync"

	"github.com/adjoint-go/adjoint/internal/train"
	"github.com/adjoint-go/adjoint/nn"
)

// Cache remembers the last text that a language model read and wrote, so that a prompt which starts
// in the same way, such as the next turn of a chat, is read only from where it differs. The zero value is empty.
//
// Goroutines may share one. It is ignored if it comes from another model, or from weights that have changed since.
type Cache struct {
	mu   sync.Mutex
	last reading
}

// WithCache starts from what a cache holds, and leaves the new text in it.
func WithCache(c *Cache) GenerateOption { return func(g *generation) { g.cache = c } }

// reading is the keys and values of some tokens.
type reading struct {
	ids     []int
	layers  []nn.KeyValueCache // a pass that failed may have left more in some
	weights []weightVersion
}

type weightVersion struct {
	parameter *nn.Parameter
	changes   uint64
}

// resume returns a reading of some start of the prompt, short of its last token. The cache may be nil.
func (c *Cache) resume(m *LanguageModel, prompt []int) *reading {
	r := &reading{layers: make([]nn.KeyValueCache, m.Network.Limits().Blocks)}
	if c == nil {
		return r
	}
	for _, p := range nn.Parameters(m) {
		r.weights = append(r.weights, weightVersion{p, (*train.Variable)(p).Changes()})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Equal(c.last.weights, r.weights) {
		return r
	}
	common := 0
	for common < min(len(c.last.ids), len(prompt)-1) && c.last.ids[common] == prompt[common] {
		common++
	}
	r.ids = slices.Clone(prompt[:common])
	for i, layer := range c.last.layers {
		layer.Truncate(common)
		r.layers[i] = layer
	}
	return r
}

func (c *Cache) keep(r *reading) {
	if c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.last = *r
	}
}
