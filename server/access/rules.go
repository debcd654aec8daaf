package access

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Action is what a rule allows.
type Action string

// The actions.
const (
	Acquire Action = "acquire"
	// Read is to list, inspect, watch and check.
	Read   Action = "read"
	Revoke Action = "revoke"
	// Monitor is to read metrics and profiles, which are about no name.
	Monitor Action = "monitor"
)

const everyIdentity = "*"

// rules has, for each identity and action, the prefixes that are allowed.
type rules map[grantee][]string

type grantee struct {
	identity string
	action   Action
}

func (r rules) allow(identity string, action Action, covers func(prefix string) bool) bool {
	return slices.ContainsFunc(r[grantee{identity, action}], covers) || slices.ContainsFunc(r[grantee{everyIdentity, action}], covers)
}

// ruleText keeps YAML's nodes for their line numbers.
type ruleText struct {
	Identity, Allow, Prefix yaml.Node
}

func parseRules(files ...[]byte) (rules, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(files[0]))
	decoder.KnownFields(true)
	var texts []ruleText
	if err := decoder.Decode(&texts); errors.Is(err, io.EOF) {
		return nil, errors.New("it has no rule; write [] to deny everything")
	} else if err != nil {
		return nil, fmt.Errorf("expected a list of rules, each with identity, allow and prefix: %w", err)
	}
	var more yaml.Node
	if err := decoder.Decode(&more); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("line %d: expected one list of rules, and no second document", more.Line)
	}
	all := rules{}
	for i, text := range texts {
		if err := all.add(text); err != nil {
			return nil, fmt.Errorf("rule %d, line %d: %w", i+1, max(text.Identity.Line, text.Allow.Line, text.Prefix.Line), err)
		}
	}
	return all, nil
}

func (r rules) add(text ruleText) error {
	identity, prefix := strings.TrimSpace(text.Identity.Value), text.Prefix.Value
	if text.Identity.Kind != yaml.ScalarNode || identity == "" || (identity != everyIdentity && strings.Contains(identity, "*")) {
		return errors.New(`identity: must be one exact identity, or "*" for every authenticated caller`)
	}
	actions, err := parseActions(text.Allow)
	if err != nil {
		return err
	}
	for _, action := range actions {
		switch {
		case action == Monitor:
			r[grantee{identity, action}] = []string{""}
		case text.Prefix.Kind != yaml.ScalarNode || text.Prefix.Tag == "!!null":
			return errors.New(`prefix: must be one start of names; write "" for all names`)
		case strings.HasSuffix(prefix, "*"):
			return fmt.Errorf("prefix: is not a pattern; write %q", strings.TrimRight(prefix, "*"))
		default:
			r[grantee{identity, action}] = append(r[grantee{identity, action}], prefix)
		}
	}
	return nil
}

// parseActions takes a list, or one text with commas.
func parseActions(allow yaml.Node) ([]Action, error) {
	words := strings.Split(allow.Value, ",")
	if allow.Kind == yaml.SequenceNode && (allow.Decode(&words) != nil || len(words) == 0) {
		words = []string{""}
	}
	actions := make([]Action, len(words))
	for i, word := range words {
		actions[i] = Action(strings.ToLower(strings.TrimSpace(word)))
		if !slices.Contains([]Action{Acquire, Read, Revoke, Monitor}, actions[i]) {
			return nil, fmt.Errorf("allow: %q is not acquire, read, revoke or monitor", word)
		}
	}
	return actions, nil
}
