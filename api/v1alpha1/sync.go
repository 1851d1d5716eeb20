package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	// AnnotationResume, set to a new value on a Sync, lifts the guard that its status shows.
	AnnotationResume = KeyPrefix + "resume"
	// LabelSync names the Sync that a pod, Service, Secret, claim or VolumeSnapshot was made for.
	LabelSync = "mover." + KeyPrefix + "sync"
	// LabelSnapshot is SnapshotGood on a Sync's VolumeSnapshots that are fit to restore from.
	LabelSnapshot = KeyPrefix + "snapshot"
	// SnapshotGood marks a snapshot that was cut between passes and is ready to use.
	SnapshotGood = "good"
	// ConditionSnapshotted is present on a Sync that asks for snapshots. It is
	// true while there is a good one and the last try did not fail. Under a
	// manual trigger, only a snapshot of that token's pass counts.
	ConditionSnapshotted = "Snapshotted"
	// ConditionPointInTime is true while the copy is the source as it was at one
	// moment. Its message says of when, or why not.
	ConditionPointInTime = "PointInTime"
)

// Sync keeps a copy of a claim, in this cluster or another. Whoever may create
// one can run mover pods, and expose one by a Service, in its namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=kubestow
// +kubebuilder:subresource:status
// +kubebuilder:selectablefield:JSONPath=`.spec.target.claimName`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 47 && !self.metadata.name.contains('.')",message="the name must have at most 47 characters and no dot, to fit in the names of a Service and of snapshots"
// +kubebuilder:printcolumn:name="Source",type=string,JSONPath=`.spec.source.claimName`
// +kubebuilder:printcolumn:name="Target",type=string,JSONPath=`.spec.target.claimName`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Last Pass",type=date,JSONPath=`.status.lastPassTime`
// +kubebuilder:printcolumn:name="Lag",type=string,JSONPath=`.status.lag`
// +kubebuilder:printcolumn:name="Point In Time",type=date,JSONPath=`.status.pointInTime`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Method",type=string,JSONPath=`.status.copyMethod`,priority=1
// +kubebuilder:printcolumn:name="Address",type=string,JSONPath=`.status.address`,priority=1
// +kubebuilder:printcolumn:name="Snapshot",type=string,JSONPath=`.status.lastSnapshot.name`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type Sync struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec SyncSpec `json:"spec"`
	// +optional
	// +kubebuilder:default={observedGeneration: 0}
	Status SyncStatus `json:"status,omitzero"`
}

// SyncList is a list of Syncs.
//
// +kubebuilder:object:root=true
type SyncList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Sync `json:"items"`
}

