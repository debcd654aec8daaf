package main

import (
	"go.uber.org/zap"

	"github.com/lockbroker/lockbroker/server/access"
)

// securityFlags name files, so that no secret is ever among a process's arguments.
type securityFlags struct {
	TLSCert  string `group:"Security" name:"tls-cert" placeholder:"FILE" help:"The broker's certificate chain, in PEM. It turns TLS on for TCP listeners."`
	TLSKey   string `group:"Security" name:"tls-key" placeholder:"FILE" help:"Its private key."`
	ClientCA string `group:"Security" name:"client-ca" placeholder:"FILE" help:"Accept client certificates from these authorities."`
	Tokens   string `group:"Security" placeholder:"FILE" help:"Accept these bearer tokens: lines of IDENTITY TOKEN [EXPIRY]."`
	Rules    string `group:"Security" placeholder:"FILE" help:"Allow only what these rules allow, in YAML."`
	Insecure bool   `group:"Security" help:"Allow a non-local listener without TLS or without client authentication."`
}

const remoteRemedy = "give --tls-cert and --tls-key with --tokens or --client-ca, " +
	"or --insecure to let anyone who can reach it take and revoke any lock"

func (f *securityFlags) allowRemote() bool {
	return f.Insecure || (f.TLSCert != "" && (f.Tokens != "" || f.ClientCA != ""))
}

func (f *securityFlags) guard(log *zap.Logger) (*access.Guard, error) {
	return access.New(access.Config{
		CertFile: f.TLSCert, KeyFile: f.TLSKey, ClientCAFile: f.ClientCA, TokensFile: f.Tokens, RulesFile: f.Rules, Logger: log,
	})
}
