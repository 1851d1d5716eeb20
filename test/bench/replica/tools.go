package replica

// A Tool is a receiving and a sending shell command. They find SRC, DST, PORT,
// WORK and LOG in their environment.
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
	command{`exec bin/stow-mover sync "$SRC" "127.0.0.1:$PORT" --tls-dir "$WORK/sender"`, "Pass 1 is complete"},
}

// Rolling is Mover with so little rest between its periodic full passes that most changes meet one.
var Rolling = Tool{"stow-mover-rolling", Mover.receiver, command{Mover.sender.script + " --full-pass-every 2s", Mover.sender.ready}}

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
	module = `rsync://bench@127.0.0.1:$PORT/copy/`
	// onePass keeps what the mover keeps.
	onePass = `rsync -aHSAX --numeric-ids --delete --sockopts=TCP_NODELAY "$SRC/" "` + module + `"; echo copied`
)

// The peers.
var (
	Rsync  = Tool{"rsync", daemon, command{onePass + `; exec sleep infinity`, "copied"}}
	Loop   = Tool{"rsync-loop", daemon, command{`while true; do ` + onePass + `; sleep 1; done`, "copied"}}
	Lsyncd = Tool{"lsyncd", daemon, command{`
cat >"$WORK/lsyncd.lua" <<END
settings {nodaemon = true, logfile = os.getenv("LOG")}
sync {
	default.rsync, source = os.getenv("SRC"), target = "` + module + `", delay = 0,
	rsync = {archive = true, _extra = {"-HSAX", "--numeric-ids", "--sockopts=TCP_NODELAY"}},
}
END
exec lsyncd "$WORK/lsyncd.lua" >/dev/null`, " finished"}}
)
