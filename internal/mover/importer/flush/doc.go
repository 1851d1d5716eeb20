// Package flush makes what was written durable, with the cheapest call that each system has.
package flush
