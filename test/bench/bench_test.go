package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReportsMarkWhatFellShort(t *testing.T) {
	floor, ceiling := &target{ratio: 5}, &target{ratio: 2, ceiling: true}
	outcomes := []outcome{
		{benchmark: "a", figures: []figure{
			{name: "fast", ours: 500, peer: 100, unit: "/s", target: floor},
			{name: "slow", ours: 499, peer: 100, unit: "/s", target: floor},
			{name: "no-peer", ours: 500, unit: "/s", target: floor},
			{name: "small", ours: 1, peer: 4, unit: "MiB", target: ceiling},
			{name: "large", ours: 12, peer: 4, unit: "MiB", target: ceiling},
			{name: "aside", ours: 1, peer: 2, unit: "s"},
		}},
		{benchmark: "b", failed: true},
	}

	var table strings.Builder
	if err := printTable(&table, outcomes); err != nil {
		t.Fatal(err)
	}
	wantTable := `FIGURE      KUBESTOW   PEER       RATIO    TARGET        RESULT
a/fast      500 /s     100 /s     5.00x    at least 5x   met
a/slow      499 /s     100 /s     4.99x    at least 5x   MISSED
a/no-peer   500 /s     0 /s       +Infx    at least 5x   MISSED
a/small     1.00 MiB   4.00 MiB   0.250x   at most 2x    met
a/large     12.0 MiB   4.00 MiB   3.00x    at most 2x    MISSED
a/aside     1.00 s     2.00 s     0.500x   -             -
b           -          -          -        -             FAILED
`
	if diff := cmp.Diff(wantTable, table.String()); diff != "" {
		t.Errorf("table (-want +got):\n%s", diff)
	}

	path := filepath.Join(t.TempDir(), "bench.json")
	if err := writeResults(path, outcomes); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var got []map[string]any
	if err := json.Unmarshal(text, &got); err != nil {
		t.Fatal(err)
	}
	want := []map[string]any{
		{"name": "a/fast", "value": 5.0, "target": 5.0, "met": true},
		{"name": "a/slow", "value": 4.99, "target": 5.0, "met": false},
		{"name": "a/no-peer", "value": nil, "target": 5.0, "met": false},
		{"name": "a/small", "value": 0.25, "target": 2.0, "met": true},
		{"name": "a/large", "value": 3.0, "target": 2.0, "met": false},
		{"name": "a/aside", "value": 0.5, "target": nil, "met": true},
		{"name": "b", "value": nil, "target": nil, "met": false},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("results (-want +got):\n%s", diff)
	}
}

func TestContendersTakeTurns(t *testing.T) {
	for repeats, want := range map[int][]float64{1: {9, 20}, 2: {5, 25}, 3: {2, 20}} {
		var order string
		yielding := func(name string, values ...float64) contender {
			return contender{name, func(context.Context) (float64, error) {
				order += name
				return values[strings.Count(order, name)-1], nil
			}}
		}
		r := run{repeats: repeats, progress: io.Discard}
		got, err := r.medians(t.Context(), "s", yielding("a", 9, 1, 2), yielding("b", 20, 30, 10))
		if err != nil || !cmp.Equal(got, want) || order != strings.Repeat("ab", repeats) {
			t.Errorf("%d repeats: got %v, %v in the order %s; want %v in turns", repeats, got, err, order, want)
		}
	}
}

func TestWrongResultYieldsNoMedian(t *testing.T) {
	wrong := errors.New("wrong result")
	r := run{repeats: 1, progress: io.Discard}
	got, err := r.medians(t.Context(), "s", contender{"a", func(context.Context) (float64, error) { return 1, wrong }})
	if got != nil || !errors.Is(err, wrong) {
		t.Errorf("got %v, %v; want only the error", got, err)
	}
}

func TestPick(t *testing.T) {
	all := []benchmark{{name: "import"}, {name: "sync"}}
	for pattern, want := range map[string]string{
		"":      "import sync",
		"^s|zz": "sync",
		"zz":    `no benchmark matches "zz"; the names are import, sync`,
		"(":     "choosing benchmarks: error parsing regexp: missing closing ): `(`",
	} {
		picked, err := pick(all, pattern)
		var words []string
		for _, b := range picked {
			words = append(words, b.name)
		}
		if err != nil {
			words = append(words, err.Error())
		}
		if got := strings.Join(words, " "); got != want {
			t.Errorf("%q: got %q, want %q", pattern, got, want)
		}
	}
}
