package replica

// A Tool is a receiving and a sending shell command. They find SRC, DST, WORK and LOG in
// their environment. The receiver listens on PORT, and the sender reaches it at VIA.
type Tool struct {
	Name             string
	receiver, sender command
}

type command struct {
	script string
	// ready is what the log says once a receiver listens, or a sender's first pass is complete.
	ready string
}

// Mover is stow-mover with its default settings, and deletion on as for the peers.
var Mover = Tool{
	"stow-mover",
	command{`exec bin/stow-mover receive "$DST" --listen "127.0.0.1:$PORT" --tls-dir "$WORK/receiver" --delete`, "Listening on"},
	command{`exec bin/stow-mover sync "$SRC" "$VIA" --tls-dir "$WORK/sender"`, "Pass 1 is complete"},
}

// Rolling is Mover with so little rest between its periodic full passes that most changes meet one.
var Rolling = Tool{"stow-mover-rolling", Mover.receiver, command{Mover.sender.script + " --full-pass-every 2s", Mover.sender.ready}}

// thenRest follows a sender that makes one pass.
const thenRest = "; echo copied; exec sleep infinity"

// onceFromSnapshot is what a sender that reads a snapshot is told, besides its source.
const onceFromSnapshot = ` "$VIA" --tls-dir "$WORK/sender" --once --source-id bench --snapshot-time "$(date -u +%FT%TZ)"` + thenRest

// Snapshot is one pass of stow-mover with its default settings, as from a snapshot.
var Snapshot = Tool{
	"stow-mover-snapshot",
	command{`exec bin/stow-mover receive "$DST" --listen "127.0.0.1:$PORT" --tls-dir "$WORK/receiver"`, "Listening on"},
	command{`bin/stow-mover sync "$SRC"` + onceFromSnapshot, "copied"},
}

// Device is Snapshot with the database taken for the image of a block device.
var Device = Tool{
	"stow-mover-device",
	command{`truncate --reference "$SRC/` + databaseName + `" "$DST/` + databaseName + `"
exec bin/stow-mover receive "$DST/` + databaseName + `" --state-dir "$DST" --listen "127.0.0.1:$PORT" --tls-dir "$WORK/receiver"`, "Listening on"},
	command{`bin/stow-mover sync "$SRC/` + databaseName + `"` + onceFromSnapshot, "copied"},
}

// daemon receives for every peer. It is spared encryption, name lookups and Nagle's delay.
var daemon = command{`
echo "bench:$RSYNC_PASSWORD" >"$WORK/rsyncd.secrets"
chmod 600 "$WORK/rsyncd.secrets"
cat >"$WORK/rsyncd.conf" <<END
use chroot = no
reverse lookup = no
$([ "$(id -u)" != 0 ] || printf 'uid = 0\ngid = 0')
[copy]
path = $DST
read only = no
auth users = bench
secrets file = $WORK/rsyncd.secrets
END
exec rsync --daemon --no-detach --config="$WORK/rsyncd.conf" --log-file="$LOG" --address=127.0.0.1 --port="$PORT" --sockopts=TCP_NODELAY`,
	"listening on port"}

const (
	module = `rsync://bench@$VIA/copy/`
	// onePass keeps what the mover keeps.
	onePass = `rsync -aHSAX --numeric-ids --delete --sockopts=TCP_NODELAY "$SRC/" "` + module + `"`
)

// The peers.
var (
	Rsync = Tool{"rsync", daemon, command{onePass + thenRest, "copied"}}
	// VolSync has the flags of that project's movers, and like one of them ends with a flush.
	VolSync = Tool{"rsync-volsync", daemon, command{`rsync -aAhHSxz --delete --sockopts=TCP_NODELAY "$SRC/" "` + module + `"; sync` + thenRest, "copied"}}
	Archive = Tool{"rsync-archive", daemon, command{`rsync -a --sockopts=TCP_NODELAY "$SRC/" "` + module + `"` + thenRest, "copied"}}
	Loop    = Tool{"rsync-loop", daemon, command{`while true; do ` + onePass + `; echo copied; sleep 1; done`, "copied"}}
	Lsyncd  = Tool{"lsyncd", daemon, command{`
cat >"$WORK/lsyncd.lua" <<END
settings {nodaemon = true, logfile = os.getenv("LOG")}
sync {
	default.rsync, source = os.getenv("SRC"), target = "` + module + `", delay = 0,
	rsync = {archive = true, _extra = {"-HSAX", "--numeric-ids", "--sockopts=TCP_NODELAY"}},
}
END
exec lsyncd "$WORK/lsyncd.lua" >/dev/null`, " finished"}}
)