// SyncSpec says what to copy where, and when.
//
// +kubebuilder:validation:XValidation:rule="has(self.source.claimName) || has(self.target.claimName)",message="at least one of source and target must be a claim"
// +kubebuilder:validation:XValidation:rule="!has(self.source.claimName) || !has(self.target.claimName) || self.source.claimName != self.target.claimName",message="source and target must be different claims"
// +kubebuilder:validation:XValidation:rule="has(self.target.claimName) || (self.?deletionPolicy.orValue('Retain') == 'Retain' && !has(self.keepDeleted) && !has(self.maxDelete) && !has(self.snapshots))",message="deletionPolicy, keepDeleted, maxDelete and snapshots belong on the Sync that has the target claim"
// +kubebuilder:validation:XValidation:rule="!has(self.snapshots) || has(self.snapshots.every) != self.?trigger.?manual.hasValue()",message="snapshots.every is required, except with a manual trigger, which takes one snapshot for each pass and allows none"
// +kubebuilder:validation:XValidation:rule="!self.?trigger.?always.hasValue() || self.source.?copyMethod.orValue(has(self.source.volumeSnapshotClassName) ? 'Snapshot' : 'Direct') == 'Direct'",message="a snapshot cannot follow every change: give the trigger a schedule, such as '@every 5m', or use the copyMethod Direct"
type SyncSpec struct {
	// Source is where the files come from: a claim, or a sender elsewhere.
	Source SyncSource `json:"source"`
	// Target is where they go: a claim, or a receiver elsewhere.
	Target SyncTarget `json:"target"`
	// Trigger is always by default, or every five minutes if the source asks for snapshots.
	// +optional
	Trigger SyncTrigger `json:"trigger,omitzero"`
	// DeletionPolicy says what becomes of files that the source no longer has. Trash, the
	// default, keeps them aside in the target. Mirror deletes them, and Retain leaves them in place.
	// +optional
	DeletionPolicy SyncDeletionPolicy `json:"deletionPolicy,omitempty"`
	// KeepDeleted is how long the trash keeps a file, by default 168h. The oldest go sooner if the target needs the room.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}[smh]){1,3}$') && self.matches('[1-9]')",message="must be a duration of whole seconds or more, such as 24h; to keep nothing, use the deletionPolicy Mirror"
	KeepDeleted *metav1.Duration `json:"keepDeleted,omitempty"`
	// MaxDelete is how many of the target's files may be lost in an hour: a count or a
	// percentage. Mirror has 10% by default, and Trash no limit. Ten files are always allowed.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 2147483647 : self.matches('^(100|[1-9]?[0-9])%$')",message="must be a count such as 500, or a whole percentage up to 100%"
	MaxDelete *intstr.IntOrString `json:"maxDelete,omitempty"`
	// Snapshots asks for VolumeSnapshots of the target claim.
	// +optional
	Snapshots *SyncSnapshots `json:"snapshots,omitempty"`
	// Exclude holds rsync patterns of files to neither copy nor delete.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=256
	// +kubebuilder:validation:items:XValidation:rule="self.matches('[^/]') && !self.matches('[*]{3}|//|[[]:|[[:cntrl:]]')",message="must name something, and cannot contain ***, //, a control character or a class such as [:alpha:]"
	Exclude []string `json:"exclude,omitempty"`
	// Suspend removes the mover pods. The guard on the target claim stays on.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
	// Retry applies to each of the two movers. Unless the trigger is manual, the
	// limit and the deadline count from the first of a run of failures.
	// +optional
	Retry Retry `json:"retry,omitzero"`
	// Pod shapes the sender's and the receiver's pods.
	// +optional
	Pod PodSettings `json:"pod,omitzero"`
}

// SyncDeletionPolicy says what becomes of files that the source no longer has.
//
// +kubebuilder:validation:Enum=Trash;Mirror;Retain
type SyncDeletionPolicy string

// The deletion policies.
const (
	SyncTrash  SyncDeletionPolicy = "Trash"
	SyncRetain SyncDeletionPolicy = "Retain"
	SyncMirror SyncDeletionPolicy = "Mirror"
)

// SyncSource is a claim, or a sender elsewhere.
//
// +kubebuilder:validation:XValidation:rule="has(self.claimName) != has(self.listen)",message="give exactly one of claimName and listen"
// +kubebuilder:validation:XValidation:rule="has(self.claimName) || (!has(self.copyMethod) && !has(self.volumeSnapshotClassName))",message="copyMethod and volumeSnapshotClassName belong on the Sync that has the source claim"
type SyncSource struct {
	// ClaimName is a claim in the same namespace. It is only read.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	ClaimName string `json:"claimName,omitempty"`
	// CopyMethod is Snapshot to read each pass from a snapshot, which makes the copy a point in
	// time, or Direct to read the claim itself. The default is Snapshot under a schedule or a
	// manual trigger if the claim's driver has a default snapshot class, and otherwise Direct.
	// +optional
	CopyMethod SyncCopyMethod `json:"copyMethod,omitempty"`
	// VolumeSnapshotClassName is the driver's default class if it is left out. Giving it asks for the copyMethod Snapshot, unless that is Direct.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	VolumeSnapshotClassName string `json:"volumeSnapshotClassName,omitempty"`
	// Listen waits for a sender in another cluster or namespace.
	// +optional
	Listen *SyncListen `json:"listen,omitempty"`
}

