package main

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
)

func flagVariable(flag string) string {
	return "LOCKBROKER_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// flagFromEnvironment stands in for kong.DefaultEnvars, which parses the variables of every
// command, so that one meant for serve could stop run, and which takes an empty one for a value.
func flagFromEnvironment(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	variable := flagVariable(flag.Name)
	value := strings.TrimSpace(os.Getenv(variable))
	// Install scripts often set LOCKBROKER_VERSION to say what to fetch.
	if value == "" || flag.Name == "help" || flag.Name == "version" {
		return nil, nil
	}
	if slip := slipIn(value); slip != "" && !flag.Tag.Has("freetext") {
		return nil, fmt.Errorf("%s: the value %s; if it is meant, use --%s", variable, slip, flag.Name)
	}
	// A trial on a copy lets the error name the variable.
	trial := kong.DecodeContext{Value: flag.Value, Scan: kong.Scan().PushTyped(value, kong.FlagValueToken)}
	if err := flag.Mapper.Decode(&trial, reflect.New(flag.Target.Type()).Elem()); err != nil {
		return nil, fmt.Errorf("%s: %w", variable, err)
	}
	return value, nil
}

var (
	commented = regexp.MustCompile(`(^|\s)#`)
	quoted    = regexp.MustCompile(`^["'“‘„].*["'”’“]$`)
)

// slipIn finds what a shell would have dropped from a line, but systemd or Docker has kept.
func slipIn(value string) string {
	switch {
	case commented.MatchString(value):
		return "has a comment in it, which in an env file needs a line of its own"
	case quoted.MatchString(value):
		return "still has its quotes"
	default:
		return ""
	}
}

// duration is a flag's length of time. A bare number is seconds, as for flock(1).
type duration time.Duration

func (d *duration) UnmarshalText(text []byte) error {
	value := strings.ToLower(strings.TrimSpace(string(text)))
	if _, err := strconv.ParseFloat(value, 64); err == nil {
		value += "s"
	}
	parsed, err := time.ParseDuration(value)
	if err != nil || parsed < 0 {
		return fmt.Errorf("expected a length of time such as 30, 1.5, 250ms or 2m, but got %q", text)
	}
	*d = duration(parsed)
	return nil
}

// token is a fencing token as an argument. It is never 0, which to Revoke means every holder.
type token int64

func (t *token) UnmarshalText(text []byte) error {
	parsed, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	if err != nil || parsed <= 0 {
		// The text is left out, in case someone has put a bearer token in LOCKBROKER_TOKEN.
		return errors.New("expected a fencing token, which is a whole number above 0")
	}
	*t = token(parsed)
	return nil
}

// givenOnCommandLine tells a flag that was typed from one that was read from the environment.
func givenOnCommandLine(parsed *kong.Context, flag string) bool {
	return slices.ContainsFunc(parsed.Path, func(step *kong.Path) bool {
		return step.Flag != nil && step.Flag.Name == flag && !step.Resolved
	})
}

// cutAtDashes splits arguments around the first "--".
func cutAtDashes(args []string) (before, after []string) {
	if at := slices.Index(args, "--"); at >= 0 {
		return args[:at], args[at+1:]
	}
	return args, nil
}
