//go:build !(amd64 || arm64) || purego

package stencil

func (*rows[T]) weighInBlocks() bool { return false }
