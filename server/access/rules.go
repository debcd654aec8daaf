package access

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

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
	identities, err := parseTexts(text.Identity, `one exact identity, a list of them, or "*" for every authenticated caller`, slipInIdentity)
	if err != nil {
		return fmt.Errorf("identity: %w", err)
	}
	actions, err := parseActions(text.Allow)
	if err != nil {
		return err
	}
	for _, action := range actions {
		prefixes := []string{""}
		if action != Monitor {
			if prefixes, err = parseTexts(text.Prefix, `one start of names, a list of them, or "" for all names`, slipInPrefix); err != nil {
				return fmt.Errorf("prefix: %w", err)
			}
		}
		for _, identity := range identities {
			to := grantee{strings.TrimSpace(identity), action}
			r[to] = append(r[to], prefixes...)
		}
	}
	return nil
}

const curlyQuotes = "“”„‘’‚«»"

func hasInvisible(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}

// parseTexts takes one text or a list. Text that looks like a slip would load and then match nobody,
// so it is refused, unless it is a list's item in quotes.
func parseTexts(node yaml.Node, expected string, slipIn func(string) string) ([]string, error) {
	items := []*yaml.Node{&node}
	if node.Kind == yaml.SequenceNode && len(node.Content) > 0 {
		items = node.Content
	}
	texts := make([]string, len(items))
	for i, item := range items {
		if item.Kind != yaml.ScalarNode || item.Tag == "!!null" {
			return nil, fmt.Errorf("must be %s", expected)
		}
		literal := item != &node && item.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
		if slip := cmp.Or(slipInText(item.Value), slipIn(item.Value)); slip != "" && !literal {
			return nil, fmt.Errorf("%q %s. If it is meant as it is, write [%[1]q]", item.Value, slip)
		}
		texts[i] = item.Value
	}
	return texts, nil
}

func slipInText(text string) string {
	switch {
	case strings.ContainsAny(text, ",;") || strings.Contains(text, "/ "):
		return "looks like several: write a list, as in [a, b]"
	case strings.ContainsAny(text, curlyQuotes+"`"):
		return "has quotes that YAML does not know: use straight quotes"
	case hasInvisible(text):
		return "has an invisible character"
	default:
		return ""
	}
}

func slipInIdentity(identity string) string {
	switch identity = strings.TrimSpace(identity); {
	case identity == "":
		return `is empty: write "*" for every authenticated caller`
	case identity != everyIdentity && strings.Contains(identity, "*"):
		return "is not a pattern: list the identities"
	case strings.HasPrefix(strings.ToUpper(identity), "CN="):
		return "looks like a subject: write the common name alone"
	default:
		return ""
	}
}

func slipInPrefix(prefix string) string {
	if start, _, starred := strings.Cut(prefix, "*"); starred {
		return fmt.Sprintf("is not a pattern: write %q", start)
	}
	return ""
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
