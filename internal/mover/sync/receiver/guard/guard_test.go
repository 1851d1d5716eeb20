package guard

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"kubestow.io/kubestow/internal/protocol/moverapi"
)

func TestJudge(t *testing.T) {
	const tooMany, empty, swapped = moverapi.ReasonTooManyDeletions, moverapi.ReasonSourceEmpty, moverapi.ReasonSourceSwapped
	now := time.Unix(1_800_000_000, 0)
	ago := func(minutes, files int64) State {
		return State{Deletions: []Minute{{Minute: minute(now) - minutes, Files: files}}}
	}
	files := func(from, to FileID) (ids []FileID) {
		for id := from; id < to; id++ {
			ids = append(ids, id)
		}
		return ids
	}
	lose := func(n FileID, of int64) Proposal {
		return Proposal{Deleted: files(0, n), Old: files(0, n), TargetFiles: of}
	}
	churn := func(old, young FileID, made int64) Proposal {
		return Proposal{Deleted: files(0, old+young), Old: files(0, old), Young: files(old, old+young), Made: made}
	}
	drain := func(n FileID, young bool) Proposal {
		p := Proposal{SourceEmpty: true, Deleted: files(0, n)}
		if young {
			p.Young = p.Deleted
		}
		return p
	}
	from := func(source string, n FileID) Proposal { return Proposal{SourceID: source, Deleted: files(0, n)} }
	approved := func(reason moverapi.Reason, shown []FileID) State {
		return State{Approved: reason, ApprovedFiles: int64(len(shown)), Shown: shown}
	}
	swap := State{SourceID: "a", Approved: swapped, ApprovedFiles: 900, ApprovedSource: "b"}
	for name, c := range map[string]struct {
		state    State
		limit    string
		proposal Proposal
		want     moverapi.Reason
	}{
		"at the percentage":         {State{}, "10%", lose(100, 1000), ""},
		"past the percentage":       {State{}, "10%", lose(101, 1000), tooMany},
		"no limit":                  {State{}, "", lose(999, 1000), ""},
		"nothing is lost":           {ago(5, 99), "0", Proposal{Deleted: files(0, 900)}, ""},
		"ten are always allowed":    {State{}, "0", lose(10, 11), ""},
		"eleven are not":            {State{}, "0%", lose(11, 1000), tooMany},
		"the base does not shrink":  {ago(5, 99), "10%", lose(1, 901), ""},
		"within the hour":           {ago(60, 50), "50", lose(1, 0), tooMany},
		"after the hour":            {ago(61, 50), "50", lose(50, 0), ""},
		"the clock went back":       {ago(-600, 50), "50", lose(1, 0), tooMany},
		"young files are replaced":  {ago(5, 99), "0", churn(0, 900, 900), ""},
		"young files are not":       {State{}, "50", churn(0, 900, 849), tooMany},
		"old files are replaced":    {State{}, "50", churn(51, 0, 900), tooMany},
		"old and young add up":      {State{}, "50", churn(30, 30, 9), tooMany},
		"approved, and churn":       {approved(tooMany, files(0, 900)), "10", churn(900, 50, 50), ""},
		"approved, and a fall":      {approved(tooMany, files(0, 900)), "10", churn(900, 50, 39), tooMany},
		"empty":                     {State{}, "", drain(1, false), empty},
		"both are empty":            {State{}, "10%", drain(0, true), ""},
		"a spool":                   {State{}, "10%", drain(10, true), ""},
		"too many for a spool":      {State{}, "", drain(11, true), empty},
		"a swapped spool":           {State{SourceID: "a"}, "", drain(1, true), empty},
		"swapped":                   {State{SourceID: "a"}, "", from("b", 1), swapped},
		"swapped, to overwrite":     {State{SourceID: "a"}, "", Proposal{SourceID: "b", Replaced: files(0, 1)}, swapped},
		"swapped, nothing to lose":  {State{SourceID: "a"}, "10%", from("b", 0), ""},
		"approved":                  {approved(tooMany, files(0, 900)), "10", lose(900, 1000), ""},
		"approved, and the allowed": {approved(tooMany, files(0, 900)), "10", lose(910, 1000), ""},
		"approved, and more":        {approved(tooMany, files(0, 900)), "10", lose(911, 1000), tooMany},
		"approved, but others":      {approved(tooMany, files(500, 1000)), "10", lose(500, 1000), tooMany},
		"approved, of no number":    {State{Approved: tooMany}, "10", lose(11, 1000), tooMany},
		"approved, but now empty":   {approved(tooMany, files(0, 9)), "10%", drain(9, false), empty},
		"approved, but now swapped": {State{Approved: tooMany, ApprovedFiles: 9, SourceID: "a"}, "10%", from("b", 1), swapped},
		"an approved swap":          {swap, "10%", from("b", 900), ""},
		"a swap that has grown":     {swap, "", from("b", 911), swapped},
		"a third source":            {swap, "", from("c", 1), swapped},
		"was empty, now half back":  {approved(empty, files(0, 1000)), "10%", lose(500, 1000), tooMany},
	} {
		var limit *moverapi.DeleteLimit
		if c.limit != "" {
			parsed, err := moverapi.ParseMaxDelete(c.limit)
			if err != nil {
				t.Fatal(err)
			}
			limit = &parsed
		}
		var got moverapi.Reason
		if guard := c.state.Judge(c.proposal, limit, now).Guard; guard != nil {
			got = guard.Reason
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestYoungFilesCountAsTheFallFromTheHoursPeak(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var s State
	// sizes are the tree's at the start of each minute, and one pass follows in it.
	sizes := []int64{0}
	for i := range 1000 {
		now, change := time.Unix(1_800_000_000+60*int64(i), 0), random.Int64N(41)-20
		if loss := (Loss{Young: -change}); s.Alters(loss) {
			s.Charge(loss, now)
		}
		sizes = append(sizes, sizes[i]+change)
		var got int64
		for _, m := range s.recent(now) {
			got += m.Files
		}
		if want := slices.Max(sizes[max(i-60, 0):]) - sizes[i+1]; got != want {
			t.Fatalf("minute %d: %d files count, want %d", i, got, want)
		}
	}
}

func TestOnlyANewTokenResumes(t *testing.T) {
	for token, want := range map[string]bool{"": false, "old": false, "new": true} {
		s := State{Tripped: &Trip{Problem: moverapi.Problem{Reason: moverapi.ReasonSourceEmpty}, Resume: "old"}}
		if s.Resume(token); (s.Tripped == nil) != want || (s.Approved != "") != want {
			t.Errorf("%q gives %+v", token, s)
		}
	}
	var untripped State
	if untripped.Resume("new"); untripped.Approved != "" {
		t.Error("a token approves a guard that has not tripped")
	}
}
