package moverapi

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"strings"
	"time"
)

// Keys of the Secret that is mounted at ImportSpec.CredentialsDir. Each is optional.
const (
	KeyAccessKeyID       = "AWS_ACCESS_KEY_ID"
	KeySecretAccessKey   = "AWS_SECRET_ACCESS_KEY"
	KeySessionToken      = "AWS_SESSION_TOKEN"
	KeyGoogleCredentials = "credentials.json"
	KeyUsername          = "username"
	KeyPassword          = "password"
	KeyToken             = "token"
	KeyCA                = "ca.crt"
	KeyHubToken          = "HF_TOKEN"
	KeyHubEndpoint       = "HF_ENDPOINT"
	KeyDockerConfig      = ".dockerconfigjson"
	KeyAzureSAS          = "AZURE_STORAGE_SAS_TOKEN"
	KeyAzureKey          = "AZURE_STORAGE_KEY"
	KeyAzureConnection   = "AZURE_STORAGE_CONNECTION_STRING"
	// KeyURL is ImportSpec.URL with what must stay secret: a query, or a user and password.
	KeyURL = "url"
)

const (
	// DefaultIdleTimeout stands in for an IdleTimeout of zero.
	DefaultIdleTimeout = 30 * time.Second
	// MaxOwnerBytes is the longest owner id.
	MaxOwnerBytes = 512
	// InitOwner is the owner of an init container's import that names none, so
	// that every later pod on the volume finds it filled.
	InitOwner = "init-container"
)

// ImportSpec is one run of `stow-mover import`. Only URL and Dir are required.
type ImportSpec struct {
	// URL has one of Schemes. In a bucket or on the Hub, a trailing slash is a prefix.
	URL string
	// Include and Exclude choose among many files, as a Selection.
	Include, Exclude []string
	// Revision is the Result.Revision of an earlier run. It is fetched in place of
	// whatever URL's branch or tag names now.
	Revision string
	// ResolveOnly ends the run once Result.Revision is known. It touches no volume.
	ResolveOnly bool
	// MeasureOnly is ResolveOnly for any source, and also gives Result.Size and Result.Sample.
	MeasureOnly bool
	// Dir is the root of the volume, and contains StateDir. With Device it is only
	// scratch space, and need not outlive the pod.
	Dir string
	// Path is what to create within Dir: the file for one object, the directory
	// for a prefix or an archive. Either appears atomically. If empty, an object
	// lands in Dir under its own name, and a prefix or an archive fills Dir.
	// With a trailing slash it is a directory whatever the source is, and an
	// object lands in it under its own name: a Dataset's copy needs that.
	Path string
	// Device is a block device to write instead of a file.
	Device string
	// Overwrite allows replacing data that is not the owner's partial copy.
	Overwrite bool
	// AnyUser says that the application's user is not known: whoever may write
	// the directory that the output goes into may then write the output too.
	AnyUser bool
	// Checksum is of one object's bytes as stored at the source, or the
	// Result.ContentDigest of many files.
	Checksum string
	// Unpack decompresses, extracts and converts one object, by its content.
	Unpack bool
	// MaxSize is the most bytes that output and scratch may take together; 0 is no limit.
	MaxSize int64
	// BandwidthLimit is in bytes per second; 0 is no limit.
	BandwidthLimit int64
	// IdleTimeout is how long a connection may be silent before it is replaced.
	IdleTimeout time.Duration
	// Connections is how many requests may run at once; 0 is the mover's default.
	Connections int

	S3 S3Options
	// CredentialsDir is the mounted Secret.
	CredentialsDir string
	// AwaitCredentials is how long a run whose failure MayBeCredentials stays, unless they change.
	AwaitCredentials time.Duration
	// AllowedSources, if there are any, bound the endpoint that the Secret may name.
	AllowedSources []string

	// Owner says whose partial copy and finished marker these are. Once the
	// owner has finished, its runs do nothing and succeed. An id that must
	// survive the deletion of an object cannot be that object's UID.
	Owner string
	// ExpectDigest is the Result.ContentDigest of an earlier copy. Other content
	// fails with ReasonContentChanged and is not published.
	ExpectDigest string
	// RejectVersion is a Result.SourceVersion. While the source still has it,
	// the run fails with ReasonVersionRejected without downloading.
	RejectVersion string
	// Init is for an init container, which has no controller. Owner defaults to
	// InitOwner, a busy target is waited for, and the mover itself remembers a
	// source version that gave the same wrong digest twice.
	Init bool
	// Peers is set for a copy of a Dataset.
	Peers PeerOptions

	// StatusAddress is where to serve Progress, as host:port.
	StatusAddress string
	// ManagerCert is the PEM certificate of the only client that may read Progress.
	ManagerCert string
	// ResultFile receives the Result: the container's termination message.
	ResultFile string
}

