package pretrained

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/adjoint-go/adjoint/nn"
	"github.com/adjoint-go/adjoint/nn/pretrained/internal/arch"
	"github.com/adjoint-go/adjoint/nn/pretrained/internal/chat"
	"github.com/adjoint-go/adjoint/nn/pretrained/internal/folder"
	"github.com/adjoint-go/adjoint/nn/tokenizer"
	"github.com/adjoint-go/adjoint/tensor"
)

// LanguageModel predicts the next token of a text: Llama (and so SmolLM and TinyLlama), Qwen2, Qwen3 or GPT-2.
type LanguageModel struct {
	loaded[arch.Decoder]

	tokenizer   *tokenizer.Tokenizer `nn:"-"`
	template    *chat.Template       `nn:"-"`
	templateErr error                `nn:"-"` // only chats need a template
	defaults    generation           `nn:"-"`
}

// LoadLanguageModel loads a language model, with its tokenizer and its settings for generation.
func LoadLanguageModel(ctx context.Context, source string, opts ...Option) (*LanguageModel, error) {
	m := new(LanguageModel)
	if err := m.load(ctx, kind[arch.Decoder]{op: "LoadLanguageModel", families: arch.Decoders, prepare: m.prepare}, source, opts); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *LanguageModel) prepare(f *folder.Folder, config *folder.Settings) (err error) {
	if m.tokenizer, err = loadTokenizer(f); err != nil {
		return err
	}
	if err := f.Keep("chat_template.jinja", "chat_template.json"); err != nil {
		return err
	}
	m.template, m.templateErr = chat.Load(f.Path)
	m.defaults, err = readGeneration(f, config)
	return err
}

// Forward maps ids [batch, steps] to the logits [batch, steps, vocabulary] of the token after each.
// A position sees only earlier ones, so shorter texts can be padded at their ends with any token.
func (m *LanguageModel) Forward(p *nn.Pass, ids *tensor.Tensor) *tensor.Tensor {
	return p.Report(m, m.Network.Logits(p, ids, &arch.Reading{}))
}

// Tokenizer returns the model's tokenizer, or nil if its folder has no tokenizer.json.
func (m *LanguageModel) Tokenizer() *tokenizer.Tokenizer { return m.tokenizer }

// MaxLength returns the most tokens that the model was made to read. Generation ends when a text has so many.
func (m *LanguageModel) MaxLength() int { return m.Network.Limits().Positions }

// Save writes a folder that transformers loads, with the tokenizer's files. Adapters are merged into
// the weights that it writes, and quantised weights become floats. The model is unchanged.
func (m *LanguageModel) Save(dir string) error { return m.save(dir) }

// Message is one turn of a chat.
type Message struct {
	Role    string // "system", "user" or "assistant"
	Content string
}

// ErrNoChatTemplate means that a model was not made for chats, and only continues a text.
var ErrNoChatTemplate = chat.ErrNoTemplate

// EncodeChat returns the tokens of a conversation in the model's chat template. Unless the last message is
// the assistant's, they end with the start of its reply, and so are a prompt for Generate.
// A special token that a message spells out stays text. Of the options, only TemplateVariables counts.
func (m *LanguageModel) EncodeChat(messages []Message, opts ...GenerateOption) ([]int, error) {
	var g generation
	for _, opt := range opts {
		opt(&g)
	}
	ids, err := m.encodeChat(messages, g.variables)
	if err != nil {
		return nil, fmt.Errorf("pretrained: EncodeChat: %w", err)
	}
	return ids, nil
}

func (m *LanguageModel) encodeChat(messages []Message, variables map[string]any) ([]int, error) {
	switch {
	case m.templateErr != nil:
		return nil, m.templateErr
	case m.tokenizer == nil:
		return nil, errNoTokenizer
	case len(messages) == 0:
		return nil, errors.New("there are no messages")
	}
	turns := make([]chat.Message, len(messages))
	for i, message := range messages {
		turns[i] = chat.Message{Role: message.Role, Content: message.Content}
	}
	return m.template.Encode(m.tokenizer, turns, chat.Options{GenerationPrompt: messages[len(messages)-1].Role != "assistant", Variables: variables})
}

// Chat streams the text of the model's reply to a conversation. It is EncodeChat and GenerateText.
func (m *LanguageModel) Chat(ctx context.Context, messages []Message, opts ...GenerateOption) iter.Seq2[string, error] {
	prompt, err := m.EncodeChat(messages, opts...)
	if err != nil {
		return func(yield func(string, error) bool) { yield("", err) }
	}
	return m.GenerateText(ctx, prompt, opts...)
}
