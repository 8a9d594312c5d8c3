package table

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	// These mean "missing" in any column.
	missingText = wordSet(`na n/a n.a. nan null <na> \n ? #n/a #nv #div/0! #value! #ref! #name? #num! #null!`)
	// These do so only among numbers: "None" is also a label.
	missingNumber = wordSet(`none nil missing unknown - -- – — . .. -nan`)

	units = wordSet(`% ‰ ° °c °f k mg g kg t lb lbs oz ct nm µm μm mm cm m km in ft mi m2 m² m3 m³ cc ml l
		ms s sec min h hr d yr years mph km/h m/s mpg hp rpm hz khz mhz ghz v mv ma w kw kwh mw j kj kcal
		pa hpa kpa bar psi ppm db kb mb gb tb usd eur gbp chf jpy cny kr zł`)
)

const longestMarker = len("#div/0! ")

func isMissingText(cell string) bool {
	// "Na" is an element and "Nan" a name.
	return cell == "" || len(cell) <= longestMarker && cell != "Na" && cell != "Nan" && missingText[strings.ToLower(cell)]
}

func isMissingNumber(cell string) bool {
	if cell == "" || len(cell) > longestMarker || isDigit(cell[0]) {
		return cell == ""
	}
	lower := strings.ToLower(cell)
	return missingText[lower] || missingNumber[lower]
}

func isCurrency(r rune) bool { return unicode.Is(unicode.Sc, r) }

func isUnit(s string) bool {
	return units[strings.ToLower(s)] || s != "" && strings.TrimFunc(s, isCurrency) == ""
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isNotDigit(r rune) bool { return r < '0' || r > '9' }

// grouped matches "1,234,567" with any one kind of separator, and India's "12,34,567".
var grouped = regexp.MustCompile(`^[1-9](\d{0,2}((,\d{3})+|(\.\d{3})+|( \d{3})+|(['’]\d{3})+)|\d?(,\d{2,3})+,\d{3})$`)

// number is a cell's value under each decimal mark, or NaN where that mark makes no sense of it.
type number struct {
	point, comma float64
	unit         string
}

// parseNumber reads a cell such as "-1.234,5", "1e-3", "$1,200", "(35.00)", "12 %" or "3.5 kg".
func parseNumber(cell string) (n number, ok bool) {
	s := strings.ReplaceAll(cell, "−", "-")
	sign, signs := 1.0, 0
	cutSign := func() {
		if s != "" && (s[0] == '-' || s[0] == '+') {
			if s[0] == '-' {
				sign = -1
			}
			s, signs = s[1:], signs+1
		}
	}
	if len(s) > 2 && s[0] == '(' && s[len(s)-1] == ')' { // An accountant's minus.
		s = "-" + s[1:len(s)-1]
	}
	cutSign()
	if strings.EqualFold(s, "inf") || strings.EqualFold(s, "infinity") || s == "∞" {
		return number{point: sign * math.Inf(1), comma: sign * math.Inf(1)}, true
	}
	if rest := strings.TrimLeftFunc(s, isCurrency); rest != s {
		n.unit, s = s[:len(s)-len(rest)], strings.TrimLeft(rest, " ")
		cutSign()
	}
	last := strings.LastIndexAny(s, "0123456789")
	if last < 0 {
		return n, false
	}
	switch suffix := strings.TrimLeft(s[last+1:], " "); {
	case suffix == "" || s[last+1:] == ".":
	case suffix == "-":
		sign, signs, s = -1, signs+1, s[:last+1]
	case n.unit == "" && isUnit(suffix) && (len(suffix) > 1 || s[last+1] == ' ' || !unicode.IsUpper(rune(suffix[0]))): // "4G" is a label.
		n.unit, s = suffix, s[:last+1]
	default:
		return n, false
	}
	n.point, n.comma = sign*parseUnsigned(s, '.'), sign*parseUnsigned(s, ',')
	return n, signs <= 1 && (!math.IsNaN(n.point) || !math.IsNaN(n.comma))
}

// parseUnsigned reads digits with the given decimal mark, whose thousands may be set apart by the
// other mark, a space or an apostrophe. It returns NaN for anything else.
func parseUnsigned(s string, decimal byte) float64 {
	if s == "" || !isDigit(s[0]) && s[0] != decimal {
		return math.NaN()
	}
	end := 0
	for end < len(s) && s[end] != decimal && s[end] != 'e' && s[end] != 'E' {
		end++
	}
	whole, rest := s[:end], s[end:]
	if strings.ContainsFunc(whole, isNotDigit) {
		if !grouped.MatchString(whole) || strings.ContainsAny(rest, "eE") {
			return math.NaN()
		}
		whole = strings.Join(strings.FieldsFunc(whole, isNotDigit), "")
		s = whole + rest
	}
	if rest != "" && rest[0] == ',' {
		s = whole + "." + rest[1:]
	}
	if strings.Contains(rest, "_") { // Go's own digit separator.
		return math.NaN()
	}
	v, err := strconv.ParseFloat(s, 64)
	if err != nil && !math.IsInf(v, 0) {
		return math.NaN()
	}
	return v
}

// IsWord reports whether a cell is neither a number nor missing.
func IsWord(cell string) bool {
	_, word := kindOf(cell)
	return word > 0
}
