package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/lockbroker/lockbroker/lockengine/store/zkstore"
	"github.com/lockbroker/lockbroker/lockengine/store/zkstore/sasl"
	"github.com/lockbroker/lockbroker/server/access"
)

// zooKeeperFlags secure the broker's connections to ZooKeeper. Secrets are in files, never in arguments.
type zooKeeperFlags struct {
	TLS             bool   `name:"tls" help:"Use TLS towards ZooKeeper. The next three imply it."`
	CA              string `name:"ca" placeholder:"FILE" help:"Trust these authorities in place of the system's."`
	Cert            string `placeholder:"FILE" help:"The broker's client certificate."`
	Key             string `placeholder:"FILE" help:"Its private key."`
	DigestFile      string `placeholder:"FILE" help:"A file with USER:PASSWORD, for the digest scheme. With any credentials, only their identity can touch the root."`
	SASLFile        string `name:"sasl-file" placeholder:"FILE" help:"A file with USER:PASSWORD, for SASL DIGEST-MD5."`
	Keytab          string `placeholder:"FILE" help:"A keytab, for SASL with Kerberos."`
	Principal       string `placeholder:"NAME[@REALM]" help:"The broker's principal, if the keytab has several."`
	ServerPrincipal string `placeholder:"SERVICE[/HOST][@REALM]" help:"The servers' principal. The default is zookeeper/_HOST, with each name in --zookeeper for _HOST."`
	Krb5Conf        string `name:"krb5-conf" placeholder:"FILE" help:"Kerberos's settings. The default is KRB5_CONFIG, or /etc/krb5.conf."`
}

func (f *zooKeeperFlags) secure(config *zkstore.Config) (err error) {
	if (f.Cert == "") != (f.Key == "") {
		return errors.New("--zookeeper-cert and --zookeeper-key go together")
	}
	if f.TLS || f.CA != "" || f.Cert != "" {
		if config.TLS, err = access.ClientTLS(f.CA, f.Cert, f.Key, config.Logger); err != nil {
			return err
		}
	}
	if f.DigestFile != "" {
		user, password, err := readLogin("--zookeeper-digest-file", f.DigestFile)
		if err != nil {
			return err
		}
		config.Digest = user + ":" + password
	}
	config.SASL, err = f.mechanism()
	return err
}

// mechanism is nil without SASL.
func (f *zooKeeperFlags) mechanism() (sasl.Mechanism, error) {
	switch {
	case f.Keytab != "" && f.SASLFile != "":
		return nil, errors.New("give --zookeeper-keytab or --zookeeper-sasl-file, not both: a server has one SASL mechanism")
	case f.Keytab != "":
		return sasl.NewKerberos(sasl.KerberosConfig{
			Keytab: f.Keytab, Krb5Conf: cmp.Or(f.Krb5Conf, os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"),
			Principal: strings.TrimSpace(f.Principal), Server: cmp.Or(strings.TrimSpace(f.ServerPrincipal), "zookeeper"),
		})
	case f.Principal+f.ServerPrincipal+f.Krb5Conf != "":
		return nil, errors.New("--zookeeper-principal, --zookeeper-server-principal and --zookeeper-krb5-conf need --zookeeper-keytab")
	case f.SASLFile != "":
		login := sasl.DigestMD5(func() (string, string, error) { return readLogin("--zookeeper-sasl-file", f.SASLFile) })
		_, _, err := login()
		return login, err
	default:
		return nil, nil
	}
}

// describe is for a server that has given a session.
func (f *zooKeeperFlags) describe() string {
	switch {
	case f.Keytab != "":
		return "it accepts the Kerberos ticket"
	case f.SASLFile != "":
		return "it accepts the SASL password"
	case f.DigestFile != "":
		return "it takes the digest, which only an ACL checks"
	default:
		return "it asks for none"
	}
}

func readLogin(flag, file string) (user, password string, err error) {
	line, err := access.ReadSecret(file)
	if err != nil {
		// The error would show the path, which may be the password itself, typed in the wrong place.
		return "", "", fmt.Errorf("%s: %w", flag, errors.Unwrap(err))
	}
	if line == "" {
		return "", "", fmt.Errorf("%s: the file is empty; expected USER:PASSWORD", flag)
	}
	if user, password, _ = strings.Cut(line, ":"); user == "" || password == "" || strings.Contains(line, "\n") {
		return "", "", fmt.Errorf("%s: the file must be one line of USER:PASSWORD", flag)
	}
	return user, password, nil
}
