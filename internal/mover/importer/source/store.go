package source

import (
	"context"
	"errors"
	"io"

	"kubestow.io/kubestow/internal/mover/failure"
	"kubestow.io/kubestow/internal/protocol/moverapi"
)

// schemes has a line for each scheme that moverapi.Schemes admits.
var schemes = map[string]scheme{
	"http":  webScheme,
	"https": webScheme,
	"s3":    s3Scheme,
	"gs":    gcsScheme,
	"az":    azureScheme,
	"oci":   ociScheme,
	"hf":    hubScheme,
}

// A scheme is one kind of URL.
type scheme struct {
	// loginKeys are the Secret's keys of which any one is meant to log in, and
	// loginInWords names them for a user. otherKeys are read as well.
	loginKeys, otherKeys []string
	loginInWords         string
	// connect is called once in a run, and again only after a transient error.
	connect func(context.Context, *client, moverapi.ImportSpec, secret) (location, error)
}

// A location is what a URL has resolved to.
type location struct {
	store store
	// root and key together are the URL as messages show it.
	root, key string
	// tree means many files, to be listed. Open sets it for a prefix, and a resolver for itself.
	tree bool
	// unsorted means that the store lists in an order of its own.
	unsorted bool
	// layers, which a resolver may set in place of tree, makes one result of what is listed.
	layers *Layers
	// revision is the commit or digest that a resolver's store serves.
	revision string
	// doubt is what looks wrong with the credentials, in case the store refuses them.
	doubt string
}

// A store makes one attempt at each call. It gives each error a reason with
// failure.New, and wraps one that may pass in transient. Source does the rest:
// it retries, limits the bandwidth, compares versions and names the URL.
type store interface {
	// open starts to read a range of an object, of which only the key may be
	// known. It is also the stat, since the part describes the whole object: a
	// signed link allows no request but the download.
	open(ctx context.Context, object Object, r byteRange) (part, error)
}

// A resolver is a store whose URL can name something that moves, such as a
// branch or a tag. Nothing is opened or listed until it is resolved.
type resolver interface {
	// resolve returns the location of one revision, which passes moverapi.IsRevision:
	// pinned if that is set, and else the one that the URL names now.
	resolve(ctx context.Context, pinned string) (location, error)
}

// A lister is a store that has prefixes.
type lister interface {
	// list returns the page that token names, or the first. Keys ascend, unless the location is unsorted.
	list(ctx context.Context, prefix, token string) (page, error)
}

// Object is one version of an object.
type Object struct {
	Key string
	// Size is -1 if the server does not say.
	Size int64
	// Version is the server's validator, or empty if it sends none.
	Version string
	// Digest is the checksum that the store publishes, as ALGORITHM:HEX, or empty.
	// The importer verifies it. Beside a checksum's algorithms there are crc32,
	// crc32c and crc64nvme, all big-endian, and gitblob, the id that git gives a file.
	Digest string
}

// byteRange runs to the object's end if length is zero.
type byteRange struct {
	offset, length int64
	// optional marks a request that only speeds a download up. It is not worth
	// a second try, nor a call to a redirector.
	optional bool
}

// A part is content as a store sends it, which may be more or less than was asked for.
type part struct {
	Object
	// Ranged means that it is a range, and not the whole object.
	Ranged bool
	// chunked means that only its end will show how long it is.
	chunked bool
	// offersRanges means that the store says that it serves them.
	offersRanges bool
	// isPage means that the content is a web page.
	isPage  bool
	start   int64
	content io.ReadCloser
}

type page struct {
	objects []Object
	// encoded has the keys of objects that open decodes, so that their size is not known.
	encoded map[string]bool
	// next is empty on the last page.
	next string
}

// ErrChanged means that an object is no longer what a probe or a listing said.
var ErrChanged = errors.New("the source changed while it was read")

// errBadRange is open's error for a range that the object lacks, or that came back garbled.
var errBadRange = failure.New(moverapi.ReasonNetwork, "the server does not serve the range asked for")
