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

// A copy with peers may also wait for them to have something, and serves them for a moment when it is whole.
const (
	PhaseWaiting Phase = "Waiting"
	PhaseServing Phase = "Serving"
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
	// From is where a copy with peers gets its bytes now: a node's name, FromOrigin or FromBase.
	From    string  `json:"from,omitempty"`
	Sources Sources `json:"sources,omitzero"`
	// PeerProblem is why it reads the origin, if it was meant to read from peers.
	PeerProblem string `json:"peerProblem,omitempty"`
}
