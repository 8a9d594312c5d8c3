// Package chat writes a conversation as the prompt that a model was trained on, with the Jinja
// template in the model's folder.
package chat

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ardanlabs/jinja"
)

// Message is one turn of a conversation. Its role is "system", "user" or "assistant" for most models.
type Message struct{ Role, Content string }

// Options holds what a template is told besides the messages.
type Options struct {
	GenerationPrompt bool           // end with the start of the assistant's turn
	Variables        map[string]any // further values, as JSON has them, such as Qwen3's enable_thinking
}

// Template is a model's chat template. Many goroutines can use it at once.
type Template struct {
	compiled *jinja.Template
	tokens   map[string]string // bos_token and the like
}

// The limits that keep a faulty template from running for ever or exhausting the stack.
const (
	maxSize  = 1 << 17
	maxSteps = 1 << 20 // turns of loops and calls of macros
	maxDepth = 200     // of macros that call macros
	maxRange = 100_000 // as in Jinja's sandbox
)

func compile(source string, tokens map[string]string) (t *Template, err error) {
	if len(source) > maxSize {
		return nil, fmt.Errorf("the chat template has %d bytes, and the limit is %d", len(source), maxSize)
	}
	defer explain(&err)
	if source, err = prepare(source); err != nil {
		return nil, err
	}
	compiled, err := jinja.Compile(source)
	if err != nil {
		return nil, err
	}
	return &Template{compiled, tokens}, nil
}

// explain is deferred. A template comes from outside, so a panic of the library over it is an error too.
func explain(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("%v", r)
	}
	if *err != nil {
		*err = fmt.Errorf("chat template: %w", *err)
	}
}

// Render returns the text that transformers' apply_chat_template returns.
func (t *Template) Render(messages []Message, options Options) (text string, err error) {
	defer explain(&err)
	if len(messages) == 0 {
		return "", errors.New("there are no messages")
	}
	values := guards()
	values["tools"], values["documents"] = jinja.None(), jinja.None()
	for name, token := range t.tokens {
		values[name] = jinja.NewString(token)
	}
	for name, value := range options.Variables {
		if name == "tools" { // the library would write their JSON in another order than the model has learnt
			return "", errors.New("tools are not supported")
		}
		if values[name], err = throughJSON(value); err != nil {
			return "", fmt.Errorf("the variable %s: %w", name, err)
		}
	}
	turns := make([]jinja.Value, len(messages))
	for i, m := range messages {
		turns[i] = jinja.NewDict()
		turns[i].AsDict().Set("role", jinja.NewString(m.Role))
		turns[i].AsDict().Set("content", jinja.NewString(m.Content))
	}
	values["messages"], values["add_generation_prompt"] = jinja.NewList(turns), jinja.NewBool(options.GenerationPrompt)
	return t.compiled.RenderValues(values)
}

// throughJSON converts a value of any Go type. The library knows only those that JSON decodes to.
func throughJSON(value any) (jinja.Value, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return jinja.None(), err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var plain any
	err = decoder.Decode(&plain)
	return jinja.FromGoValue(plain), err
}

// guards returns the functions that enforce the limits on one run.
func guards() map[string]jinja.Value {
	steps, depth := 0, int64(0)
	step := func(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) {
		if depth += args[0].AsInt(); depth > maxDepth {
			return jinja.None(), fmt.Errorf("its macros call each other more than %d deep", maxDepth)
		}
		if steps++; steps > maxSteps {
			return jinja.None(), fmt.Errorf("it takes more than %d steps", maxSteps)
		}
		return jinja.NewString(""), nil
	}
	return map[string]jinja.Value{stepFunction: jinja.NewCallable(stepFunction, step), "range": jinja.NewCallable("range", boundedRange)}
}

func boundedRange(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) {
	if len(args) == 0 || len(args) > 3 || slices.ContainsFunc(args, func(v jinja.Value) bool { return !v.IsInt() }) {
		return jinja.None(), errors.New("range takes one to three integers")
	}
	start, stop, step := int64(0), args[0].AsInt(), int64(1)
	if len(args) > 1 {
		start, stop = stop, args[1].AsInt()
	}
	if len(args) > 2 {
		step = args[2].AsInt()
	}
	var items []jinja.Value
	for i := start; step >= 0 && i < stop || step < 0 && i > stop; i += step {
		if len(items) == maxRange {
			return jinja.None(), fmt.Errorf("a range has more than %d numbers", maxRange)
		}
		items = append(items, jinja.NewInt(i))
	}
	return jinja.NewList(items), nil
}
