package moverapi

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// sampleFiles keeps a Sample under a kilobyte.
const sampleFiles = 32

// A Sample stands for a source's largest files, so that two sources can be
// compared before either is fetched. It is a short text, and only a hint.
type Sample string

// Shared is the size of the files that both samples have.
func (s Sample) Shared(other Sample) (bytes int64) {
	theirs := strings.Fields(string(other))
	for file := range strings.FieldsSeq(string(s)) {
		_, text, _ := strings.Cut(file, ":")
		if size, err := strconv.ParseUint(text, 10, 48); err == nil && slices.Contains(theirs, file) {
			bytes += int64(size)
		}
	}
	return bytes
}

// A Sampler makes a Sample. Its zero value is ready.
type Sampler struct{ largest []sampled }

type sampled struct {
	key  string
	size int64
}

// Add offers a file, by what its store publishes about its content.
func (s *Sampler) Add(key string, size int64) {
	if key == "" {
		return
	}
	file := sampled{key, size}
	i, _ := slices.BinarySearchFunc(s.largest, file, func(a, b sampled) int { return cmp.Or(cmp.Compare(b.size, a.size), cmp.Compare(a.key, b.key)) })
	s.largest = slices.Insert(s.largest, i, file)
	s.largest = s.largest[:min(len(s.largest), sampleFiles)]
}

// Sample is that of the files so far.
func (s *Sampler) Sample() Sample {
	var files []string
	for _, file := range s.largest {
		files = append(files, shortDigest(file.key)[:10]+":"+strconv.FormatInt(file.size, 10))
	}
	return Sample(strings.Join(files, " "))
}
