// Command lockbroker is the lock broker and its command-line client.
package main

import (
	"fmt"
	"os"
	"runtime/debug"

	"github.com/alecthomas/kong"
)

// buildVersion is set for releases with -ldflags "-X main.buildVersion=…".
var buildVersion string

type commands struct {
	Version kong.VersionFlag `help:"Print the version."`
}

func main() {
	os.Exit(report(execute(os.Args[1:])))
}

func execute(args []string) error {
	var cli commands
	parser := kong.Must(&cli,
		kong.Name("lockbroker"),
		kong.Description("Distributed locks over gRPC, kept in ZooKeeper.\n\n"+
			"Every flag also reads LOCKBROKER_<FLAG>: --ca-file reads LOCKBROKER_CA_FILE."),
		kong.Vars{"version": "lockbroker " + version()},
		kong.Resolvers(kong.ResolverFunc(flagFromEnvironment)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	)
	selected, err := parser.Parse(args)
	if err != nil {
		return usageError("%w (see --help)", err)
	}
	return selected.Run()
}

// report prints err, if it has anything to say, and returns the exit code.
func report(err error) int {
	if err != nil && err.Error() != "" {
		fmt.Fprintln(os.Stderr, "lockbroker:", err)
	}
	return exitCode(err)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && buildVersion == "" {
		return info.Main.Version
	}
	return buildVersion
}
