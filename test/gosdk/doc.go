// Package gosdk tests the Go SDK through its public API. The SDK's own module cannot have these
// tests, as they need the harness.
package gosdk
