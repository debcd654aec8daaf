// Package scenarios holds the conformance tests that every SDK must pass. They need each SDK's
// adapter, so they have the build tag "scenarios", and make test-scenarios runs them.
package scenarios
