package v1alpha1

// KeyPrefix starts every label and annotation that KubeStow owns.
const KeyPrefix = "kubestow.io/"

// Labels.
const (
	// LabelProfile opts a namespace in, and names its Profile.
	LabelProfile = KeyPrefix + "profile"
	// LabelSidecars, set to "enabled" on a namespace, lets OnDemandSidecars into its pods.
	LabelSidecars = KeyPrefix + "sidecars"
	// LabelReplicaGroup marks the pods of a namespace that are replicas of one thing.
	LabelReplicaGroup = KeyPrefix + "replica-group"
	// LabelRole gives a pod the Profile's settings for RoleMover or RoleImporter.
	LabelRole = KeyPrefix + "role"
	// LabelFailover, set to "true", selects a pod for fencing unless the Profile has its own selector.
	LabelFailover = KeyPrefix + "failover"
)

// Role is a value of LabelRole.
type Role string

// The roles.
const (
	RoleMover    Role = "mover"
	RoleImporter Role = "importer"
)

// Pod annotations.
const (
	// AnnotationSpread is Required (the default) or Preferred.
	AnnotationSpread = KeyPrefix + "spread"
	// AnnotationSpreadBy is the node label whose values are the domains to
	// spread over. By default each node is a domain.
	AnnotationSpreadBy = KeyPrefix + "spread-by"
	// AnnotationMaxPerDomain is how many replicas may share a domain, by default 1.
	AnnotationMaxPerDomain = KeyPrefix + "max-per-domain"
	// AnnotationDisk is what the pod will write: "200Gi" or "data=200Gi,fast=10Gi".
	AnnotationDisk = KeyPrefix + "disk"
	// AnnotationApplied lists what the webhook changed on the pod.
	AnnotationApplied = KeyPrefix + "applied"
	// AnnotationInjectedSidecars lists the OnDemandSidecars that the webhook added to the pod.
	AnnotationInjectedSidecars = KeyPrefix + "injected-sidecars"
	// AnnotationSharedVolumes lists the pod's volumes that are made for many writers: "a,b".
	AnnotationSharedVolumes = KeyPrefix + "shared-volumes"
	// AnnotationFencing is the Verdict that the pod had when it was created. It is for people only.
	AnnotationFencing = KeyPrefix + "fencing"
)

// Pod annotations that ask for an import into one of the pod's volumes before it starts.
const (
	// AnnotationImportFrom is the source's URL.
	AnnotationImportFrom = KeyPrefix + "import-from"
	// AnnotationImportInto is the name of the volume to fill.
	AnnotationImportInto = KeyPrefix + "import-into"
	// AnnotationImportChecksum is ALGORITHM:HEX, of the bytes as stored at the source, or the content digest of many files.
	AnnotationImportChecksum = KeyPrefix + "import-checksum"
	// AnnotationImportInclude lists patterns of the files to take, separated by commas or on lines of their own.
	AnnotationImportInclude = KeyPrefix + "import-include"
	// AnnotationImportExclude lists patterns of the files to leave out, likewise.
	AnnotationImportExclude = KeyPrefix + "import-exclude"
	// AnnotationImportSecret names a Secret with credentials or a CA.
	AnnotationImportSecret = KeyPrefix + "import-secret"
	// AnnotationImportUnpack is None (the default) or Auto.
	AnnotationImportUnpack = KeyPrefix + "import-unpack"
	// AnnotationImportConfirm, given a new value, admits an edit of a workload's
	// source though the volumes that are already filled keep their data.
	AnnotationImportConfirm = KeyPrefix + "import-confirm"
)

// GateImport is the scheduling gate that holds a pod while one of its claims has an unfinished Import.
const GateImport = KeyPrefix + "import"

// GateFencing is the scheduling gate that holds a pod while another may still write one of its unfenced volumes.
const GateFencing = KeyPrefix + "fencing"

// GateSync is the scheduling gate on a pod that would write a claim which a Sync has locked.
const GateSync = KeyPrefix + "sync"

// PodNodeRequested is the condition of a waiting pod that says whether an autoscaler is asked for a node, or why not.
const PodNodeRequested = KeyPrefix + "NodeRequested"

// Well-known names.
const (
	// DefaultSchedulerName is the scheduler profile that every installation has.
	DefaultSchedulerName = "kubestow"
	// DefaultProfileName is the Profile that works without an object.
	DefaultProfileName = "default"
	// NodePool is the pool at kubelet's root, which holds ephemeral storage.
	NodePool = "node"
	// SurveyLeaseName is the Lease, in KubeStow's namespace, that a starting
	// scheduler writes to ask every agent for a fresh report.
	SurveyLeaseName = "kubestow-survey"
)
