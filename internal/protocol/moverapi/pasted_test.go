package moverapi

import (
	"strings"
	"testing"
)

func TestChecksumsAsToolsPrintThem(t *testing.T) {
	digits := strings.Repeat("ab", 32)
	for form, valid := range map[string]bool{
		"HEX": true, " SHA256:HEX\r\n": true, "SHA-256: HEX": true, "sha256=HEX": true, "HEX  disk (1).img": true, "HEX *disk.img": true,
		"SHA256 (disk (1).img) = HEX": true, "SHA2-256(disk.img)= HEX": true,
		"": false, "HEX0": false, "md5:HEX": false, "sha3-256:HEX": false, "blake3:HEX": false, "disk.img HEX": false, "HEX  a\nHEX  b": false,
	} {
		got, err := ParseChecksum(strings.ReplaceAll(form, "HEX", strings.ToUpper(digits)))
		if (err == nil) != valid || valid && got != (Checksum{"sha256", digits}) {
			t.Errorf("%q gave %v, %v", form, got, err)
		}
	}
}

func TestPastedURLs(t *testing.T) {
	commit := strings.Repeat("a", 40)
	if raw := " HF://org/model@" + commit + "\n"; !HasRevisions(raw) || FixedRevision(raw) != commit {
		t.Errorf("%q has the revision %q", raw, FixedRevision(raw))
	}
	for raw, want := range map[string]string{
		" https://h/a \n": "https://h/a", "\ts3://b/p/ ": "s3://b/p/", "s3://b ": "s3://b", " s3://b/key \r\n": "s3://b/key ",
	} {
		if got := TrimURL(raw); got != want {
			t.Errorf("%q is trimmed to %q, want %q", raw, got, want)
		}
	}
	for raw, want := range map[string]string{
		"https://bücher.example/ü b%2Fc": "https://bücher.example/%C3%BC%20b%2Fc",
		"https://h/5%|?a=5%|b c#5%":      "https://h/5%25%7C?a=5%|b%20c#5%25",
		"../a b//c d":                    "../a%20b//c%20d",
	} {
		if got := EscapeWebURL(raw); got != want {
			t.Errorf("%q is escaped as %q, want %q", raw, got, want)
		}
	}
}
