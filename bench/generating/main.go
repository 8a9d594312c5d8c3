// Command generating continues a prompt with a language model, and prints the process's status (Linux),
// from which the benchmark reads its peak memory.
package main

import (
	"context"
	"flag"
	"log"
	"os"

	"github.com/adjoint-go/adjoint/nn/pretrained"
)

func main() {
	folder := flag.String("model", "", "the model's `folder`")
	prompt := flag.Int("prompt", 1, "tokens in the prompt")
	tokens := flag.Int("tokens", 1, "tokens to generate")
	flag.Parse()
	ctx := context.Background()
	model, err := pretrained.LoadLanguageModel(ctx, *folder)
	if err != nil {
		log.Fatal(err)
	}
	for _, err := range model.Generate(ctx, make([]int, *prompt), pretrained.MaxTokens(*tokens), pretrained.EndTokens()) {
		if err != nil {
			log.Fatal(err)
		}
	}
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		log.Fatal(err)
	}
	_, _ = os.Stdout.Write(status)
}
