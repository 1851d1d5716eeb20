package reconcile

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// NewRecorder returns the manager's recorder. It cuts a note that is too long,
// for which the API server would refuse the whole event.
func NewRecorder(mgr manager.Manager) events.EventRecorder {
	return recorder{mgr.GetEventRecorder("kubestow.io/manager")}
}

type recorder struct{ events.EventRecorder }

func (r recorder) Eventf(regarding, related runtime.Object, eventType, reason, action, format string, args ...any) {
	r.EventRecorder.Eventf(regarding, related, eventType, reason, action, "%s", truncate(fmt.Sprintf(format, args...), maxEventBytes))
}