// S3Options address a store that is compatible with S3.
type S3Options struct {
	Endpoint  string
	Region    string
	PathStyle bool
}

// Selects reports whether only some of the source's files are wanted.
func (s ImportSpec) Selects() bool { return len(s.Include)+len(s.Exclude) > 0 }

// Validate reports every reason why the mover would refuse s. No error repeats
// the URL, which may contain a secret.
func (s ImportSpec) Validate() error {
	_, badPattern := NewSelection(s.Include, s.Exclude)
	errs := []error{validateURL(s.URL), ValidatePath(s.Path), badPattern}
	refuse := func(bad bool, format string, args ...any) {
		if bad {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	for _, text := range []string{s.Checksum, s.ExpectDigest} {
		if text != "" {
			_, err := ParseChecksum(text)
			errs = append(errs, err)
		}
	}
	refuse(s.Dir == "", "the directory is empty")
	refuse(s.Device != "" && s.Path != "", "a block device has no paths: give a device or a path")
	refuse(s.IsPrefix() && s.Device != "", "a prefix cannot be written to a block device")
	sum, _ := ParseChecksum(s.Checksum)
	refuse(s.IsPrefix() && sum.Algorithm != "" && sum.Algorithm != "sha256", "the checksum of many files is their content digest, which is a sha256")
	refuse(s.Selects() && !s.MayBeTree(), "include and exclude choose among many files, and the URL names one: end a prefix with a slash")
	refuse((s.Revision != "" || s.ResolveOnly) && !HasRevisions(s.URL), "only an hf:// or oci:// URL has revisions")
	refuse(s.Revision != "" && !IsRevision(s.Revision), "the revision must be a whole commit id, or a digest such as sha256:HEX; a branch or tag goes in the URL")
	refuse(s.IsPrefix() && s.Unpack, "only one object can be unpacked, and the URL is a prefix")
	refuse(s.MaxSize < 0 || s.BandwidthLimit < 0 || s.IdleTimeout < 0, "sizes, rates and timeouts cannot be negative")
	refuse(s.Connections < 0 || s.Connections > 64, "connections must be from 1 to 64")
	refuse(len(s.Owner) > MaxOwnerBytes, "the owner is longer than %d bytes", MaxOwnerBytes)
	refuse((s.StatusAddress == "") != (s.ManagerCert == ""), "the status address and the manager's certificate go together")
	if s.Peers != (PeerOptions{}) {
		refuse(s.Peers.Address == "" || s.Peers.KeyDir == "" || s.Peers.File == "", "the peer address, the peers' key and the file of peers go together")
		refuse(s.Owner == "" || path.Clean(s.Path) == "." || path.Base(s.Path)+"/" != s.Path || s.Init || s.Overwrite,
			"a copy with peers needs an owner and a path such as data/, and takes neither --init nor --overwrite")
	}
	if s.S3.Endpoint != "" {
		u, err := url.Parse(s.S3.Endpoint)
		refuse(err != nil || !isHTTP(u) || u.User != nil || u.RawQuery != "",
			"the S3 endpoint must be like https://s3.example, with no user or query")
	}
	return errors.Join(errs...)
}

// ValidatePath checks an ImportSpec.Path.
func ValidatePath(p string) error {
	clean := path.Clean(p)
	first, _, _ := strings.Cut(clean, "/")
	switch {
	case !fs.ValidPath(clean) || strings.ContainsRune(p, 0) || len(p) > 1024:
		return fmt.Errorf("path %.100q must be relative, stay inside the volume and be at most 1024 bytes", p)
	case strings.EqualFold(first, StateDir) || first == "lost+found":
		return fmt.Errorf("path %.100q is reserved", p)
	}
	return nil
}
