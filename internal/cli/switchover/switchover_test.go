package switchover

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/clitest"
	"kubestow.io/kubestow/internal/protocol/claimmark"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

const sourceUID types.UID = "PersistentVolumeClaim-a"

func annotated(claim, key, value string) string {
	return clitest.Object("PersistentVolumeClaim", claim, fmt.Sprintf("annotations: {%s: %q}", key, value), "")
}

func sourceOnStandby(uid types.UID, sync string) string {
	return annotated("a", claimmark.StandbyKey, claimmark.Standby{ClaimUID: uid, Sync: sync}.Encode())
}

func promoted(mark claimmark.Promotion) string {
	return annotated("b", claimmark.PromotionKey, mark.Encode())
}

// The API fails a test that writes.
func TestWhatIsSaidWithNoWrite(t *testing.T) {
	planned, standby, released := promoted(claimmark.Promotion{Request: "r", Source: sourceUID}), sourceOnStandby(sourceUID, "db"), sourceOnStandby("another", "db")
	writer := clitest.Object("Pod", "app", "", "spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: a}}]}")
	unlocked := "{kind: Namespace, apiVersion: v1, metadata: {name: shop, labels: null}}"
	pointInTime := &moverapi.Copy{State: moverapi.CopyPointInTime, Time: clitest.Now}
	for name, c := range map[string]struct {
		args    string
		objects []string
		fails   bool
		says    string
	}{
		"a promotion that has ended":           {"promote db", []string{planned, standby}, false, "has ended already: claim b in namespace shop may be used"},
		"a source that was used again":         {"promote db", []string{planned, released}, true, "claim a in namespace shop is no longer on standby"},
		"a source that another Sync has moved": {"promote db", []string{sourceOnStandby(sourceUID, "other")}, true, "on standby for Sync other"},
		"a copy that a pod has had":            {"promote db --force", []string{promoted(claimmark.Promotion{Pod: "app", Copy: pointInTime})}, false, "Pod app may have written"},
		"a pass into an earlier claim":         {"promote db --force", []string{promoted(claimmark.Promotion{Request: "r"})}, false, "No pass is known"},
		"back to a source that was released":   {"reverse db", []string{planned, released}, true, "no longer on standby; save them, and then give --overwrite"},
		"back to a source with a writer":       {"reverse db", []string{planned, standby, writer}, true, "pod app writes it; save them"},
		"back to a source with no lock":        {"reverse db", []string{planned, standby, unlocked}, true, "nothing has kept pods from it"},
		"back from half a copy":                {"reverse db --overwrite", []string{promoted(claimmark.Promotion{Pod: "app", Finishing: true})}, true, "has not ended"},
	} {
		t.Run(name, func(t *testing.T) {
			command := NewPromoteCommand
			if strings.HasPrefix(c.args, "reverse") {
				command = NewReverseCommand
			}
			api := clitest.NewAPI(t, command,
				"{kind: Namespace, apiVersion: v1, metadata: {name: shop, labels: {kubestow.io/profile: default}}}",
				clitest.Object("PersistentVolumeClaim", "a", "", ""), clitest.Object("PersistentVolumeClaim", "b", "", ""),
				clitest.Object("Sync", "db", "", "spec: {source: {claimName: a}, target: {claimName: b}}, status: {lastPassTime: '2001-01-01T00:00:00Z'}"))
			api.Put(c.objects...)
			api.Refuse(http.StatusForbidden, "create persistentvolumeclaims")
			api.Watcher = func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
			if said, status := api.Stow(c.args + " --timeout 10s"); (status != 0) != c.fails || !strings.Contains(said, c.says) {
				t.Errorf("the exit status is %d, and it should have said %q:\n%s", status, c.says, said)
			}
		})
	}
}

func TestTheWayBackStillAsksForSnapshots(t *testing.T) {
	sync := &v1alpha1.Sync{Spec: v1alpha1.SyncSpec{Source: v1alpha1.SyncSource{ClaimName: "a", VolumeSnapshotClassName: "fast"}}}
	if got := withDefaultClasses(sync).Spec.Source; got != (v1alpha1.SyncSource{ClaimName: "a", CopyMethod: v1alpha1.CopySnapshot}) {
		t.Errorf("the source is %+v", got)
	}
}
