package download

import "kubestow.io/kubestow/internal/protocol/moverapi"

// A Tool downloads a workload, checks its checksum and flushes it to disk.
type Tool struct {
	Name    string
	command func(w Workload, out string) []string
}

// Mover is stow-mover with its default settings.
var Mover = Tool{"stow-mover", func(w Workload, out string) []string {
	spec := moverapi.ImportSpec{URL: w.url, Dir: out, Unpack: w.unpack}
	if w.sha256 != "" {
		spec.Checksum = "sha256:" + w.sha256
	} else {
		spec.S3.Endpoint, spec.S3.Region, spec.S3.PathStyle = w.server, "us-east-1", true
	}
	return append([]string{"bin/stow-mover"}, spec.Args()...)
}}

const (
	// OpenSSL uses the processor's SHA instructions, as Go does and sha256sum may not.
	matches = `openssl dgst -sha256 -r | grep -q "^$SHA256 "`
	flush   = `sync "$OUT/$KEY" "$OUT"`
	// The disk works while the processor hashes.
	checkAndFlush = flush + ` & <"$OUT/$KEY" ` + matches + `; wait $!`
)

// The peers for one object.
var (
	Curl       = script("curl", `curl -fsS -o "$OUT/$KEY" "$URL"; `+checkAndFlush)
	CurlPiped  = script("curl-piped", `curl -fsS "$URL" | tee "$OUT/$KEY" | `+matches+`; `+flush)
	Aria2      = script("aria2c", `aria2c -q ${SSL_CERT_FILE:+--ca-certificate="$SSL_CERT_FILE"} -x8 -s8 -k8M --file-allocation=falloc --disk-cache=0 -d "$OUT" -o "$KEY" "$URL"; `+checkAndFlush)
	RcloneHTTP = script("rclone", `rclone copyto --config= --multi-thread-streams=4 --http-url="$SERVER" ":http:$KEY" "$OUT/$KEY"; `+checkAndFlush)
)

// RcloneS3 is the peer for a prefix. It checks each object's MD5, and is spared
// every request and system call that it can do without.
var RcloneS3 = script("rclone", `rclone copy --config= --s3-provider=Other --s3-endpoint="$SERVER" --s3-region=us-east-1 \
	--s3-access-key-id="$AWS_ACCESS_KEY_ID" --s3-secret-access-key="$AWS_SECRET_ACCESS_KEY" \
	--transfers=16 --fast-list --no-check-dest --use-server-modtime \
	--local-no-set-modtime --local-no-preallocate ":s3:$KEY" "$OUT"; sync -f "$OUT"`)

func script(name, text string) Tool {
	return Tool{name, func(Workload, string) []string { return []string{"bash", "-euo", "pipefail", "-c", text} }}
}
