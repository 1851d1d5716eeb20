package moverapi

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestSyncArgsRoundTrip(t *testing.T) {
	options := SyncOptions{
		Schedule: "0 * * * *", Once: true, Suspend: true, Exclude: []string{"--delete", `a,"b"`, "x\ny"}, BandwidthLimit: 5, GiveUpAfter: time.Hour,
		TLSDir: "/tls", StatusAddress: ":1", ManagerCert: "-----\n", ResultFile: "/r",
	}
	deletion := Deletion{Mirror: true, Retain: true, KeepDeleted: time.Hour, MaxDelete: "5%", Resume: "--once"}
	sender := SenderSpec{options, "-src", "host:1", "name", "id", time.Unix(1_790_000_000, 5).UTC(), time.Minute, true, true, deletion, OwnersMine, "/state"}
	gotSender, err := ParseSenderArgs(sender.Args())
	if diff := cmp.Diff(sender, gotSender); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	receiver := ReceiverSpec{options, "-dst", ":2", "client", deletion, "token", time.Second, 7 * time.Minute, OwnersStrict, true, 2, "/state"}
	gotReceiver, err := ParseReceiverArgs(receiver.Args())
	if diff := cmp.Diff(receiver, gotReceiver); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestSenderSpecRefusals(t *testing.T) {
	for args, want := range map[string]string{
		"a host:1":                        "--tls-dir",
		"a host:1 --tls-dir=t --delete":   "the receiver decides",
		"a host --tls-dir=t":              "must be a host:port",
		"a b --max-delete=101%":           "maxDelete",
		"a b --delete --retain":           "not both",
		"a b --keep-deleted=-1h":          "negative",
		"a b --owners=yours":              "strict or mine",
		"a b:1 --tls-dir=t --owners=mine": "the receiver decides",
		"a b --max-delete=-1":             "maxDelete",
		"a b --schedule=TZ=UTC":           "time zone",
		"a b --schedule=0,0,30,2,*":       "5 fields",
		"a b --schedule=0_0_30_2_*":       "never comes",
		"a b --schedule=@hourly --once":   "not both",
		"a b --snapshot-time=yesterday":   "with its zone",
		"a b --exclude=/":                 "must name something",
		"a b --exclude=[[:alpha:]]":       "cannot hold",
		"a ./b:1 --delete --max-delete=0": "",
	} {
		fields := strings.Fields("sync " + args)
		for i := range fields {
			fields[i] = strings.ReplaceAll(fields[i], "_", " ")
		}
		spec, err := ParseSenderArgs(fields)
		if err == nil {
			err = spec.Validate()
		}
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func TestSyncResultFitsATerminationMessage(t *testing.T) {
	guard := &Guard{Pending: 11, Limit: 10}
	text := SyncResult{Result: Result{Reason: ReasonTooManyDeletions, Message: strings.Repeat("<", 5000)}, Guard: guard}.Encode()
	if got, err := ParseSyncResult(string(text)); err != nil || !cmp.Equal(got.Guard, guard) || !got.Reason.IsGuard() {
		t.Errorf("got %+v, %v", got, err)
	}
}

// A manager pauses receivers of other releases.
func TestAPauseKeepsItsNamesOnTheWire(t *testing.T) {
	answer, _ := json.Marshal(PauseAnswer{State: PauseGranted, Token: "t"})
	release, _ := json.Marshal(ReleaseRequest{Token: "t"})
	got := []string{PausePath, string(answer), ReleasePath, string(release), string(PhasePaused)}
	want := []string{"/v1/barrier", `{"state":"Held","hold":"t"}`, "/v1/barrier/release", `{"hold":"t"}`, "Holding"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