// SyncCopyMethod says what a pass reads.
//
// +kubebuilder:validation:Enum=Snapshot;Direct
type SyncCopyMethod string

// The copy methods.
const (
	CopySnapshot SyncCopyMethod = "Snapshot"
	CopyDirect   SyncCopyMethod = "Direct"
)

// SyncListen waits for a sender.
type SyncListen struct {
	// SecretRef has tls.crt and tls.key of a server, and ca.crt that signed the sender's certificate.
	SecretRef SecretReference `json:"secretRef"`
	// Service is how the sender reaches the receiver.
	// +optional
	Service SyncService `json:"service,omitzero"`
}

// SyncService shapes the Service in front of a receiver.
type SyncService struct {
	// Type is ClusterIP by default.
	// +optional
	// +kubebuilder:validation:Enum=ClusterIP;NodePort;LoadBalancer
	Type corev1.ServiceType `json:"type,omitempty"`
	// Port is 9181 by default.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`
	// Annotations are added to the Service, as for a load balancer.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	// +kubebuilder:validation:XValidation:rule="self.all(key, !format.qualifiedName().validate(key).hasValue())",message="each key must be an annotation key, such as example.com/team"
	// +kubebuilder:validation:XValidation:rule="self.all(key, !key.startsWith('kubestow.io/') && !key.startsWith('mover.kubestow.io/'))",message="KubeStow sets its own annotations"
	Annotations map[string]AnnotationValue `json:"annotations,omitempty"`
}

// SyncTarget is a claim, or a receiver elsewhere.
//
// +kubebuilder:validation:XValidation:rule="has(self.claimName) != has(self.remote)",message="give exactly one of claimName and remote"
// +kubebuilder:validation:XValidation:rule="has(self.claimName) == has(oldSelf.claimName) && (!has(self.claimName) || self.claimName == oldSelf.claimName)",message="claimName is immutable: delete the Sync and create it again"
type SyncTarget struct {
	// ClaimName is a claim in the same namespace, of the source's volumeMode. It cannot be changed.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	ClaimName string `json:"claimName,omitempty"`
	// Remote dials a receiver in another cluster or namespace.
	// +optional
	Remote *SyncRemote `json:"remote,omitempty"`
}

// SyncRemote is a receiver to dial.
type SyncRemote struct {
	// Address is a host and a port.
	// +kubebuilder:validation:MaxLength=260
	// +kubebuilder:validation:XValidation:rule="self.matches('^([A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9.])?|[[][0-9A-Fa-f:.]+[]]):([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])$')",message="must be a host and a port, such as sync.example:9181"
	Address string `json:"address"`
	// ServerName is sent by SNI, and the receiver's certificate must have it. The default is the address's host.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	ServerName string `json:"serverName,omitempty"`
	// SecretRef has tls.crt and tls.key of a client, and ca.crt that signed the receiver's certificate.
	SecretRef SecretReference `json:"secretRef"`
}

