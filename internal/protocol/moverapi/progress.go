package moverapi

// Phase is what a running mover is doing.
type Phase string

// The phases of an import, in order. A run skips those it does not need.
const (
	PhaseStarting    Phase = "Starting"
	PhaseListing     Phase = "Listing"
	PhaseDownloading Phase = "Downloading"
	PhaseUnpacking   Phase = "Unpacking"
	PhasePublishing  Phase = "Publishing"
	PhaseDone        Phase = "Done"
)

// PhaseAwaitingSecret is that of a run which has failed, and spends ImportSpec.AwaitCredentials.
const PhaseAwaitingSecret Phase = "AwaitingSecret"

// Progress is a running import's state. Bytes are those of the source, and
// include what earlier runs fetched. A total of 0 is not known.
type Progress struct {
	Phase      Phase `json:"phase"`
	BytesDone  int64 `json:"bytesDone"`
	BytesTotal int64 `json:"bytesTotal,omitempty"`
	FilesDone  int64 `json:"filesDone,omitempty"`
	FilesTotal int64 `json:"filesTotal,omitempty"`
	// Revision is that of the Result, as soon as it is known.
	Revision string `json:"revision,omitempty"`
}
