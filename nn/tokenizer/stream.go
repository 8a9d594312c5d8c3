package tokenizer

import "slices"

// Stream decodes ids as a model generates them. What it returns never splits a character, and adds
// up to what Decode gives. It is for one goroutine.
type Stream struct {
	tokenizer *Tokenizer
	decoders  sink
	text      []byte // decoded, and not yet returned
}

// NewStream returns a stream for the ids that follow a prompt, which may be nil. The prompt's text
// is not returned, but decides whether the first word begins with a space.
func (t *Tokenizer) NewStream(prompt []int) *Stream {
	s := &Stream{tokenizer: t}
	s.decoders = sink{add: func(text string) { s.text = append(s.text, text...) }, flush: func() {}}
	for _, d := range slices.Backward(t.decoders) {
		s.decoders = d(s.decoders)
	}
	for _, id := range prompt {
		s.feed(id)
	}
	s.Flush()
	return s
}

// Add takes the next id, and returns the text that it completes. That may be none.
func (s *Stream) Add(id int) string {
	s.feed(id)
	return s.take()
}

// Flush returns the text that is still held back. Call it after the last id.
func (s *Stream) Flush() string {
	s.decoders.flush()
	return s.take()
}

func (s *Stream) feed(id int) {
	if added, ok := s.tokenizer.added.byID[id]; ok {
		if !added.Special {
			s.decoders.add(added.spelling)
		}
	} else if token, ok := s.tokenizer.vocabulary.token(id); ok {
		s.decoders.add(token)
	}
}

func (s *Stream) take() string {
	text := string(s.text)
	s.text = s.text[:0]
	return text
}
