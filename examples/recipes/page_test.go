package recipes_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestThePageIsTheExamples(t *testing.T) {
	page, err := os.ReadFile("../../docs/recipes.md")
	require.NoError(t, err)
	source, err := os.ReadFile("example_test.go")
	require.NoError(t, err)

	var shown []string
	for _, block := range regexp.MustCompile("(?s)```go(.*?)```").FindAllSubmatch(page, -1) {
		shown = append(shown, strings.Fields(string(block[1]))...)
	}
	_, code, _ := strings.Cut(string(source), "\n)") // after the imports
	code = regexp.MustCompile(`(?ms)^func Example\w*\(\) \{(.*?)^\}`).ReplaceAllString(code, "$1")
	assert.Equal(t, strings.Fields(code), shown)
}
