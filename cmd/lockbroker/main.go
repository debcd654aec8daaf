// Command lockbroker is the lock broker and its command-line client.
package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"slices"

	"github.com/alecthomas/kong"
)

// buildVersion is set for releases with -ldflags "-X main.buildVersion=…".
var buildVersion string

type command struct {
	name, help string
	flags      any
}

// commandsFor leaves out all commands but the one that args name, if they name one. Reading every
// command's flags would take a fifth of the time of a short run.
func commandsFor(args []string, run *runCmd) (options []kong.Option) {
	commands := []command{
		{"serve", "Run a broker in front of ZooKeeper.", &serveCmd{}},
		{"doctor", "Try ZooKeeper as serve would, with the same flags, and say what to change.", &doctorCmd{}},
		{"dev", "Run a broker on an in-memory store, for laptops and tests.", &devCmd{}},
		{"run", "Run a command under a lock: run NAME -- COMMAND [ARG ...].", run},
		{"acquire", "Take a lock that outlives this command, and print its token.", &acquireCmd{}},
		{"renew", "Make a lock from acquire last for its ttl from now.", &renewCmd{}},
		{"release", "Give up a lock from acquire.", &releaseCmd{}},
		{"health", "Exit 0 if a broker can grant locks.", &healthCmd{}},
		{"list", "List the names that are held or awaited.", &listCmd{}},
		{"inspect", "Show who holds and who awaits a name.", &inspectCmd{}},
		{"watch", "Show a name's holders and waiters whenever they change.", &watchCmd{}},
		{"check", "Exit 0 if a fencing token is current, and 1 if it is not.", &checkCmd{}},
		{"revoke", "Take a lock from its holders.", &revokeCmd{}},
		{"leader", "Print the value of an election's leader.", &leaderCmd{}},
	}
	if at := slices.IndexFunc(commands, func(c command) bool { return len(args) > 0 && c.name == args[0] }); at >= 0 {
		commands = commands[at : at+1]
	}
	for _, c := range commands {
		options = append(options, kong.DynamicCommand(c.name, c.help, "", c.flags))
	}
	return options
}

func main() {
	os.Exit(report(execute(os.Args[1:])))
}

func execute(args []string) error {
	var cli struct {
		Version kong.VersionFlag `help:"Print the version."`
	}
	var run runCmd
	parser := kong.Must(&cli, append(commandsFor(args, &run),
		kong.Name("lockbroker"),
		kong.Description("Distributed locks over gRPC, kept in ZooKeeper.\n\n"+
			"Every flag also reads LOCKBROKER_<FLAG>: --ca-file reads LOCKBROKER_CA_FILE."),
		kong.Vars{"version": "lockbroker " + version()},
		brokerDefaults,
		kong.Resolvers(kong.ResolverFunc(flagFromEnvironment)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	)...)
	if len(args) > 0 && args[0] == "run" {
		// kong cannot tell where one list of arguments ends and another begins.
		args, run.command = cutAtDashes(args)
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
