package output

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

const (
	WarningColour = "31"
	GoodColour    = "32"
	DoubtColour   = "33"
	headingStyle  = "1"
)

// Painter colours text if it is true.
type Painter bool

func (p Painter) Paint(colour, text string) string {
	if !p || text == "" {
		return text
	}
	return "\x1b[" + colour + "m" + text + "\x1b[0m"
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) //nolint:gosec // Descriptors are small.
}

// TerminalSize is zero for what is no terminal, or does not know.
func TerminalSize(out io.Writer) (columns, lines int) {
	if file, ok := out.(*os.File); ok {
		if columns, lines, err := term.GetSize(int(file.Fd())); err == nil && lines > 0 { //nolint:gosec // Descriptors are small.
			return columns, lines
		}
	}
	return 0, 0
}

// PainterFor colours only for a terminal whose user has not turned that off.
func PainterFor(out io.Writer) Painter { return Painter(wantsColour(isTerminal(out), os.Getenv)) }

func wantsColour(terminal bool, getenv func(string) string) bool {
	return terminal && getenv("NO_COLOR") == "" && getenv("TERM") != "dumb"
}

var colourCode = regexp.MustCompile("\x1b\\[[0-9]*m")

// Width counts the columns that a text takes.
func Width(text string) int { return utf8.RuneCountInString(colourCode.ReplaceAllString(text, "")) }

// Align does what text/tabwriter does, but gives colour codes no width.
func Align(rows [][]string) string { return AlignTo(make([]int, len(rows[0])), rows) }

// AlignTo starts from the widths of earlier rows, and widens them as it must.
func AlignTo(widths []int, rows [][]string) string {
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], Width(cell))
		}
	}
	var table strings.Builder
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-Width(cell)+2))
		}
		fmt.Fprintln(&table, strings.TrimRight(line.String(), " "))
	}
	return table.String()
}

// Printable keeps text from a manifest or a tenant from steering the terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, text)
}

// A Page is text under headings. It keeps control characters out of all that it is given.
type Page struct {
	strings.Builder
	Painter
}

func (p *Page) Heading(text string) {
	p.WriteString("\n" + p.Paint(headingStyle, Printable(text)) + "\n")
}

func (p *Page) Line(depth int, format string, args ...any) {
	p.WriteString(strings.Repeat("  ", depth) + Printable(fmt.Sprintf(format, args...)) + "\n")
}
