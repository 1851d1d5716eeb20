package status

import (
	"cmp"
	"strings"

	"kubestow.io/kubestow/api/v1alpha1"
	"kubestow.io/kubestow/internal/cli/internal/output"
	"kubestow.io/kubestow/internal/cli/internal/transfer"
	"kubestow.io/kubestow/internal/policy/podintent"
)

// renderCopies is a table of the Datasets' copies, or nothing. Ready ones are
// shown only for a Dataset that was asked for by name, as they can be many.
func (tt table) renderCopies(transfers []*transfer.Status) string {
	rows := [][]string{tt.withNamespace("NAMESPACE", "COPY OF", "NODE", "STATE", "PROGRESS", "FROM")}
	for _, t := range transfers {
		for _, c := range cmp.Or(t.Copies, &transfer.Copies{}).Nodes {
			if c.State != v1alpha1.CopyReady || tt.scope.names(t) {
				rows = append(rows, tt.withNamespace(output.Printable(t.Namespace), output.Printable(t.Title()), output.Printable(c.Node),
					output.Printable(c.State), output.Printable(cmp.Or(c.Progress, roughly(c.Bytes))), cmp.Or(describeSources(c.From), "-")))
			}
		}
	}
	if len(rows) == 1 {
		return ""
	}
	return "\n" + output.Align(rows)
}

func describeSources(from v1alpha1.CopySources) string {
	var parts []string
	for _, source := range []struct {
		name  string
		bytes int64
	}{{"origin", from.OriginBytes}, {"peers", from.PeerBytes}, {"this node", from.LocalBytes}} {
		if source.bytes > 0 {
			parts = append(parts, source.name+" "+roughly(source.bytes))
		}
	}
	return strings.Join(parts, ", ")
}

func roughly(bytes int64) string {
	return needlessDecimals.ReplaceAllString(podintent.FormatBytes(bytes), "$1")
}
