// Package output owns what the commands print: the formats of -o, colours, tables, and errors with their exit statuses.
package output

import (
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf16"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

// Format is the value of -o.
type Format string

const (
	Text Format = ""
	JSON Format = "json"
	YAML Format = "yaml"
)

// AddFlag gives a command -o.
func (f *Format) AddFlag(cmd *cobra.Command) {
	cmd.Flags().StringVarP((*string)(f), "output", "o", "", "Print json or yaml instead of text.")
}

// Validate refuses a format that is not known.
func (f Format) Validate() error {
	if f != Text && f != JSON && f != YAML {
		return fmt.Errorf("unknown output format %q; use -o json or -o yaml", string(f))
	}
	return nil
}

// Write prints a value in this format. render gives its text for people.
func (f Format) Write(out io.Writer, value any, render func(Painter) string) error {
	if f != Text {
		return f.Encode(out, value)
	}
	_, err := io.WriteString(out, render(PainterFor(out)))
	return err
}

// Encode prints a value as JSON or YAML.
func (f Format) Encode(out io.Writer, value any) error {
	data, err := json.MarshalIndent(value, "", "    ")
	if err != nil {
		return err
	}
	// The encoder lets through the controls above ASCII, which terminals also obey.
	var text []byte
	for _, r := range string(data) + "\n" {
		if r == '\n' || unicode.IsPrint(r) || utf16.RuneLen(r) > 1 {
			text = append(text, string(r)...)
		} else {
			text = fmt.Appendf(text, `\u%04x`, r)
		}
	}
	// JSON is YAML too, and the conversion would undo some of those escapes.
	if f == YAML && len(text) == len(data)+1 {
		if text, err = yaml.JSONToYAML(text); err != nil {
			return err
		}
	}
	_, err = out.Write(text)
	return err
}

func (f FailedCheck) Error() string { return string(f) }