// SyncTrigger says when a pass runs.
//
// +kubebuilder:validation:MaxProperties=1
type SyncTrigger struct {
	// Always passes whenever files change.
	// +optional
	Always *SyncAlways `json:"always,omitempty"`
	// Schedule is five cron fields in UTC, a name such as @hourly, or @every and a duration.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="self.matches('^(@(yearly|annually|monthly|weekly|daily|midnight|hourly)|@every ([1-9][0-9]{0,4}[smh]){1,3}|(([*?]|[0-5]?[0-9](-[0-5]?[0-9])?)(/[1-9][0-9]?)?)(,(([*?]|[0-5]?[0-9](-[0-5]?[0-9])?)(/[1-9][0-9]?)?))* +(([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?)(,(([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?))* +(([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?)(,(([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?))* +(([*?]|(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))(-(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)))?)(/[1-9][0-9]?)?)(,(([*?]|(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))(-(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)))?)(/[1-9][0-9]?)?))* +(([*?]|([0-6]|(?i:sun|mon|tue|wed|thu|fri|sat))(-([0-6]|(?i:sun|mon|tue|wed|thu|fri|sat)))?)(/[1-9][0-9]?)?)(,(([*?]|([0-6]|(?i:sun|mon|tue|wed|thu|fri|sat))(-([0-6]|(?i:sun|mon|tue|wed|thu|fri|sat)))?)(/[1-9][0-9]?)?))*)$')",message="must be five cron fields in UTC, such as '0 * * * *', with Sunday as 0; or a name such as @hourly; or such as '@every 10m'"
	Schedule string `json:"schedule,omitempty"`
	// Manual is a token. Each new one gives one pass.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=100
	// +kubebuilder:validation:Pattern=`^[^[:cntrl:]]*$`
	Manual string `json:"manual,omitempty"`
}

// SyncAlways has no settings.
type SyncAlways struct{}

// SyncSnapshots asks for VolumeSnapshots of the target, cut between passes.
type SyncSnapshots struct {
	// Every is the least time from one snapshot to the next.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}[smh]){1,3}$') && self.matches('[1-9]')",message="must be a duration of whole seconds or more, such as 15m or 1h30m"
	Every *metav1.Duration `json:"every,omitempty"`
	// Keep is how many good snapshots stay, by default 3.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=250
	Keep int32 `json:"keep,omitempty"`
	// Timeout is how long the transfer waits for a snapshot to be cut, by default 1m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}[smh]){1,3}$') && duration(self) >= duration('1s') && duration(self) <= duration('30m')",message="must be a duration from 1s to 30m"
	Timeout *metav1.Duration `json:"timeout,omitempty"`
	// VolumeSnapshotClassName is the cluster's default class if it is left out.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	VolumeSnapshotClassName string `json:"volumeSnapshotClassName,omitempty"`
}

// SyncStatus is what was last observed. Its figures are up to a minute old.
type SyncStatus struct {
	ReconcileStatus `json:",inline"`

	// Address is where the receiver listens. For a NodePort it has no host: use any node's.
	// +optional
	Address string `json:"address,omitempty"`
	// LastPassTime is when the last complete pass ended.
	// +optional
	LastPassTime *metav1.Time `json:"lastPassTime,omitempty"`
	// PointInTime is the moment of the source that the copy is. It is absent unless the copy is one.
	// +optional
	PointInTime *metav1.Time `json:"pointInTime,omitempty"`
	// CopyMethod is the one in effect. Only the Sync that has the source claim shows it.
	// +optional
	CopyMethod SyncCopyMethod `json:"copyMethod,omitempty"`
	// Lag is the age of the oldest change that the target may lack. It is absent while no mover answers.
	// +optional
	Lag *metav1.Duration `json:"lag,omitempty"`
	// Passes counts the complete passes of the latest mover, or those from snapshots.
	// +optional
	Passes int64 `json:"passes,omitempty"`
	// BytesSent counts what the latest mover sent or received, listings included.
	// +optional
	BytesSent int64 `json:"bytesSent,omitempty"`
	// LastManual is the last manual token whose pass is complete.
	// +optional
	LastManual string `json:"lastManual,omitempty"`
	// LastSnapshot is the newest good one.
	// +optional
	LastSnapshot *SyncSnapshot `json:"lastSnapshot,omitempty"`
	// NextRetryTime is present during a backoff.
	// +optional
	NextRetryTime *metav1.Time `json:"nextRetryTime,omitempty"`
}

// SyncSnapshot is a VolumeSnapshot in the Sync's namespace.
type SyncSnapshot struct {
	// Name is the VolumeSnapshot's.
	Name string `json:"name"`
	// Time is when it was taken.
	Time metav1.Time `json:"time"`
}
