package main

import (
	"fmt"
	"os"
	"reflect"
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
		return nil, nil //nolint:nilnil // This is how a kong resolver says "not set".
	}
	// A trial on a copy lets the error name the variable.
	trial := kong.DecodeContext{Value: flag.Value, Scan: kong.Scan().PushTyped(value, kong.FlagValueToken)}
	if err := flag.Mapper.Decode(&trial, reflect.New(flag.Target.Type()).Elem()); err != nil {
		return nil, fmt.Errorf("%s: %w", variable, err)
	}
	return value, nil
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
