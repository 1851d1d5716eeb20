package record

import (
	"strings"
	"testing"
)

type note struct {
	Pod   string `json:"pod,omitempty"`
	Count int    `json:"count,omitempty"`
}

var (
	versioned   = Codec[note]{Version: 1}
	unversioned = Codec[note]{Version: 1, ReleasedUnversioned: true}
	successor   = Codec[note]{Version: 2, ReleasedUnversioned: true}
)

func TestRead(t *testing.T) {
	for _, c := range []struct {
		codec Codec[note]
		text  string
		want  note
		state State
	}{
		{versioned, `{"version":1,"pod":"a","later":true}`, note{Pod: "a"}, Valid},
		{versioned, ``, note{}, Damaged},
		{versioned, `[1]`, note{}, Damaged},
		{versioned, `{"version":1,"pod":"a"`, note{}, Damaged},
		{versioned, `{"version":1,"pod":"a","count":"many"}`, note{}, Damaged},
		{versioned, `{"pod":"a"}`, note{}, Damaged},
		{versioned, `{"version":2,"pod":{"name":"a"}}`, note{}, UnknownVersion},
		{versioned, `{"version":"1"}`, note{}, UnknownVersion},
		{unversioned, `{"pod":"a"}`, note{Pod: "a"}, Valid},
		{unversioned, `{"version":1,"pod":"a"}`, note{Pod: "a"}, Valid},
		{unversioned, `{"version":2,"pod":"a"}`, note{}, UnknownVersion},
		{successor, `{"pod":"a"}`, note{}, UnknownVersion},
	} {
		got, state, err := c.codec.Read(map[string]string{"key": c.text}, "key")
		if got != c.want || state != c.state || (err != nil) != (c.state == UnknownVersion) {
			t.Errorf("%+v read %s as %+v, state %d, error %v; want %+v, state %d", c.codec, c.text, got, state, err, c.want, c.state)
		}
	}
	if got, state, err := versioned.Read(nil, "key"); got != (note{}) || state != Absent || err != nil {
		t.Errorf("a missing key read as %+v, state %d, error %v", got, state, err)
	}
}

func TestUnknownVersionNamesTheKeyAndBothVersions(t *testing.T) {
	_, _, err := versioned.Read(map[string]string{"key": `{"version":7}`}, "key")
	if want := "the annotation key has version 7, and this release reads version 1; "; err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want it to begin %q", err, want)
	}
}

func TestEncode(t *testing.T) {
	for _, c := range []struct {
		codec Codec[note]
		value note
		want  string
	}{
		{versioned, note{}, `{"version":1}`},
		{versioned, note{"a", 2}, `{"version":1,"pod":"a","count":2}`},
		{unversioned, note{Pod: "a"}, `{"pod":"a"}`},
		{successor, note{Pod: "a"}, `{"version":2,"pod":"a"}`},
	} {
		text := c.codec.Encode(c.value)
		if back, state, _ := c.codec.Read(map[string]string{"key": text}, "key"); text != c.want || back != c.value || state != Valid {
			t.Errorf("%+v encoded as %s and read back as %+v, state %d; want %s", c.value, text, back, state, c.want)
		}
	}
}
