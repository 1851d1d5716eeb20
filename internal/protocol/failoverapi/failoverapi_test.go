package failoverapi

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"kubestow.io/kubestow/internal/protocol/record"
)

func TestReleasedRecordsAreReadAndWrittenAsTheyWere(t *testing.T) {
	roundTrip(t, MarkCodec, `{"version":1,"namespace":"ns","pod":"db-0","podUID":"p","claim":"data-db-0","nodeUID":"n","lostAt":1000000000}`,
		Mark{Namespace: "ns", Pod: "db-0", PodUID: "p", Claim: "data-db-0", NodeUID: "n", LostAt: 1e9})
	roundTrip(t, StreakCodec, `{"version":1,"count":2,"last":"2001-09-09T01:46:50.5Z","lostAt":1000000000}`,
		Streak{Count: 2, Last: time.Unix(1e9+10, 5e8).UTC(), LostAt: 1e9})
}

func roundTrip[T any](t *testing.T, codec record.Codec[T], text string, want T) {
	t.Helper()
	got, state, err := codec.Read(map[string]string{"key": text}, "key")
	if diff := cmp.Diff(want, got); diff != "" || state != record.Valid {
		t.Errorf("state %d, %v (-want +got):\n%s", state, err, diff)
	}
	if got := codec.Encode(want); got != text {
		t.Errorf("wrote %s, want %s", got, text)
	}
}
