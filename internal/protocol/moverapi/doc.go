// Package moverapi is the contract between stow-mover and the programs that
// start it or read what it leaves: its command line, its result, its progress
// and the marker on a filled volume.
package moverapi
