package tokenizer

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"
)

const replacement = string(utf8.RuneError)

// A sink takes tokens one by one. flush makes it pass on what it has held back.
type sink struct {
	add   func(token string)
	flush func()
}

// A decoder puts a new instance of itself before a sink.
type decoder func(next sink) sink

// decoderBuilder builds the decoders of a file in order.
type decoderBuilder struct {
	// The tokens have been joined into one. It still goes on in parts, so that a stream need not wait.
	fused bool
}

func (b *decoderBuilder) build(c *stageConfig) ([]decoder, error) {
	var d decoder
	var err error
	fused := b.fused
	switch c.kind {
	case "Fuse":
		b.fused = true
		return nil, nil
	case "ByteLevel":
		d, b.fused = decodeByteLevel, true
	case "ByteFallback":
		d = decodeByteFallback
	case "Strip":
		s := stripper{Start: -1, Stop: -1}
		if err = c.read(&s); err == nil && utf8.RuneCountInString(s.Content) != 1 {
			err = errors.New("its content is not one character")
		} else if err == nil && min(s.Start, s.Stop) < 0 {
			err = errors.New("its start and stop must be counts")
		}
		if fused && s.Stop == 0 {
			return []decoder{s.stripParts}, err
		}
		d = eachToken(s.strip)
	case "Replace":
		var replace normalizer
		replace, err = newReplace(c)
		d = eachToken(func(token string, _ bool) string { return inOrder([]normalizer{replace})(piece{text: token}).text })
	case "Metaspace":
		var m metaspace
		m, err = readMetaspace(c)
		d = eachToken(m.decode)
	case "WordPiece":
		var w wordPieceDecoder
		err = c.read(&w)
		d = eachToken(w.decode)
	default:
		err = errUnsupported
	}
	if fused {
		return []decoder{gather, d}, err
	}
	return []decoder{d}, err
}

// eachToken makes a decoder of a function that rewrites one token.
func eachToken(f func(token string, first bool) string) decoder {
	return func(next sink) sink {
		first := true
		add := func(token string) {
			next.add(f(token, first))
			first = false
		}
		return sink{add, next.flush}
	}
}

// joinWithSpaces serves a file that has no decoder.
var joinWithSpaces = eachToken(func(token string, first bool) string {
	if first {
		return token
	}
	return " " + token
})

// gather joins all tokens into one.
func gather(next sink) sink {
	var all strings.Builder
	flush := func() {
		if all.Len() > 0 {
			next.add(all.String())
			all.Reset()
		}
		next.flush()
	}
	return sink{func(token string) { all.WriteString(token) }, flush}
}

// decodeByteFallback joins a run of tokens such as <0xE2>. One bad byte turns the whole run into
// U+FFFD, so nothing of it can be passed on before it ends.
func decodeByteFallback(next sink) sink {
	var run []byte
	endRun := func() {
		if !utf8.Valid(run) {
			for range run {
				next.add(replacement)
			}
		} else if len(run) > 0 {
			next.add(string(run))
		}
		run = run[:0]
	}
	add := func(token string) {
		if len(token) == len("<0x00>") && strings.HasPrefix(token, "<0x") && token[5] == '>' {
			if b, err := strconv.ParseUint(token[3:5], 16, 8); err == nil {
				run = append(run, byte(b))
				return
			}
		}
		endRun()
		next.add(token)
	}
	return sink{add, func() { endRun(); next.flush() }}
}

// stripper takes up to Start copies of a character from the start of a token, and Stop from its end.
type stripper struct {
	Content     string
	Start, Stop int
}

func (s stripper) strip(token string, _ bool) string {
	for i := 0; i < s.Start && strings.HasPrefix(token, s.Content); i++ {
		token = token[len(s.Content):]
	}
	for i := 0; i < s.Stop && strings.HasSuffix(token, s.Content); i++ {
		token = token[:len(token)-len(s.Content)]
	}
	return token
}

// stripParts strips the start of one token that comes in parts.
func (s stripper) stripParts(next sink) sink {
	add := func(part string) {
		rest := s.strip(part, true)
		if s.Start -= (len(part) - len(rest)) / len(s.Content); rest != "" {
			s.Start = 0
		}
		next.add(rest)
	}
	return sink{add, next.flush}
}

func (m metaspace) decode(token string, first bool) string {
	if first && m.PrependScheme != "never" {
		return strings.ReplaceAll(token, m.Replacement, "")
	}
	return strings.ReplaceAll(token, m.Replacement, " ")
}

type wordPieceDecoder struct {
	Prefix  string
	Cleanup bool
}

var cleanups = [][2]string{
	{" .", "."}, {" ?", "?"}, {" !", "!"}, {" ,", ","}, {" ' ", "'"}, {" n't", "n't"},
	{" 'm", "'m"}, {" do not", " don't"}, {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"},
}

func (w wordPieceDecoder) decode(token string, first bool) string {
	if rest, continues := strings.CutPrefix(token, w.Prefix); continues && !first {
		token = rest
	} else if !first {
		token = " " + token
	}
	if w.Cleanup {
		for _, c := range cleanups {
			token = strings.ReplaceAll(token, c[0], c[1])
		}
	}
	return token
}
