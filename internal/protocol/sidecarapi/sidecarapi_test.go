package sidecarapi

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/protocol/record"
)

func TestReleasedAnnotationsAreReadAndWrittenAsTheyWere(t *testing.T) {
	at := time.Date(2026, 5, 4, 3, 2, 1, 0, time.UTC)
	for text, want := range map[string]Decision{
		`{"version":1,"wanted":false}`: {},
		`{"version":1,"wanted":true,"idleSince":"2026-05-04T03:02:01Z","approved":"0123456789ab","except":[{"kind":"Deployment","name":"web"}]}`: {
			Want: Want{Wanted: true, IdleSince: at}, Approved: "0123456789ab", Except: []Owner{{Kind: "Deployment", Name: "web"}},
		},
	} {
		got, state, err := DecisionCodec.Read(map[string]string{"sidecars.kubestow.io/decision": text}, AnnotationDecision)
		if diff := cmp.Diff(want, got); diff != "" || state != record.Valid {
			t.Errorf("state %d, %v (-want +got):\n%s", state, err, diff)
		}
		if got := DecisionCodec.Encode(want); got != text {
			t.Errorf("wrote %s, want %s", got, text)
		}
	}
	const text = "v1 0123456789ab 2 2026-05-04T03:02:01Z"
	if got, want := ParseStamp(text), (Stamp{Goal: "0123456789ab", Repairs: 2, At: at}); got != want || want.String() != text {
		t.Errorf("read the stamp as %+v, and wrote %s", got, want)
	}
}
