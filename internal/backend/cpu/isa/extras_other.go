//go:build !(amd64 || (linux && arm64)) || purego

package isa

func fastBFloat16Dots() bool { return false }
