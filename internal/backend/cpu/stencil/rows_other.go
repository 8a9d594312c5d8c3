//go:build !amd64 || purego

package stencil

func (r *rows[T]) compute() { r.computePortable() }
