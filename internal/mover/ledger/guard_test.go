package ledger

import (
	"testing"
	"time"

	"kubestow.io/kubestow/internal/moverapi"
)

func TestJudge(t *testing.T) {
	const tooMany, empty, swapped = moverapi.ReasonTooManyDeletions, moverapi.ReasonSourceEmpty, moverapi.ReasonSourceSwapped
	now := time.Unix(1_800_000_000, 0)
	ago := func(minutes, files int64) State { return State{Deletions: []Minute{{minute(now) - minutes, files}}} }
	for name, c := range map[string]struct {
		state    State
		limit    string
		proposal Proposal
		want     moverapi.Reason
	}{
		"at the percentage":         {State{}, "10%", Proposal{Files: 100, TargetFiles: 1000}, ""},
		"past the percentage":       {State{}, "10%", Proposal{Files: 101, TargetFiles: 1000}, tooMany},
		"ten are always allowed":    {State{}, "0", Proposal{Files: 10, TargetFiles: 11}, ""},
		"eleven are not":            {State{}, "0%", Proposal{Files: 11, TargetFiles: 1000}, tooMany},
		"the base does not shrink":  {ago(5, 99), "10%", Proposal{Files: 1, TargetFiles: 901}, ""},
		"within the hour":           {ago(60, 50), "50", Proposal{Files: 1}, tooMany},
		"after the hour":            {ago(61, 50), "50", Proposal{Files: 50}, ""},
		"the clock went back":       {ago(-600, 50), "50", Proposal{Files: 1}, tooMany},
		"empty":                     {State{}, "100%", Proposal{SourceEmpty: true, Files: 1, TargetFiles: 1}, empty},
		"both are empty":            {State{}, "10%", Proposal{SourceEmpty: true}, ""},
		"swapped":                   {State{SourceID: "a"}, "10%", Proposal{SourceID: "b", Files: 1}, swapped},
		"swapped, nothing to lose":  {State{SourceID: "a"}, "10%", Proposal{SourceID: "b"}, ""},
		"approved":                  {State{Approved: tooMany}, "10%", Proposal{Files: 900, TargetFiles: 1000}, ""},
		"approved, but now empty":   {State{Approved: tooMany}, "10%", Proposal{SourceEmpty: true, Files: 9}, empty},
		"approved, but now swapped": {State{Approved: tooMany, SourceID: "a"}, "10%", Proposal{SourceID: "b", Files: 1}, swapped},
		"an approved swap":          {State{Approved: swapped, SourceID: "a"}, "10%", Proposal{SourceID: "b", Files: 900}, ""},
		"was empty, now half back":  {State{Approved: empty}, "10%", Proposal{Files: 500, TargetFiles: 1000}, tooMany},
	} {
		limit, err := moverapi.ParseMaxDelete(c.limit)
		if err != nil {
			t.Fatal(err)
		}
		var got moverapi.Reason
		if problem := c.state.Judge(c.proposal, limit, now); problem != nil {
			got = problem.Reason
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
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
