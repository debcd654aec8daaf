// Package install checks the Go SDK as a user gets it: from a git URL, into an empty project. It
// needs a module proxy, so it has the build tag "packages", and make test-packages runs it.
package install
