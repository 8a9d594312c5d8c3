package nn

import "github.com/adjoint-go/adjoint/internal/train"

// Buffers lists a model's buffers as Parameters does its parameters.
func Buffers(model any) []*Buffer {
	var buffers []*Buffer
	seen := map[*train.Variable]bool{}
	for _, m := range members(model) {
		if !m.trained && !seen[m.variable] {
			seen[m.variable] = true
			buffers = append(buffers, (*Buffer)(m.variable))
		}
	}
	return buffers
}
