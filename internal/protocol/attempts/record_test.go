package attempts

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
)

var (
	now      = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	notFound = Failure{Reason: "NotFound", Message: "404"}
)

func object(annotation string) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{UID: "uid", Generation: 1, Annotations: map[string]string{v1alpha1.AnnotationAttempts: annotation}}
}

func after(failures ...Failure) Count {
	c := Count{}.For(object(""), now)
	for _, f := range failures {
		c = c.Begin().Fail(f, now)
	}
	return c
}

// The texts are as the first release writes them. It must be able to read ours too, so they stay the same.
func TestReleasedRecordsKeepTheirBytes(t *testing.T) {
	for text, want := range map[string]Record{
		`{"version":1,"uid":"uid","generation":2,"since":5,"attempts":3,"open":true,"failures":2,"failedAt":7,` +
			`"last":{"reason":"NotFound","message":"404"},"mismatch":{"sourceVersion":"v","digest":"d","repeated":true,"at":6}}`: {
			UID: "uid", Count: Count{Generation: 2, Since: 5, Attempts: 3, Open: true, Failures: 2, FailedAt: 7, Last: notFound, Mismatch: Mismatch{"v", "d", true, 6}},
		},
		`{"version":1,"uid":"uid","generation":1,"since":5,"attempts":1,"done":true}`: {UID: "uid", Count: Count{Generation: 1, Since: 5, Attempts: 1, Done: true}},
		`{"version":1,"uid":"uid","sender":{"generation":1,"since":5},"receiver":{"generation":1,"since":5,"attempts":1,"open":true},` +
			`"guard":{"reason":"NotFound","message":"404","resume":"r"},"approved":"a",` +
			`"manual":{"token":"t","id":"i","at":8,"bytesSent":9,"ownersLost":true,"sourceChanged":true},` +
			`"identities":[{"claim":"to","user":999,"group":998,"groups":[4],"root":true},{"claim":"","user":0,"group":0}],"issued":4}`: {
			UID: "uid", Sender: Count{Generation: 1, Since: 5}, Receiver: Count{Generation: 1, Since: 5, Attempts: 1, Open: true},
			Guard: Trip{notFound, "r"}, Approved: "a", Manual: ManualPass{"t", "i", 8, 9, true, true}, Issued: 4,
			Identities: [2]Identity{{Claim: "to", User: 999, Group: 998, Groups: []int64{4}, Root: true}},
		},
	} {
		got, err := Read(object(text), now)
		if diff := cmp.Diff(want, got); err != nil || diff != "" || got.Encode() != text {
			t.Errorf("%s\nis written back as\n%s\n%v (-want +got):\n%s", text, got.Encode(), err, diff)
		}
	}
}

func TestReleasedIdentityKeepsItsBytes(t *testing.T) {
	const text = `{"claim":"c","user":1,"group":2,"fromSource":true,"lossy":true,"open":true,"seen":3,"noRoot":true,"changes":4}`
	got, _, err := IdentityCodec.Read(map[string]string{"key": text}, "key")
	if again := IdentityCodec.Encode(got); err != nil || again != text {
		t.Errorf("got %s, %v", again, err)
	}
}

func TestRead(t *testing.T) {
	long := Failure{Reason: "ChecksumMismatch", Message: strings.Repeat("€", 2000), SourceVersion: "v", ObservedDigest: "d"}
	r := Record{UID: "uid", Count: after(notFound, long).Begin()}
	text := r.Encode()
	if got, err := Read(object(text), now); err != nil || !cmp.Equal(r, got) {
		t.Error(err, cmp.Diff(r, got))
	}
	for _, other := range []string{"2", "0", `"v2"`} {
		_, err := Read(object(`{"version":`+other+`,"attempts":{"begun":3}}`), now)
		if want := "kubestow.io/attempts has version " + other + ", and this release reads version 1"; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, garbage := range []string{
		"", "null", "[1]", text[:len(text)/2],
		strings.Replace(text, `"uid":"uid"`, `"uid":"the original's"`, 1),
		strings.Replace(text, `"failures":2`, `"failures":-2`, 1),
		strings.Replace(text, `"attempts":3`, `"attempts":2147483647`, 1),
		strings.Replace(text, `"failedAt":`, `"failedAt":9`, 1),
	} {
		if got, err := Read(object(garbage), now); err != nil || !cmp.Equal(got, Record{UID: "uid"}) {
			t.Errorf("%.100q gave %+v, %v", garbage, got, err)
		}
	}
}

func TestABadCountDoesNotLiftAGuard(t *testing.T) {
	got, err := Read(object(`{"version":1,"uid":"uid","sender":{"failures":-1},"guard":{"reason":"SourceEmpty"}}`), now)
	if err != nil || got.Sender != (Count{}) || got.Guard.Reason != "SourceEmpty" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestRepeatedStepsCountOnce(t *testing.T) {
	if c := after().Begin().Begin().Fail(notFound, now).Fail(notFound, now); c != after(notFound) {
		t.Errorf("got %+v", c)
	}
}
