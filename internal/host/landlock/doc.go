// Package landlock takes rights to files away from a thread or a process, for good.
// That needs no privilege, and binds root too. Only Linux has it.
package landlock
