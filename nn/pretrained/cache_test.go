package pretrained

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACacheResumesWhereThePromptDiffers(t *testing.T) {
	m, err := LoadLanguageModel(t.Context(), "testdata/language/llama")
	require.NoError(t, err)
	var cache Cache
	for _, err := range m.Generate(t.Context(), []int{1, 3, 4, 5}, WithCache(&cache)) {
		require.NoError(t, err)
		break
	}
	assert.Equal(t, []int{1, 3, 4, 5}, cache.resume(m, []int{1, 3, 4, 5, 6}).ids)
	assert.Equal(t, 2, cache.resume(m, []int{1, 3, 9, 5, 6}).layers[1].Len())
}
