package chat

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The Jinja library differs from Python's in white space, in escapes and in what a loop remembers,
// and any of those would change a prompt without a word. So prepare writes the template again in a
// form that means the same to both.

// spaces holds what Python's strip removes.
const spaces = "\t\n\v\f\r\x1c\x1d\x1e\x1f \u0085\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000"

// stepFunction is called in each turn of a loop, and around a macro's body with the change in depth.
const stepFunction = "_step"

var (
	tagStart      = regexp.MustCompile(`\{[{%#][-+]?`)
	rawEnd        = regexp.MustCompile(`\{%[-+]?\s*endraw\b`)
	stringLiteral = regexp.MustCompile(`^(?s:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")`)
	bareStrip     = regexp.MustCompile(`(\|\s*trim\b|\.[lr]?strip\b)(\s*\(\s*\)|\s*\()?`)
	keyword       = regexp.MustCompile(`^\s*(\w+)`)
	loopTargets   = regexp.MustCompile(`^\s*for\s([\w\s,()]+?)\sin\b`)
	assignment    = regexp.MustCompile(`^\s*set\s+(\w+)\s*(=|$)`)
	word          = regexp.MustCompile(`\w+`)
)

func prepare(source string) (string, error) {
	source = strings.TrimSuffix(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source), "\n")
	var w writer
	startsLine, raw := true, false
	for at := 0; ; {
		opener := tagStart.FindStringIndex(source[at:])
		if raw {
			if opener = rawEnd.FindStringIndex(source[at:]); opener != nil {
				opener[1] = opener[0] + len(tagStart.FindString(source[at+opener[0]:]))
			}
		}
		if opener == nil {
			w.text(source[at:])
			return strings.Join(w.parts, ""), nil
		}
		text, open := source[at:at+opener[0]], source[at+opener[0]:at+opener[1]]
		kind, start := open[1], at+opener[1]
		code, sign, length, err := readTag(source[start:], kind)
		if err != nil {
			return "", fmt.Errorf("line %d: %w", 1+strings.Count(source[:start], "\n"), err)
		}

		// transformers sets lstrip_blocks and trim_blocks.
		line := strings.LastIndexByte(text, '\n') + 1
		if open[2:] == "-" {
			text = strings.TrimRight(text, spaces)
		} else if kind != '{' && open[2:] == "" && (line > 0 || startsLine) && strings.Trim(text[line:], spaces) == "" {
			text = text[:line]
		}
		rest := source[start+length:]
		raw = kind == '%' && strings.TrimSpace(code) == "raw"
		if sign == '-' {
			rest = strings.TrimLeft(rest, spaces)
		} else if kind != '{' && sign != '+' && !raw {
			rest = strings.TrimPrefix(rest, "\n")
		}
		w.text(text)
		w.skipLines(strings.Count(source[at:start], "\n"))
		w.tag(kind, code)
		at = len(source) - len(rest)
		w.skipLines(strings.Count(source[start:at], "\n") - strings.Count(code, "\n"))
		startsLine = source[at-1] == '\n'
	}
}

// readTag reads what follows the opener of a tag. It returns the rewritten code, the sign before the
// closer if there is one, and how much it has read.
func readTag(source string, kind byte) (code string, sign byte, length int, err error) {
	closer := map[byte]string{'{': "}}", '%': "%}", '#': "#}"}[kind]
	var out, plain strings.Builder // plain is the code since the last string
	flush := func() {
		out.WriteString(bareStrip.ReplaceAllStringFunc(plain.String(), func(call string) string {
			if strings.HasSuffix(call, "(") || call[0] == '.' && !strings.HasSuffix(call, ")") {
				return call
			}
			return strings.TrimRight(call, "() \t\n") + "(" + quote(spaces) + ")"
		}))
		plain.Reset()
	}
	for i, depth := 0, 0; i < len(source); i++ {
		c := source[i]
		switch {
		case depth == 0 && strings.HasPrefix(source[i:], closer):
			flush()
			return out.String(), 0, i + len(closer), nil
		case depth == 0 && (c == '-' || c == '+') && strings.HasPrefix(source[i+1:], closer):
			flush()
			return out.String(), c, i + 1 + len(closer), nil
		case kind == '#':
		case c == '\'' || c == '"':
			literal := stringLiteral.FindString(source[i:])
			if literal == "" {
				return "", 0, 0, errors.New("a string is not closed")
			}
			i += len(literal) - 1
			if after := strings.TrimSpace(source[i+1:]); strings.HasPrefix(after, "%") && !strings.HasPrefix(after, "%}") {
				return "", 0, 0, errors.New("formatting a string with % is not supported")
			}
			flush()
			out.WriteString(quote(unescape(literal[1 : len(literal)-1])))
		case c == '}':
			depth--
			plain.WriteString("} ") // two in a row would end the tag
		default:
			if c == '{' {
				depth++
			}
			plain.WriteByte(c)
		}
	}
	return "", 0, 0, errors.New("a tag is not closed")
}

// unescape reads Python's escapes. A backslash that begins none stays.
func unescape(literal string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(literal, `\`)
		if out.WriteString(before); !found {
			return out.String()
		}
		if r, _, rest, err := strconv.UnquoteChar(literal[len(before):], after[0]); err == nil {
			out.WriteRune(r)
			literal = rest
		} else if literal = strings.TrimPrefix(after, "\n"); literal == after {
			out.WriteByte('\\')
		}
	}
}

var quoter = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`)

func quote(text string) string { return "'" + quoter.Replace(text) + "'" }

// A writer collects the parts of the new template.
type writer struct {
	parts []string
	loops []loop // those that are open
}

type loop struct {
	part  int      // of its for tag
	names []string // those that each turn sets anew
}

func (w *writer) text(text string) {
	if text != "" {
		w.parts = append(w.parts, "{{ "+quote(text)+" }}")
	}
}

// skipLines keeps the numbers of lines in the library's errors right.
func (w *writer) skipLines(count int) {
	if count > 0 {
		w.parts = append(w.parts, "{#"+strings.Repeat("\n", count)+"#}")
	}
}

func (w *writer) tag(kind byte, code string) {
	step := func(depth string) string { return "{{ " + stepFunction + "(" + depth + ") }}" }
	tag := "{% " + code + " %}"
	switch name := strings.TrimSpace(keyword.FindString(code)); {
	case kind == '#', kind == '%' && (name == "raw" || name == "endraw"):
		return
	case kind == '{':
		tag = "{{ " + code + " }}"
	case name == "for":
		w.loops = append(w.loops, loop{len(w.parts), word.FindAllString(loopTargets.FindString(code), -1)})
		tag += step("0")
	case name == "endfor" && len(w.loops) > 0:
		w.loops = w.loops[:len(w.loops)-1]
	case name == "macro":
		tag += step("1")
	case name == "endmacro":
		tag = step("-1") + tag
	case name == "set" && len(w.loops) > 0:
		if match := assignment.FindStringSubmatch(code); match != nil {
			w.forget(&w.loops[len(w.loops)-1], match[1])
		}
	}
	w.parts = append(w.parts, tag)
}

// forget makes each turn of a loop begin with the value that a name had before the loop.
func (w *writer) forget(l *loop, name string) {
	if !slices.Contains(l.names, name) {
		l.names = append(l.names, name)
		w.parts[l.part] = fmt.Sprintf("{%% set _outer%d_%s = %[2]s %%}%s{%% set %[2]s = _outer%[1]d_%[2]s %%}", l.part, name, w.parts[l.part])
	}
}
