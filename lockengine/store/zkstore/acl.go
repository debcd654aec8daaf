package zkstore

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-zookeeper/zk"

	"github.com/lockbroker/lockbroker/lockengine/store"
)

var (
	openACL = zk.WorldACL(zk.PermAll)
	// ownACL has the server put in the session's identities. Only it knows its digestAlg, and how it
	// shortens a principal.
	ownACL = zk.AuthACL(zk.PermAll)
)

func (c *Config) hasCredentials() bool { return c.Digest != "" || c.SASL != nil }

func (c *Config) isPrivate(path string) bool {
	rest, ok := strings.CutPrefix(path, c.Private)
	return ok && (rest == "" || rest[0] == '/')
}

func isOpen(acl []zk.ACL) bool {
	return slices.ContainsFunc(acl, func(entry zk.ACL) bool { return entry.Scheme == "world" && entry.Perms&^zk.PermRead != 0 })
}

// checkClosed objects to an open root, if there are credentials.
func (c *Config) checkClosed(acl []zk.ACL) error {
	if c.hasCredentials() && isOpen(acl) {
		return fmt.Errorf("anyone may change %s, so the credentials would protect nothing: use a new root, or set its ACL", c.Private)
	}
	return nil
}

// findClosedACL is for a Config with credentials.
func (c *Config) findClosedACL(w *wire) ([]zk.ACL, error) {
	if c.Private == "" {
		return ownACL, nil
	}
	acl, err := w.acl(c.Private)
	if err != nil && !errors.Is(err, store.ErrNoNode) {
		return nil, fmt.Errorf("cannot use %s: %w", c.Private, err)
	}
	if err := c.checkClosed(acl); err != nil || c.TLS == nil || (c.TLS.GetClientCertificate == nil && len(c.TLS.Certificates) == 0) {
		return ownACL, err
	}
	// ownACL would also admit whoever has the same client certificate, so see what it stands for.
	err = w.makePath(path.Dir(c.Private))
	var scratch string
	if err == nil {
		scratch, err = w.scratch(c.Private, ownACL)
	}
	if err == nil {
		acl, err = w.acl(scratch)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", c.Private, err)
	}
	return withoutCertificates(acl), nil
}

func withoutCertificates(acl []zk.ACL) []zk.ACL {
	return slices.DeleteFunc(acl, func(entry zk.ACL) bool { return entry.Scheme == "x509" })
}

// describe spells an ACL as setAcl does, but leaves out the hash of a password.
func describe(acl []zk.ACL) string {
	var entries []string
	for _, entry := range acl {
		if entry.Scheme == "digest" {
			entry.ID, _, _ = strings.Cut(entry.ID, ":")
		}
		text := entry.Scheme + ":" + entry.ID + ":"
		for i, permission := range []int32{zk.PermCreate, zk.PermDelete, zk.PermRead, zk.PermWrite, zk.PermAdmin} {
			if entry.Perms&permission != 0 {
				text += "cdrwa"[i : i+1]
			}
		}
		entries = append(entries, text)
	}
	return strings.Join(entries, ",")
}

// scratch makes a znode that ends with the session: a child of root, or root itself if that is missing.
func (w *wire) scratch(root string, acl []zk.ACL) (string, error) {
	made, err := w.create(root+"/scratch-", acl, zk.FlagEphemeral|zk.FlagSequence)
	if errors.Is(err, store.ErrNoNode) {
		return w.create(root, acl, zk.FlagEphemeral)
	}
	return made, err
}

// makePath makes what is missing of a path, open to all.
func (w *wire) makePath(target string) error {
	if _, err := w.get(target); !errors.Is(err, store.ErrNoNode) {
		return nil // any other trouble shows in the next call
	}
	err := w.makePath(path.Dir(target))
	if err == nil {
		_, err = w.create(target, openACL, 0)
	}
	if errors.Is(err, store.ErrNodeExists) {
		return nil
	}
	return err
}
