package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/adjoint-go/adjoint/nn/pretrained"
)

func write(ctx context.Context, model *pretrained.LanguageModel, o options, in io.Reader, out, log io.Writer) error {
	_, err := model.EncodeChat([]pretrained.Message{{Role: "user", Content: "Hello"}})
	if o.plain || errors.Is(err, pretrained.ErrNoChatTemplate) {
		if o.system != "" {
			return errors.New("-system is only for a chat, which needs a model with a chat template and no -plain")
		}
		prompt := cmp.Or(o.prompt, "Once upon a time")
		_, _ = fmt.Fprint(out, prompt)
		_, err := stream(out, log, model.GenerateText(ctx, model.Tokenizer().Encode(prompt), o.generation...))
		return err
	}

	var messages []pretrained.Message
	if o.system != "" {
		messages = append(messages, pretrained.Message{Role: "system", Content: o.system})
	}
	generation := append(o.generation, pretrained.WithCache(new(pretrained.Cache))) // each turn reads only what is new
	answer := func(question string) error {
		messages = append(messages, pretrained.Message{Role: "user", Content: question})
		reply, err := stream(out, log, model.Chat(ctx, messages, generation...))
		messages = append(messages, pretrained.Message{Role: "assistant", Content: reply})
		return err
	}
	if o.prompt != "" {
		return answer(o.prompt)
	}
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, 1<<20)
	for {
		_, _ = fmt.Fprint(log, "> ")
		if !lines.Scan() {
			return lines.Err()
		}
		if question := strings.TrimSpace(lines.Text()); question != "" {
			if err := answer(question); err != nil {
				return err
			}
		}
	}
}

// stream prints a text as it comes, and returns it.
func stream(out, log io.Writer, pieces iter.Seq2[string, error]) (string, error) {
	var text strings.Builder
	for piece, err := range pieces {
		if errors.Is(err, pretrained.ErrTooLong) && text.Len() > 0 {
			_, _ = fmt.Fprint(log, " [the model can read no further]")
			break
		}
		if err == nil {
			_, err = fmt.Fprint(io.MultiWriter(out, &text), piece)
		}
		if err != nil {
			return "", err
		}
	}
	_, err := fmt.Fprintln(out)
	return text.String(), err
}
