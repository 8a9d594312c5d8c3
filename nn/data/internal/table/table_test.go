package table_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/adjoint-go/adjoint/nn/data/internal/table"
)

const (
	cleanHeader = "city,price,area\n"
	cleanBody   = "Köln,1250.5,61\nSão Paulo,,48\nKöln,-980.25,1200\n,15,7\n"
	clean       = cleanHeader + cleanBody
	cleanRead   = `city=["Köln" "São Paulo" "Köln" ""] price=[1250.5 NaN -980.25 15] area=[61 48 1200 7]`
)

func show(t *table.Table) string {
	var parts []string
	for _, c := range t.Columns {
		if c.Numbers != nil {
			parts = append(parts, fmt.Sprintf("%s=%v", c.Name, c.Numbers))
		} else {
			parts = append(parts, fmt.Sprintf("%s=%q", c.Name, c.Text))
		}
	}
	return strings.Join(parts, " ")
}

func encoded(e encoding.Encoding, text string) string {
	out, err := e.NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return out
}

func swap(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

var sameAsClean = map[string]string{
	"clean":                clean,
	"CRLF":                 swap(clean, "\n", "\r\n"),
	"CR":                   swap(clean, "\n", "\r"),
	"no final line end":    strings.TrimSpace(clean),
	"BOM":                  "\ufeff" + clean,
	"UTF-16LE with tabs":   encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), swap(clean, ",", "\t", "\n", "\r\n")),
	"UTF-16BE":             encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), clean),
	"UTF-32BE":             encoded(utf32.UTF32(utf32.BigEndian, utf32.UseBOM), clean),
	"BOM and Windows-1252": "\ufeff" + encoded(charmap.Windows1252, clean),
	"UTF-32":               encoded(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), clean),
	"Windows-1252":         encoded(charmap.Windows1252, clean),
	"two encodings":        strings.Replace(clean, "ö", "\xf6", 1),
	"separate accents":     strings.Replace(clean, "ö", "o\u0308", 1),
	"no-break space":       swap(clean, " ", "\u00a0"),
	"full width":           swap(clean, "61", "６１"),
	"semicolons":           swap(clean, ",", ";"),
	"bars":                 swap(clean, ",", "|"),
	"decimal commas":       swap(clean, ",", ";", ".", ","),
	"quoted commas":        swap(clean, "1250.5", `"1250,5"`, "-980.25", `"-980,25"`),
	"thousands commas":     swap(clean, "1250.5", `"1,250.5"`, "1200", `"1,200"`),
	"thousands points":     swap(clean, ",", ";", "1250.5", "1.250,5", ".", ",", "1200", "1.200"),
	"thousands spaces":     swap(clean, ",", ";", "1250.5", "1\u202f250,5", ".", ",", "1200", "1\u00a0200"),
	"thousands quotes":     swap(clean, "1250.5", "1'250.5", "1200", "1’200"),
	"exponents":            swap(clean, "1250.5", "1.2505E+03", "1200", "1.200e3"),
	"true minus":           swap(clean, "-", "−"),
	"accountant":           swap(clean, "1250.5", `"$1,250.50"`, "-980.25", "($980.25)"),
	"units in cells":       swap(clean, "61", "61 m²", "48", "48 m²", "1200", "1200m²"),
	"missing markers":      swap(clean, ",,", ",#DIV/0!,", "\n,", "\nNA,"),
	"padding":              swap(clean, ",", "  , "),
	"padded quotes":        swap(clean, "Köln", ` "Köln" `, "61", ` "61"`),
	"empty rows":           "\n" + swap(clean, "\n", "\n\n ,,\n  \n"),
	"trailing separator":   swap(clean, "\n", ",\n"),
	"trailing on rows":     cleanHeader + swap(cleanBody, "\n", ",\n"),
	"leading empty column": "," + strings.TrimSuffix(swap(clean, "\n", "\n,"), ","),
	"title":                "Flats, by city; 2024\n\n" + clean,
	"padded title":         "Flats,,\n,,\n" + clean,
	"quoted title":         "\"Best\" flats\n" + clean,
	"title and semicolons": "Flats, by city\n" + swap(clean, ",", ";", ".", ","),
	"export details":       "Exported,today\nRows,4\n\n" + clean,
	"group names":          "place,figures,\n" + clean,
	"repeated group names": "place,figures,figures\n" + clean,
	"comments":             "# one, two, three\n" + clean + "# end\n",
	"commented header":     "# " + clean,
	"separator line":       "sep=;\n" + swap(clean, ",", ";"),
	"code fence":           "```csv\n" + clean + "```\n",
	"units row":            cleanHeader + ",EUR,[m2]\n" + cleanBody,
	"footnotes":            clean + ",,\nSource: a survey,,\nPrices in euros\n",
	"dashes for units":     cleanHeader + ",-,-\n" + cleanBody,
	"total row":            clean + "Total,285.25,1316\n",
	"repeated header":      strings.Replace(clean, "48\n", "48\n"+cleanHeader, 1),
	"pandas index":         ",city,price,area\n0,Köln,1250.5,61\n1,São Paulo,,48\n2,Köln,-980.25,1200\n5,,15,7\n",
}

