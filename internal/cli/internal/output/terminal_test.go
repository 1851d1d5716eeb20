package output

import (
	"testing"
)

func TestColour(t *testing.T) {
	for _, tc := range []struct {
		terminal bool
		env      map[string]string
		want     bool
	}{
		{true, nil, true},
		{false, nil, false},
		{true, map[string]string{"NO_COLOR": "1"}, false},
		{true, map[string]string{"TERM": "dumb"}, false},
	} {
		if got := wantsColour(tc.terminal, func(name string) string { return tc.env[name] }); got != tc.want {
			t.Errorf("%+v: got %v", tc, got)
		}
	}
}
