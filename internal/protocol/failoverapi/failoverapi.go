// Package failoverapi has the signs of life that agents send, and the records by which a leading
// manager tells its successor of failovers.
package failoverapi

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"kubestow.io/kubestow/internal/protocol/record"
)

const (
	// AnnotationRelease has a Mark, on a VolumeAttachment. The chart's admission policy names it too.
	AnnotationRelease = "failover.kubestow.io/release"
	// HistoryName is the chart's ConfigMap, which has a Streak under the UID of each workload.
	HistoryName = "stow-manager-failover"
)

// The codecs of the two records.
var (
	MarkCodec   = record.Codec[Mark]{Version: 1}
	StreakCodec = record.Codec[Streak]{Version: 1}
)

// A Mark on a VolumeAttachment says that a pod which used it is being failed over.
// It is written before the pod is deleted, as nothing else then leads to the attachment.
type Mark struct {
	Namespace string    `json:"namespace"`
	Pod       string    `json:"pod"`
	PodUID    types.UID `json:"podUID"`
	Claim     string    `json:"claim"`
	// NodeUID and LostAt name the loss, so that a mark ends when its node returns, also unseen.
	NodeUID types.UID `json:"nodeUID"`
	LostAt  int64     `json:"lostAt"`
	// Renewal takes the place of LostAt for a node that was silent and not yet unreachable. It is the version of kubelet's Lease.
	Renewal string `json:"renewal,omitempty"`
}

// A Streak is the recent failovers of one workload.
type Streak struct {
	// Count is how many times in a row it has had to move.
	Count int32     `json:"count"`
	Last  time.Time `json:"last"`
	// LostAt is that of the latest node that it has left.
	LostAt int64 `json:"lostAt"`
}
