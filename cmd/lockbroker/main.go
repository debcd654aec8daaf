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

	Serve   serveCmd   `cmd:"" help:"Run a broker in front of ZooKeeper."`
	Dev     devCmd     `cmd:"" help:"Run a broker on an in-memory store, for laptops and tests."`
	Run     runCmd     `cmd:"" help:"Run a command under a lock: run NAME -- COMMAND [ARG ...]."`
	Health  healthCmd  `cmd:"" help:"Exit 0 if a broker can grant locks."`
	List    listCmd    `cmd:"" help:"List the names that are held or awaited."`
	Inspect inspectCmd `cmd:"" help:"Show who holds and who awaits a name."`
	Watch   watchCmd   `cmd:"" help:"Show a name's holders and waiters whenever they change."`
	Check   checkCmd   `cmd:"" help:"Exit 0 if a fencing token is current, and 1 if it is not."`
	Revoke  revokeCmd  `cmd:"" help:"Take a lock from its holders."`
	Leader  leaderCmd  `cmd:"" help:"Print the value of an election's leader."`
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
		brokerDefaults,
		kong.Resolvers(kong.ResolverFunc(flagFromEnvironment)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	)
	if len(args) > 0 && args[0] == "run" {
		// kong cannot tell where one list of arguments ends and another begins.
		args, cli.Run.command = cutAtDashes(args)
	}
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
