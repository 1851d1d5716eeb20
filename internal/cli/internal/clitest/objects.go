package clitest

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubestow.io/kubestow/internal/cli/internal/chart"
	"kubestow.io/kubestow/internal/cli/internal/transfer"
)

// Now is the time on the clock of an API.
var Now = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// Ago is a time for a manifest.
func Ago(d time.Duration) string { return strconv.Quote(Now.Add(-d).Format(time.RFC3339)) }

func Lease(of chart.Component, age time.Duration) string {
	return fmt.Sprintf(`{kind: Lease, apiVersion: coordination.k8s.io/v1, metadata: {name: %s, namespace: kubestow-system},
		spec: {holderIdentity: a, leaseDurationSeconds: 15, renewTime: %q}}`, of.Lease(), Now.Add(-age).Format(metav1.RFC3339Micro))
}

// Object is an object in namespace shop. metadata and rest are fields in YAML's flow style.
func Object(kind, name, metadata, rest string) string {
	apiVersion := "v1"
	if slices.Contains(transfer.Kinds, transfer.Kind(kind)) {
		apiVersion = "kubestow.io/v1alpha1"
	}
	return fmt.Sprintf("{kind: %s, apiVersion: %s, metadata: {name: %s, namespace: shop, %s}, %s}", kind, apiVersion, name, metadata, rest)
}

// NotReady gives the fields of a status with that reason.
func NotReady(condition, reason, message string) string {
	return fmt.Sprintf(`conditions: [{type: Ready, status: "False", reason: %s, message: %q}, {type: %s, status: "True"}]`, reason, message, condition)
}

func Node(name, ready string) string {
	return fmt.Sprintf(`{kind: Node, apiVersion: v1, metadata: {name: %s, labels: {zone: z-%[1]s, kubernetes.io/os: linux}}, status: {conditions: [{type: Ready, status: %q, lastTransitionTime: %s}]}}`,
		name, ready, Ago(4*time.Minute))
}

func NodeDisk(node string, age time.Duration) string {
	return fmt.Sprintf(`{kind: NodeDisk, apiVersion: kubestow.io/v1alpha1, metadata: {name: %s}, status: {measuredAt: %s,
		filesystems: [{capacityBytes: 10240, freeBytes: 8192, marginBytes: 1024, pools: [{name: data, storageClasses: [local]}]}]}}`, node, Ago(age))
}

func Profile(spec string) string {
	return "{kind: Profile, apiVersion: kubestow.io/v1alpha1, metadata: {name: production}, spec: " + spec + "}"
}

const (
	Namespace = "{kind: Namespace, apiVersion: v1, metadata: {name: shop, labels: {kubestow.io/profile: production}}}"

	// These are fields of pods.
	Selected    = `labels: {kubestow.io/failover: "true"}`
	OnShare     = "volumes: [{name: share, nfs: {server: files, path: /a}}]"
	OnClaim     = "volumes: [{name: disk, persistentVolumeClaim: {claimName: disk}}]"
	Hold        = "tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists}]"
	FencingGate = "schedulingGates: [{name: kubestow.io/fencing}]"
	ImportGate  = "schedulingGates: [{name: kubestow.io/import}]"
)

func ImportAt(percent int) string {
	return Object("Import", "debian", `labels: {app: vm}, managedFields: [{time: `+Ago(0)+`, fieldsV1: {"f:status": {}}}]`,
		fmt.Sprintf("status: {attempts: 1, progress: %d%%, bytesDone: %d, bytesTotal: %d, %s}", percent, percent<<20, 100<<20, NotReady("Reconciling", "Importing", "attempt 1")))
}
