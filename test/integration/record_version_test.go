package integration

import (
	"context"
	"testing"
	"time"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/protocol/record"
	"kubestow.io/kubestow/internal/protocol/sidecarapi"
)

const futureRecord = `{"version":2}`

func TestImportKeepsARecordOfAnotherVersion(t *testing.T) {
	s := newImportScene(t)
	im := s.importInto("future", "data")
	im.Annotations = map[string]string{v1alpha1.AnnotationAttempts: futureRecord}
	s.create(s.claim("data"), im)
	s.awaitReason(im, record.ReasonUnknownVersion, v1alpha1.AnnotationAttempts+" has version 2")
	if got := im.Annotations[v1alpha1.AnnotationAttempts]; got != futureRecord || len(s.movers()) > 0 {
		t.Errorf("the record is now %s, and there are %d movers", got, len(s.movers()))
	}
	s.patch(im, `{"metadata":{"annotations":null}}`)
	s.awaitReason(im, "Imported", "")
}

func TestSidecarKeepsADecisionOfAnotherVersion(t *testing.T) {
	s := newSidecarScene(t, sharedCluster(t))
	sidecar := s.sidecar("proxy", time.Minute)
	sidecar.Annotations = map[string]string{sidecarapi.AnnotationDecision: futureRecord}
	s.create(sidecar)
	t.Cleanup(func() { must(t, s.c.Client.Delete(context.Background(), sidecar)) })
	s.wantReason(sidecar, record.ReasonUnknownVersion, sidecarapi.AnnotationDecision+" has version 2")
	if got := sidecar.Annotations[sidecarapi.AnnotationDecision]; got != futureRecord {
		t.Errorf("the decision is now %s", got)
	}
}
