package moverapi

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
)

// ImportCommand is the subcommand that takes an ImportSpec.
const ImportCommand = "import"

// AddFlags binds every field but URL and Dir to a flag. It is the one
// definition that both Args and the mover use, and it resets those fields.
func (s *ImportSpec) AddFlags(f *pflag.FlagSet) {
	f.StringVar(&s.Path, "path", "", "file or directory to create within DIR (default: an object's own name, or DIR itself for a prefix or archive)")
	f.StringArrayVar(&s.Include, "include", nil, "of many files, take only those that match this `pattern`, such as '*.json'; may be repeated")
	f.StringArrayVar(&s.Exclude, "exclude", nil, "leave out the files that match this `pattern`; may be repeated")
	f.StringVar(&s.Device, "device", "", "block device to write; DIR is then only scratch space")
	f.BoolVar(&s.Overwrite, "overwrite", false, "replace existing data")
	f.BoolVar(&s.AnyUser, "any-user", false, "let whoever may write the directory write the output too")
	f.StringVar(&s.Checksum, "checksum", "", "sha256:, sha512:, sha1: or md5: and the `digest` of the object as stored, or the content digest of many files")
	s.Unpack, s.MaxSize, s.BandwidthLimit = false, 0, 0
	f.Var((*unpackValue)(&s.Unpack), "unpack", "none, or auto: decompress, extract tar and zip, convert disk images to raw")
	f.Var((*sizeValue)(&s.MaxSize), "max-size", "most that output and scratch may take together, such as 1Gi")
	f.Var((*sizeValue)(&s.BandwidthLimit), "bandwidth-limit", "most bytes to download per second, such as 100Mi")
	f.DurationVar(&s.IdleTimeout, "idle-timeout", 0, "reconnect after this much silence (default "+DefaultIdleTimeout.String()+")")
	f.IntVar(&s.Connections, "connections", 0, "most requests at once (default 10 for an object, 16 for a prefix)")
	f.StringVar(&s.S3.Endpoint, "s3-endpoint", "", "`URL` of a store that is compatible with S3")
	f.StringVar(&s.S3.Region, "s3-region", "", "region of the bucket")
	f.BoolVar(&s.S3.PathStyle, "s3-path-style", false, "put the bucket in the path, not the host name")
	f.StringVar(&s.CredentialsDir, "credentials-dir", "", "`directory` of credentials and ca.crt, one file for each key")
	f.DurationVar(&s.AwaitCredentials, "await-credentials", 0, "after a refusal, wait this long or until the credentials change, and only then fail")
	f.StringArrayVar(&s.AllowedSources, "allowed-source", nil, "`URL` that an endpoint in the credentials must be under; may be repeated")
	f.StringVar(&s.Owner, "owner", "", "`id` of this import; once it has finished, it never runs again")
	f.StringVar(&s.ExpectDigest, "expect-digest", "", "content `digest` of an earlier copy, which this one must equal")
	f.StringVar(&s.Revision, "revision", "", "`commit` or digest that an earlier run resolved the URL to, and that this one must fetch")
	f.BoolVar(&s.ResolveOnly, "resolve-only", false, "only print the commit or digest that the URL names now")
	f.BoolVar(&s.MeasureOnly, "measure-only", false, "only print the least --max-size that the source needs")
	f.StringVar(&s.RejectVersion, "reject-version", "", "fail without downloading while the source has this `version`")
	f.BoolVar(&s.Init, "init", false, "run as an init container: skip a filled volume, wait for a busy one")
	addPeerFlags(f, &s.Peers.Address, &s.Peers.KeyDir)
	f.StringVar(&s.Peers.File, "peers-file", "", "`file` that names the peers to read from, and may change")
	f.StringVar(&s.Peers.BaseDir, "base-dir", "", "`directory` of other copies, whose files are left out for the agent to link")
	f.StringVar(&s.StatusAddress, "status-address", "", "`host:port` on which to serve progress")
	f.StringVar(&s.ManagerCert, "manager-cert", "", "`PEM` certificate of the client that may read progress")
	f.StringVar(&s.ResultFile, "result-file", "", "`file` that receives the result as JSON")
}

// Args renders s as the arguments of stow-mover, starting with the subcommand.
// Values are joined to their flags and operands follow "--", so no text can
// become a flag. For a container, pass them through EscapeForKubelet.
func (s ImportSpec) Args() []string {
	var bound ImportSpec
	flags := pflag.NewFlagSet(ImportCommand, pflag.ContinueOnError)
	bound.AddFlags(flags)
	bound = s
	return renderArgs(ImportCommand, flags, s.URL, s.Dir)
}

// ParseImportArgs is the inverse of Args. It does not validate.
func ParseImportArgs(args []string) (ImportSpec, error) {
	var s ImportSpec
	flags := pflag.NewFlagSet(ImportCommand, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	s.AddFlags(flags)
	if err := flags.Parse(args); err != nil {
		return ImportSpec{}, err
	}
	if flags.NArg() != 3 || flags.Arg(0) != ImportCommand {
		return ImportSpec{}, errors.New("want import URL DIR")
	}
	s.URL, s.Dir = flags.Arg(1), flags.Arg(2)
	return s, nil
}

// EscapeForKubelet returns args such that kubelet, which expands $(VAR) and
// reduces $$ to $, hands the container the original text.
func EscapeForKubelet(args []string) []string {
	escaped := make([]string, len(args))
	for i, arg := range args {
		escaped[i] = strings.ReplaceAll(arg, "$", "$$")
	}
	return escaped
}

type sizeValue int64

func (v *sizeValue) Type() string   { return "size" }
func (v *sizeValue) String() string { return strconv.FormatInt(int64(*v), 10) }

func (v *sizeValue) Set(text string) error {
	// A long exponent would keep the parser busy for minutes.
	exponent := strings.IndexAny(text, "eE")
	if len(text) <= 32 && (exponent < 0 || len(text)-exponent <= 3) {
		q, err := resource.ParseQuantity(text)
		// 100m is a tenth of a byte, and always a slip for 100M.
		if err == nil && q.Sign() >= 0 && q.CmpInt64(math.MaxInt64) <= 0 && !strings.HasSuffix(text, "m") {
			*v = sizeValue(q.Value())
			return nil
		}
	}
	return errors.New("want a size such as 500Mi or 2G")
}

type unpackValue bool

func (v *unpackValue) Type() string { return "mode" }

func (v *unpackValue) String() string {
	if *v {
		return "auto"
	}
	return "none"
}

func (v *unpackValue) Set(text string) error {
	switch mode := strings.ToLower(text); mode {
	case "auto", "none":
		*v = mode == "auto"
		return nil
	default:
		return fmt.Errorf("want auto or none, not %q", text)
	}
}
