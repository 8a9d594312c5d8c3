package tokenizer_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/adjoint-go/adjoint/internal/check/testenv"
	"github.com/adjoint-go/adjoint/nn/tokenizer"
)

// peerScript prints the best times of three, in seconds, for what measure times.
const peerScript = `
import sys, time, tokenizers
paragraphs, best = sys.stdin.buffer.read().decode().split("\n\n"), [1e9] * 3
for _ in range(3):
    a = time.perf_counter()
    t = tokenizers.Tokenizer.from_file(sys.argv[1])
    b = time.perf_counter()
    ids = [e.ids for e in t.encode_batch_fast(paragraphs)]
    c = time.perf_counter()
    t.decode_batch(ids)
    best = list(map(min, best, [b - a, c - b, time.perf_counter() - c]))
    del t
print(best)
`

// measure times loading, and then encoding and decoding with the cache of words still empty.
func measure(b *testing.B, path, text string) [3]time.Duration {
	start := time.Now()
	tok, err := tokenizer.Load(path)
	require.NoError(b, err)
	loaded := time.Now()
	var encoded [][]int
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		encoded = append(encoded, tok.Encode(paragraph))
	}
	done := time.Now()
	for _, ids := range encoded {
		tok.Decode(ids)
	}
	return [3]time.Duration{loaded.Sub(start), done.Sub(loaded), time.Since(done)}
}

// BenchmarkAgainstTokenizers reports the tokenizers library's time over ours, for the project's
// manual on one thread.
func BenchmarkAgainstTokenizers(b *testing.B) {
	pages, err := filepath.Glob(filepath.Join(testenv.Root(b), "docs", "*.md"))
	require.NoError(b, err)
	var text string
	for _, page := range pages {
		data, err := os.ReadFile(page)
		require.NoError(b, err)
		text += string(data)
	}
	for _, name := range []string{"llama2", "llama3", "qwen3", "bert"} {
		b.Run(name, func(b *testing.B) {
			python, path := testenv.Python(b, "tokenizers"), filepath.Join(b.TempDir(), "tokenizer.json")
			if name == "bert" {
				const build = "import sys, tokenizers; tokenizers.BertWordPieceTokenizer(sys.argv[1]).save(sys.argv[2])"
				require.NoError(b, exec.Command(python, "-c", build, testenv.Published(b, "bert/vocab.txt"), path).Run())
			} else {
				path = testenv.Published(b, name+"/models/tokenizer.json")
			}
			best := [3]time.Duration{time.Hour, time.Hour, time.Hour}
			for b.Loop() {
				for i, took := range measure(b, path, text) {
					best[i] = min(best[i], took)
				}
			}
			peer := exec.Command(python, "-c", peerScript, path)
			peer.Stdin, peer.Env = strings.NewReader(text), append(os.Environ(), "TOKENIZERS_PARALLELISM=false")
			output, err := peer.Output()
			require.NoError(b, err)
			var seconds [3]float64
			require.NoError(b, json.Unmarshal(output, &seconds))
			for i, unit := range []string{"×load", "×encode", "×decode"} {
				b.ReportMetric(seconds[i]/best[i].Seconds(), unit)
			}
			b.ReportMetric(float64(len(text))/1e6/best[1].Seconds(), "MB/s")
		})
	}
}

// BenchmarkOneWord shows that the time for a byte does not grow with the word.
func BenchmarkOneWord(b *testing.B) {
	tok, err := tokenizer.Load(testenv.Published(b, "llama3/models"))
	require.NoError(b, err)
	for _, letters := range []string{"a", "etaoinshrdlu"} {
		for _, size := range []int{1 << 16, 1 << 20, 1 << 22} {
			random, word := rand.New(rand.NewPCG(1, 2)), make([]byte, size)
			for i := range word {
				word[i] = letters[random.IntN(len(letters))]
			}
			b.Run(fmt.Sprint(letters, "/", size), func(b *testing.B) {
				b.SetBytes(int64(size))
				for b.Loop() {
					tok.Encode(string(word))
				}
			})
		}
	}
}