func TestSavedFormsReadAsTheCleanOne(t *testing.T) {
	for name, text := range sameAsClean {
		got, err := table.Parse([]byte(text), table.Options{})
		if assert.NoError(t, err, name) {
			assert.Equal(t, cleanRead, show(got), name)
		}
	}
}

func TestReadings(t *testing.T) {
	for _, c := range []struct {
		text    string
		options table.Options
		want    string
	}{
		{text: "x\n1\n2\n", want: "x=[1 2]"},
		{text: "a,b\nx,y\nz,w\n", want: `a=["x" "z"] b=["y" "w"]`},
		{text: "x,y\n1.234,2\n", want: "x=[1.234] y=[2]"},
		{text: "x\ty\n1.234\t2\n", want: "x=[1.234] y=[2]"},
		{text: "x;y\n1,234;0,125\n", want: "x=[1.234] y=[0.125]"},
		{text: "x;y\n1.234.567;1.234\n", want: "x=[1.234567e+06] y=[1234]"},
		{text: "x,y\n\"12,34,567\",.5\n1,5.\n", want: "x=[1.234567e+06 1] y=[0.5 5]"},
		{text: "x;y\n1,234;2\n", options: table.Options{DecimalMark: ','}, want: "x=[1.234] y=[2]"},
		{text: "x;y\n1,234;2\n", options: table.Options{DecimalMark: '.'}, want: "x=[1234] y=[2]"},
		{text: "mass, kg;size, m\n1,5;2,5\n3,5;4,5\n", want: "mass, kg=[1.5 3.5] size, m=[2.5 4.5]"},
		{text: "tags,y\na;b,1\nc;d,2\n", want: `tags=["a;b" "c;d"] y=[1 2]`},
		{text: "a,y\n\"one\ntwo \"\"2\"\"\",1\n5\" disk,2\n", want: `a=["one\ntwo \"2\"" "5\" disk"] y=[1 2]`},
		{text: "Source,lab\nUser,admin\n\nx,y\n1,2\n3,4\n5,6\n", want: "x=[1 3 5] y=[2 4 6]"},
		{text: "Source,lab\nRows,3\n\nx,y\n1,2\n3,4\n5,6\n", want: "x=[1 3 5] y=[2 4 6]"},
		{text: "land,2023,2024\nA,1,2\nB,3,4\n", want: `land=["A" "B"] 2023=[1 3] 2024=[2 4]`},
		{text: "a,,c\n1,2,3\n4,5,6\n", want: "a=[1 4] column 2=[2 5] c=[3 6]"},
		{text: "0,1\n5,6\n", options: table.Options{HeaderLine: 1}, want: "0=[5] 1=[6]"},
		{text: "x y\n5 6\n", options: table.Options{Separator: ' '}, want: "x=[5] y=[6]"},
		{text: "Zip Code,id,y\n01,a,1\n", options: table.Options{Text: []string{"zip_code"}, Ignore: []string{"ID"}}, want: `Zip Code=["01"] y=[1]`},
		{text: "pool,y\nNone,None\nbig,-\nNa,1\n", want: `pool=["None" "big" "Na"] y=[NaN NaN 1]`},
		{text: "colour,y\n#fff,1\n#000,2\n", want: `colour=["#fff" "#000"] y=[1 2]`},
		{text: "net,y\n4G,1\n5G,2\n", want: `net=["4G" "5G"] y=[1 2]`},
		{text: "day,y\n2024-01-02,1\n01.02.2024,2\n", want: `day=["2024-01-02" "01.02.2024"] y=[1 2]`},
		{text: "kind,y\nsum,1\nmax,2\nsum,3\n", want: `kind=["sum" "max" "sum"] y=[1 2 3]`},
	} {
		got, err := table.Parse([]byte(c.text), c.options)
		if assert.NoError(t, err, c.text) {
			assert.Equal(t, c.want, show(got), c.text)
		}
	}
}

