package layout

import (
	"fmt"
	"strings"
)

// SharedLockMark is the data of a shared lock directory that a broker created.
const SharedLockMark = "lockbroker lock"

// Share puts the names that start with Prefix into the lock directories under Path.
type Share struct {
	Prefix string `json:"prefix"`
	Path   string `json:"path"`
}

func (s Share) String() string { return s.Prefix + "=" + s.Path }

// ParseShare reads PREFIX=ZNODE.
func ParseShare(text string) (Share, error) {
	prefix, path, found := strings.Cut(text, "=")
	if !found {
		return Share{}, fmt.Errorf("share %q: expected PREFIX=ZNODE, such as legacy/=/locks", text)
	}
	share := Share{Prefix: strings.TrimSpace(prefix), Path: strings.TrimSuffix(strings.TrimSpace(path), "/")}
	if err := CheckPath(share.Path); err != nil {
		return Share{}, fmt.Errorf("share %q: the znode %w", text, err)
	}
	return share, nil
}

// Shares is a broker's shares.
type Shares []Share

// Of returns the share with the longest prefix of name.
func (shares Shares) Of(name string) (best Share, found bool) {
	for _, share := range shares {
		if strings.HasPrefix(name, share.Prefix) && (!found || len(share.Prefix) > len(best.Prefix)) {
			best, found = share, true
		}
	}
	return best, found
}
