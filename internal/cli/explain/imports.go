package explain

import (
	"cmp"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/cli/internal/pending"
	"kubestow.io/kubestow/internal/policy/claims"
	"kubestow.io/kubestow/internal/policy/fencing"
	"kubestow.io/kubestow/internal/policy/imported"
	"kubestow.io/kubestow/internal/policy/mesh"
	"kubestow.io/kubestow/internal/policy/moverpod"
	"kubestow.io/kubestow/internal/policy/profile"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// A dataProblem is something wrong with the data in a pod's volumes, for which the pod does not wait.
type dataProblem struct {
	// Reason is BlocksImport, DataFromOtherSource, ReplicasDiffer, CopyDamaged or DatasetWithdrawn.
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

const inTemplate = ", in the pod's template if it has one, and replace the pod."

// importFixes go by the mover's reason. Its message has the particulars.
var importFixes = map[moverapi.Reason]string{
	moverapi.ReasonInvalidSpec:      "Correct the import's annotations" + inTemplate,
	moverapi.ReasonNotFound:         "Put the data at the source, or correct " + v1alpha1.AnnotationImportFrom + inTemplate,
	moverapi.ReasonUnauthorized:     "Name a Secret with credentials in " + v1alpha1.AnnotationImportSecret + inTemplate,
	moverapi.ReasonNetwork:          "Make sure that the source is up and its certificate is trusted, and that DNS, NetworkPolicies and any mesh let the pod reach it.",
	moverapi.ReasonChecksumMismatch: checksumFix,
	moverapi.ReasonVersionRejected:  checksumFix,
	moverapi.ReasonSourceUnstable:   "Wait until the source has stopped changing, or name a fixed version of it.",
	moverapi.ReasonNoSpace:          "Make the volume larger, or free space in it. The import goes on from where it stopped.",
	moverapi.ReasonTooLarge:         "Raise the volume's sizeLimit" + inTemplate,
	moverapi.ReasonTargetNotEmpty:   "Move the files that are in the way out of the volume, or use a new volume.",
	moverapi.ReasonTargetUnwritable: "Give the pod a runAsUser or an fsGroup that can write the volume" + inTemplate,
	moverapi.ReasonBadArchive:       "Replace the file at the source or, to take it as it is, remove " + v1alpha1.AnnotationImportUnpack + inTemplate,
	moverapi.ReasonBadKey:           "Rename that object at the source, or leave it out with " + v1alpha1.AnnotationImportExclude + inTemplate,
}

const checksumFix = "Put the right data at the source, or correct " + v1alpha1.AnnotationImportChecksum + inTemplate

// explainFailedImport reports whether the last run of the pod's injected import has failed.
func (x *explainer) explainFailedImport() bool {
	run := imported.LastRun(x.pod)
	if run == nil || run.ExitCode == 0 {
		return false
	}
	result, err := moverapi.ParseResult(run.Message)
	cause, fix := fmt.Sprintf("%s: %s", result.Reason, moverpod.Redact(result.Message)), importFixes[result.Reason]
	secret := strings.TrimSpace(x.pod.Annotations[v1alpha1.AnnotationImportSecret])
	switch obstacle := mesh.ObstacleTo(x.pod, profile.ImportContainer); {
	case run.Reason == "OOMKilled":
		cause, fix = "it ran out of memory", "Raise the memory limit in the Profile's importer.resources, and replace the pod."
	case err != nil || result.Succeeded:
		cause = fmt.Sprintf("it ended with status %d: %s", run.ExitCode, cmp.Or(strings.TrimSpace(run.Reason+" "+moverpod.Redact(run.Message)), "no reason was given"))
	case result.Reason == moverapi.ReasonUnauthorized && secret != "":
		fix = "Correct the Secret " + secret + ", or the rights of its account. Deleting the pod saves the wait for kubelet's next try."
	case result.Reason == moverapi.ReasonNetwork && obstacle != nil:
		fix = "The import has no network, as " + obstacle.Cause + ". To give it one, " + obstacle.Fix + inTemplate
	}
	x.wait(podWait{Reason: waitInjectedImport, Message: "Its injected import has failed.", Details: []string{cause}})
	if fix != "" {
		x.advise(fix, "")
	}
	x.advise("For more, see the import's log.", x.kubectl("logs "+x.pod.Name+" -c "+profile.ImportContainer))
	return true
}

// explainImportedData compares what the pod has started on with what it asks for, and with what its replicas have.
func (x *explainer) explainImportedData() {
	data := imported.DataOf(x.pod)
	if why := data.Outdated(); why != "" {
		x.Problems = append(x.Problems, dataProblem{"DataFromOtherSource", output.Sentence(why)})
		x.advise("To have this pod import again, "+imported.HowToImportAgain+".", "")
	}
	if data.Set == (imported.Set{}) {
		return
	}
	neighbours, err := x.neighbours()
	x.read("what its replicas imported", err)
	replicas := map[string]imported.Data{}
	for i := range neighbours {
		replicas[neighbours[i].Name] = imported.DataOf(&neighbours[i])
	}
	if how := imported.Differences(data.Set, replicas); how != "" {
		x.Problems = append(x.Problems, dataProblem{"ReplicasDiffer", output.Sentence(how)})
		x.advise("For each replica that has the wrong data, "+imported.HowToImportAgain+".", "")
	}
}

// explainBlockedImports names the Imports that wait for the pod to let go of a claim.
func (x *explainer) explainBlockedImports() {
	if !claims.DelaysImports(x.pod) || fencing.IsMover(x.pod) || len(claims.OfPod(x.pod)) == 0 {
		return
	}
	var blocked []*v1alpha1.Import
	imports, err := x.imports()
	if err == nil && len(imports) > 0 {
		blocked, err = pending.AwaitedImports(x.pod, imports, x.storage)
	}
	if !x.read("whether an Import waits for it", err) || len(blocked) == 0 {
		return
	}
	for _, im := range blocked {
		x.Problems = append(x.Problems, dataProblem{"BlocksImport", fmt.Sprintf(
			"Import %s has not filled claim %s, and waits until this pod no longer uses it. The pod gets the claim as it is.", im.Name, im.Spec.Target.ClaimName)})
	}
	switch rules, err := x.rules(); {
	case x.State == podTerminating:
		x.advise("Wait for the pod to stop.", "")
	case metav1.GetControllerOfNoCopy(x.pod) == nil:
		x.advise("Delete the pod, and create it again once the Import is Ready. It has no controller, so nothing brings it back.", x.deletion(x.pod))
	case err == nil && rules.OptedIn && !fencing.ChoseItsNode(x.pod):
		x.advise("Delete the pod. Its replacement waits until the claim is filled.", x.deletion(x.pod))
	default:
		x.advise("Scale its workload to zero until the Import is Ready. A replacement for the pod might not wait.", "")
	}
}