func TestAmbiguousAndBrokenTables(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "holds no table",
		"x,y\n":                                "no rows",
		"1,2\n3,4\n":                           "line 1 has numbers, and no line above it names the columns",
		"x;y\n1;2\n1.234;2\n":                  `line 3, column "x": "1.234" could be 1.234 or 1234`,
		"x,y\n\"1,234\",2\n":                   `line 2, column "x": "1,234" could be 1234 or 1.234`,
		"x;y\n1.5;2\n\n2,5;3\n":                `line 4, column "x": "2,5" and "1.5" on line 2 use different decimal marks`,
		"x,y\n1,5,2,5\n3,5,4,5\n":              "line 2 has 4 cells, but the header on line 1 has 2; a cell that contains the separator",
		"x,y,z\n1,2,3\n4,5\n6,7,8\n":           "line 3 has 2 cells",
		"x,y\n\"a\nb\",1\n\"c,2\nd,3\n":        "line 4: a quote opens a cell and is never closed",
		"x,y\na,1\n\"c,2\nd,3\n\"e\",4\n":      "line 3: a quote opens a cell, and the next one, on line 5",
		"x,y\n1,1\n2,ca. 2\n3,3\n4,4\n":        `line 3, column "y": "ca. 2" is not a number`,
		"x,y\n1,oops\n2,2\n3,3\n4,4\n":         `line 2, column "y": "oops" is not a number`,
		"x,y\n1,-inf\n2,3\n":                   `line 2, column "y": "-inf" is not finite`,
		"x,y\n1,1e999\n2,3\n":                  "is not finite",
		"x,y\n1,5 kg\n2,300 g\n":               `line 3, column "y": "300 g" and "5 kg" on line 2 have different units`,
		"x,y\n1,5%\n2,0.3\n":                   "different units",
		"x,y,x\n1,2,3\n":                       `line 1: two columns are named "x"`,
		"a,b\nleft,right\n1,2\n3,4\n":          "lines 1 and 2 both have words",
		"x\x00,\x00y\x00\n\x001\x00,\x002\x00": "without a byte-order mark",
		"<!DOCTYPE html>\n<p>Not found\n":      "web page",
		"PK\x03\x04":                           "workbook",
		"\xff\xfex\x00,":                       "ends within a character",
		strings.Repeat("\x01\x02\x03a", 100):   "binary",
	} {
		_, err := table.Parse([]byte(text), table.Options{})
		assert.ErrorContains(t, err, want, "%q", text)
	}
}

func TestWideHeaderAboveShortRowsIsRefused(t *testing.T) {
	_, err := table.Parse([]byte("x,y"+strings.Repeat(",", 50_000)+strings.Repeat("\n1,2", 2000)), table.Options{})
	assert.ErrorContains(t, err, "limit of 50000000 cells")
}

func TestSkippedLinesAreNoted(t *testing.T) {
	got, err := table.Parse([]byte("Flats\n\n"+cleanHeader+",EUR,m2\n"+cleanBody+"Total,1,2\n"), table.Options{})
	require.NoError(t, err)
	assert.Equal(t, []int{5, 6, 7, 8}, got.Lines)
	assert.Equal(t, []string{
		"the header is on line 3; the lines above it were skipped",
		"line 4 gives units and was skipped",
		"line 9 sums up the table and was skipped",
	}, got.Notes)
}

