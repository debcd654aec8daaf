// Package display prints what brokers say, as tables for people or JSON for scripts. Names, owners
// and values are other users' text, so none of it reaches a terminal unescaped.
package display

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"golang.org/x/text/width"
)

// Escape replaces whatever is not plainly visible, such as control characters and bidi marks, by
// Go's escape for it.
func Escape(text string) string {
	return escape(text, func(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") })
}

// escapeJSON does the same within encoded JSON, whose meaning stays as it was.
func escapeJSON(text string) string {
	return escape(text, func(r rune) string {
		if high, low := utf16.EncodeRune(r); high != unicode.ReplacementChar {
			return fmt.Sprintf(`\u%04x\u%04x`, high, low)
		}
		return fmt.Sprintf(`\u%04x`, r)
	})
}

func escape(text string, replacement func(rune) string) string {
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(replacement(r))
		}
	}
	return escaped.String()
}

// table escapes and aligns rows of equal length. text/tabwriter would misjudge wide characters.
func table(rows [][]string) string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i := range row {
			row[i] = Escape(row[i])
			widths[i] = max(widths[i], columns(row[i]))
		}
	}
	var text strings.Builder
	for _, row := range rows {
		last := len(row) - 1
		for i, cell := range row[:last] {
			text.WriteString(cell + strings.Repeat(" ", widths[i]-columns(cell)+2))
		}
		text.WriteString(row[last] + "\n")
	}
	return text.String()
}

func columns(text string) int {
	total := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			total += 2
		default:
			total++
		}
	}
	return total
}

func age(d time.Duration) string {
	if d < time.Second {
		return d.Round(time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// Tokens formats fencing tokens. In JSON too they are strings, as a double cannot hold them.
func Tokens(tokens []int64) []string {
	texts := make([]string, len(tokens))
	for i, token := range tokens {
		texts[i] = strconv.FormatInt(token, 10)
	}
	return texts
}
