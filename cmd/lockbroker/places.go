package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"unicode"

	"github.com/alecthomas/kong"

	"github.com/lockbroker/lockbroker/lockengine/layout"
)

// placeFlags say where locks live. Nearly any text is a valid znode, and two brokers that differ in
// one both grant the same lock, so what looks like a slip is refused.
type placeFlags struct {
	ZooKeeper string   `name:"zookeeper" required:"" placeholder:"HOST:PORT[,...][/CHROOT]" help:"The ZooKeeper ensemble."`
	Root      string   `default:"/lockbroker" help:"The znode under which locks live. Brokers with the same root exclude each other."`
	Share     []string `placeholder:"PREFIX=ZNODE" help:"Share the names under PREFIX with Curator, kazoo and go-zookeeper locks under ZNODE. Repeatable."`
}

var severalShares = regexp.MustCompile(`=.*[\s;|].*=\s*/`)

// AfterApply checks what kong has parsed.
func (f *placeFlags) AfterApply(parsed *kong.Context) error {
	var shareParts []string
	for _, share := range f.Share {
		if severalShares.MatchString(share) {
			return fmt.Errorf("--share or %s: %q looks like several shares: put commas between them", flagVariable("share"), share)
		}
		shareParts = append(shareParts, strings.SplitN(share, "=", 2)...)
	}
	_, chroot, _ := strings.Cut(f.ZooKeeper, "/")
	for flag, parts := range map[string][]string{"zookeeper": {chroot}, "root": {f.Root}, "share": shareParts} {
		if givenOnCommandLine(parsed, flag) {
			continue
		}
		if err := checkPlaceVariable(flag, parts); err != nil {
			return err
		}
	}
	return nil
}

func checkPlaceVariable(flag string, parts []string) error {
	variable := flagVariable(flag)
	for _, part := range parts {
		for _, r := range strings.TrimSpace(part) {
			if !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune("/._-:@+~%=", r) {
				return fmt.Errorf("%s: %+q in %q looks like a slip; if it is meant, use --%s", variable, r, part, flag)
			}
		}
	}
	if strings.TrimSpace(os.Getenv(variable)) != "" {
		return nil
	}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if meant := strings.ToUpper(strings.Trim(name, "\ufeff \t")); name != variable && strings.TrimSuffix(meant, "S") == variable {
			return fmt.Errorf("the variable %q would be ignored: it is spelled %s", name, variable)
		}
	}
	return nil
}

func (f *placeFlags) layout(chroot string) (layout.Layout, error) {
	var shares layout.Shares
	for _, text := range f.Share {
		share, err := layout.ParseShare(text)
		if err != nil {
			return layout.Layout{}, err
		}
		share.Path = chroot + share.Path
		shares = append(shares, share)
	}
	root := strings.TrimSpace(f.Root)
	if strings.HasPrefix(root, "/") {
		root = chroot + root
	}
	return layout.New(root, shares)
}
