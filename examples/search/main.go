// Search finds the passages of a folder's text files that are nearest in meaning to a question.
//
//	go run ./examples/search docs "how do I save a model?"
//	go run ./examples/search -model FOLDER docs            a question on each line of the input
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/adjoint-go/adjoint/nn/pretrained"
	"github.com/adjoint-go/adjoint/tensor"
)

func main() {
	err := run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "search:", err)
		os.Exit(1)
	}
}

// run writes what it finds to out, and all else to log.
func run(ctx context.Context, arguments []string, in io.Reader, out, log io.Writer) error {
	flags := flag.NewFlagSet("search [flags] FOLDER [QUESTION]", flag.ContinueOnError)
	flags.SetOutput(log)
	source := flags.String("model", "sentence-transformers/all-MiniLM-L6-v2", "a folder, or a name on the Hugging Face hub")
	top := flags.Int("top", 3, "passages to show")
	if err := flags.Parse(arguments); err != nil {
		return err
	}
	switch {
	case flags.NArg() == 0:
		return errors.New("name the folder to search, and then perhaps a question")
	case slices.ContainsFunc(flags.Args()[1:], func(word string) bool { return strings.HasPrefix(word, "-") }):
		return errors.New("put the flags before the folder")
	case *top < 1:
		return errors.New("-top must be at least 1")
	}
	files, err := readFiles(flags.Arg(0), log)
	if err != nil {
		return err
	}
	model, err := pretrained.LoadTextEncoder(ctx, *source, pretrained.Progress(log))
	if err != nil {
		return err
	}
	if model.Tokenizer() == nil {
		return fmt.Errorf("%s has no tokenizer.json", *source)
	}
	x := index{model: model}
	for _, f := range files {
		x.passages = append(x.passages, f.passages(model)...)
	}
	_, _ = fmt.Fprintf(log, "embedding %d passages of %d files\n", len(x.passages), len(files))
	if err := x.embed(ctx); err != nil {
		return err
	}

	if flags.NArg() > 1 {
		return x.answer(ctx, strings.Join(flags.Args()[1:], " "), *top, out)
	}
	for lines := bufio.NewScanner(in); ; {
		_, _ = fmt.Fprint(log, "> ")
		if !lines.Scan() {
			return lines.Err()
		}
		if question := strings.TrimSpace(lines.Text()); question != "" {
			if err := x.answer(ctx, question, *top, out); err != nil {
				return err
			}
		}
	}
}

type index struct {
	model    *pretrained.TextEncoder
	passages []passage
	vectors  *tensor.Tensor // [passages, width]
}

func (x *index) embed(ctx context.Context) (err error) {
	texts := make([]string, len(x.passages))
	for i, p := range x.passages {
		texts[i] = p.text
	}
	x.vectors, err = x.model.Embed(ctx, texts)
	return err
}

func (x *index) answer(ctx context.Context, question string, top int, out io.Writer) error {
	vector, err := x.model.Embed(ctx, []string{question})
	if err != nil {
		return err
	}
	scores, best := x.vectors.CosineSimilarity(vector, 1).TopK(min(top, len(x.passages)), 0)
	for rank, i := range tensor.Values[int](best) {
		p := x.passages[i]
		if _, err := fmt.Fprintf(out, "%.3f %s:%d\n      %s\n", scores.Select(0, rank).Item(), p.path, p.line, p.text); err != nil {
			return err
		}
	}
	return nil
}
