package link

import "strings"

// IsValidName reports whether ZooKeeper accepts name as one segment of a path.
func IsValidName(name string) bool {
	isRefused := func(r rune) bool {
		return r < 0x20 || r >= 0x7f && r <= 0x9f || r >= 0xd800 && r <= 0xf8ff || r >= 0xfff0
	}
	return name != "" && name != "." && name != ".." && !strings.ContainsFunc(name, isRefused)
}
