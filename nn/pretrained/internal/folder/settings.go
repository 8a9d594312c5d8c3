package folder

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// Settings is a JSON object, such as config.json. A field that is absent or null takes the default that
// its reader gives. So does one that is wrong, and Err then reports the first such.
type Settings struct {
	Fields map[string]json.RawMessage

	file, prefix string
	err          *error // shared with the objects inside
}

// Clone returns settings with the same fields, and no failure.
func (s *Settings) Clone() *Settings {
	return &Settings{Fields: maps.Clone(s.Fields), file: s.file, prefix: s.prefix, err: new(error)}
}

// Err returns the first failure.
func (s *Settings) Err() error { return *s.err }

// Fail records what is wrong with a field.
func (s *Settings) Fail(field, format string, args ...any) {
	if *s.err != nil {
		return
	}
	value := "absent"
	if raw, given := s.Fields[field]; given {
		var compact bytes.Buffer
		_ = json.Compact(&compact, raw) // it has been parsed already
		value = fmt.Sprintf("%.100s", compact.String())
	}
	*s.err = fmt.Errorf("%s: %s%s is %s: %s", s.file, s.prefix, field, value, fmt.Sprintf(format, args...))
}

// Has reports whether a field is given and is not null.
func (s *Settings) Has(field string) bool {
	return s.Fields[field] != nil && string(s.Fields[field]) != "null"
}

// IsNull reports whether a field is given as null.
func (s *Settings) IsNull(field string) bool { return s.Fields[field] != nil && !s.Has(field) }

// IsObject reports whether a field holds fields of its own.
func (s *Settings) IsObject(field string) bool { return bytes.HasPrefix(s.Fields[field], []byte("{")) }

func get[T any](s *Settings, field string, fallback T, kind string) T {
	var value T
	if !s.Has(field) {
		return fallback
	}
	if json.Unmarshal(s.Fields[field], &value) != nil {
		s.Fail(field, "it must be %s", kind)
		return fallback
	}
	return value
}

// list reads a list, or one element that stands for it.
func list[T any](s *Settings, field string, fallback []T, kind string) []T {
	if s.Has(field) && s.Fields[field][0] != '[' {
		return []T{get(s, field, *new(T), kind)}
	}
	return get(s, field, fallback, kind)
}

// Bool reads true or false.
func (s *Settings) Bool(field string, fallback bool) bool {
	return get(s, field, fallback, "true or false")
}

// String reads a string.
func (s *Settings) String(field, fallback string) string { return get(s, field, fallback, "a string") }

// Strings reads one string or a list of them.
func (s *Settings) Strings(field string) []string { return list[string](s, field, nil, "strings") }

// OneOf reads one of some strings, the first of which is the default.
func (s *Settings) OneOf(field string, supported ...string) string {
	value := s.String(field, supported[0])
	if !slices.Contains(supported, value) {
		s.Fail(field, "that is not supported, only %s", strings.Join(supported, ", "))
		return supported[0]
	}
	return value
}

// Float reads a number from low to high.
func (s *Settings) Float(field string, fallback, low, high float64) float64 {
	value := get(s, field, fallback, "a number")
	if s.Has(field) && (value < low || value > high) {
		s.Fail(field, "it must be from %v to %v", low, high)
		return fallback
	}
	return value
}

// Positive reads a number above 0.
func (s *Settings) Positive(field string, fallback float64) float64 {
	value := get(s, field, fallback, "a number")
	if s.Has(field) && value <= 0 {
		s.Fail(field, "it must be positive")
		return fallback
	}
	return value
}

// Floats reads one number or a list of them.
func (s *Settings) Floats(field string, fallback ...float64) []float64 {
	return list(s, field, fallback, "numbers")
}

// Int reads a whole number of at least low.
func (s *Settings) Int(field string, fallback, low int) int {
	if !s.Has(field) {
		return fallback
	}
	return s.whole(field, get(s, field, float64(fallback), "a whole number"), low)
}

// Ints reads one whole number of at least low, or a list of them.
func (s *Settings) Ints(field string, low int, fallback ...int) []int {
	if !s.Has(field) {
		return fallback
	}
	var values []int
	for _, value := range s.Floats(field) {
		values = append(values, s.whole(field, value, low))
	}
	return values
}

func (s *Settings) whole(field string, value float64, low int) int {
	if value != math.Floor(value) || value < float64(low) || value > math.MaxInt32 {
		s.Fail(field, "it must be a whole number from %d to %d", low, math.MaxInt32)
		return max(low, 0)
	}
	return int(value)
}

// Object returns the fields within a field. Its failures are those of s.
func (s *Settings) Object(field string) *Settings {
	fields := get[map[string]json.RawMessage](s, field, nil, "an object")
	return &Settings{Fields: fields, file: s.file, prefix: s.prefix + field + ".", err: s.err}
}

// Refuse fails if any of the fields asks for something: if it is not null, false, 0 or empty.
func (s *Settings) Refuse(fields ...string) {
	for _, field := range fields {
		switch fmt.Sprint(get[any](s, field, nil, "JSON")) {
		case "<nil>", "false", "0", "", "[]", "map[]":
		default:
			s.Fail(field, "that is not supported")
		}
	}
}

// Require fails if a field is given and is not that number.
func (s *Settings) Require(field string, value float64) {
	if get(s, field, value, "a number") != value {
		s.Fail(field, "that is not supported, only %v", value)
	}
}

// Set changes a field of settings whose file exists.
func Set[T string | map[string]int | map[string]string](s *Settings, field string, value T) {
	s.Fields[field], _ = json.Marshal(value) // these types cannot fail
}

// JSON returns the fields as the content of a file.
func (s *Settings) JSON() []byte {
	content, _ := json.MarshalIndent(s.Fields, "", "  ") // each has been parsed already
	return append(content, '\n')
}