func TestEmptyRowsAreNoted(t *testing.T) {
	for _, text := range []string{"a,b\n1,2\n,\n3,4\n", "a\n1\n\n3\n", "a,b\n1,2\n\"\",\"\"\n"} {
		got, err := table.Parse([]byte(text), table.Options{})
		require.NoError(t, err)
		assert.Equal(t, []string{"line 3 is empty and was skipped"}, got.Notes, text)
	}
	got, err := table.Parse([]byte("a\n"+strings.Repeat("1\n\n", 25)), table.Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{"line 41 is empty and was skipped", "5 more empty lines were skipped"}, got.Notes[19:])
}

func TestNoHeader(t *testing.T) {
	const pets = `1=[1.5 2.5 3.5] 2=[10 20 30] 3=["cat" "dog" "cat"]`
	for text, want := range map[string]string{
		"1.5,10,cat\n2.5,20,dog\n3.5,30,cat\n":                pets,
		"1,5;10;cat;\r\n2,5;20;dog;\r\n3,5;30;cat;":           pets,
		"Pets\n\n# all\n1.5,10,cat\n2.5,20,dog\n3.5,30,cat\n": pets,
		"1,2\n1,2\n": "1=[1 1] 2=[2 2]",
		"Pets,,\n,,\n1.5,10,cat\n2.5,20,dog\n3.5,30,cat\n": pets,
		"cat,\ndog,1\n":   `1=["cat" "dog"] 2=[NaN 1]`,
		"7\n":             "1=[7]",
		"a,b\nc,d\n":      `1=["a" "c"] 2=["b" "d"]`,
		"-,-\n1,2\n3,4\n": "1=[NaN 1 3] 2=[NaN 2 4]",
		"0,,5\n1,,6\n":    "1=[0 1] 2=[NaN NaN] 3=[5 6]",
		"1,2\n3,\n":       "1=[1 3] 2=[2 NaN]",
	} {
		got, err := table.Parse([]byte(text), table.Options{NoHeader: true})
		if assert.NoError(t, err, text) {
			assert.Equal(t, want, show(got), text)
		}
	}
	for text, want := range map[string]string{
		"x,y\n1,2\n3,4\n5,6\n": `line 1, column "1": "x" is not a number`,
		"1\n2,3\n4,5\n":        "line 1 has 1 cells, but a usual row has 2",
	} {
		_, err := table.Parse([]byte(text), table.Options{NoHeader: true})
		assert.ErrorContains(t, err, want)
	}
	_, err := table.Parse([]byte(clean), table.Options{NoHeader: true, HeaderLine: 1})
	assert.ErrorContains(t, err, "contradict")
}

func TestFind(t *testing.T) {
	columns := []table.Column{{Name: "Body Mass"}, {Name: "t"}, {Name: "T"}, {Name: "ab"}, {Name: "AB"}}
	for name, want := range map[string]int{"body_mass": 0, " BODY-MASS ": 0, "t": 1, "T": 2} {
		got, err := table.Find(columns, name)
		require.NoError(t, err)
		assert.Equal(t, want, got, name)
	}
	_, err := table.Find(columns, "Ab")
	assert.ErrorContains(t, err, `could be "ab" or "AB"`)
	_, err = table.Find(columns, "size")
	assert.ErrorContains(t, err, `the columns are "Body Mass", "t"`)
}

func FuzzParse(f *testing.F) {
	for _, text := range sameAsClean {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := table.Parse(data, table.Options{NoHeader: len(data)%2 == 0})
		if err != nil {
			return
		}
		require.NotEmpty(t, got.Lines)
		for _, c := range got.Columns {
			require.Equal(t, len(got.Lines), len(c.Numbers)+len(c.Text))
			for _, v := range c.Numbers {
				require.False(t, math.IsInf(v, 0))
			}
		}
	})
}
