// Package sync keeps one directory a copy of another. It has the run in which both
// sides share a process, and the packages below it have the rest:
//
//   - sender watches and lists the source, and serves it.
//   - receiver compares that listing with the target, deletes, and fetches.
//   - link is the connection between them, and their messages.
//   - rsync runs the program that moves the content of files.
//   - blocks does the work of a pass if the two sides are block devices.
//   - tree and passes are what both sides know of directories and of passes.
//
// A full pass covers the whole tree, and a small one the paths that notifications
// have named. In a live session, where neither side has a schedule or runs once,
// small passes follow changes and the kernel flushes in its own time. Otherwise
// every pass is full and ends with a flush. A pass from a snapshot also changes the
// target all at once, so that it is always some snapshot's copy.
package sync
