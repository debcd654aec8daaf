package main

import (
	"errors"
	"fmt"

	"go.uber.org/zap"

	"github.com/lockbroker/lockbroker/lockengine/store/zkstore"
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

	ZooKeeperTLS        bool   `group:"ZooKeeper security" name:"zookeeper-tls" help:"Use TLS towards ZooKeeper. The next three imply it."`
	ZooKeeperCA         string `group:"ZooKeeper security" name:"zookeeper-ca" placeholder:"FILE" help:"Trust these authorities in place of the system's."`
	ZooKeeperCert       string `group:"ZooKeeper security" name:"zookeeper-cert" placeholder:"FILE" help:"The broker's client certificate."`
	ZooKeeperKey        string `group:"ZooKeeper security" name:"zookeeper-key" placeholder:"FILE" help:"Its private key."`
	ZooKeeperDigestFile string `group:"ZooKeeper security" name:"zookeeper-digest-file" placeholder:"FILE" help:"A file with USER:PASSWORD. Only that user can then touch what the broker creates."`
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

func (f *securityFlags) secureZooKeeper(config *zkstore.Config) (err error) {
	if (f.ZooKeeperCert == "") != (f.ZooKeeperKey == "") {
		return errors.New("--zookeeper-cert and --zookeeper-key go together")
	}
	if f.ZooKeeperTLS || f.ZooKeeperCA != "" || f.ZooKeeperCert != "" {
		if config.TLS, err = access.ClientTLS(f.ZooKeeperCA, f.ZooKeeperCert, f.ZooKeeperKey, config.Logger); err != nil {
			return err
		}
	}
	if f.ZooKeeperDigestFile == "" {
		return nil
	}
	if config.Digest, err = access.ReadSecret(f.ZooKeeperDigestFile); err != nil {
		// The error would show the path, which may be the password itself, typed in the wrong place.
		return fmt.Errorf("--zookeeper-digest-file: %w", errors.Unwrap(err))
	}
	if config.Digest == "" {
		return errors.New("--zookeeper-digest-file: the file is empty; expected USER:PASSWORD")
	}
	return nil
}
