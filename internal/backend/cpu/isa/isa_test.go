package isa

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSettingIsACeiling(t *testing.T) {
	machine := []Level{Portable, AVX2}
	for setting, want := range map[string]Level{"": AVX2, "avx512": AVX2, "avx2": AVX2, "neon": Portable, "off": Portable} {
		got, err := choose(setting, machine)
		require.NoError(t, err)
		assert.Equal(t, want, got, setting)
	}
}

func TestUnknownSettingIsReported(t *testing.T) {
	got, err := choose("sse", []Level{Portable, AVX2})
	require.ErrorContains(t, err, `"sse"`)
	assert.Equal(t, AVX2, got)
}
