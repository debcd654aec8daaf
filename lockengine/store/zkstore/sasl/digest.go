package sasl

import (
	"context"
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

// DigestMD5 is the mechanism of RFC 2831. It is asked for its credentials at each login.
type DigestMD5 func() (user, password string, err error)

// ZooKeeper's name for itself is fixed.
const digestURI = "zookeeper/zk-sasl-md5"

var (
	directive = regexp.MustCompile(`([\w-]+)="?([^",]*)`)
	quoting   = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// Prepare implements Mechanism.
func (d DigestMD5) Prepare(context.Context, string) (Login, error) {
	user, password, err := d()
	if err != nil {
		return nil, err
	}
	return func(exchange func([]byte) ([]byte, error)) error {
		err := digestLogin(exchange, user, password)
		if isRefusal(err) {
			// The user is left out, in case the line is PASSWORD:USER.
			return fmt.Errorf("SASL DIGEST-MD5: %w: check --zookeeper-sasl-file against the server's JAAS file "+
				"and that its fips-mode is off, or use --zookeeper-keytab if it has Kerberos", err)
		}
		return err
	}, nil
}

func digestLogin(exchange func([]byte) ([]byte, error), user, password string) error {
	challenge, err := step(exchange, []byte{})
	if err != nil {
		return err
	}
	offer, ownNonce := directives(challenge), rand.Text()
	secret := md5.Sum([]byte(latin1(user) + ":" + offer["realm"] + ":" + latin1(password)))
	key := hexMD5(string(secret[:]) + ":" + offer["nonce"] + ":" + ownNonce)
	sign := func(method string) string {
		return hexMD5(key + ":" + offer["nonce"] + ":00000001:" + ownNonce + ":auth:" + hexMD5(method+":"+digestURI))
	}
	verdict, err := step(exchange, fmt.Appendf(nil,
		`charset=utf-8,username="%s",realm="%s",nonce="%s",nc=00000001,cnonce="%s",digest-uri="%s",qop=auth,response=%s`,
		quoting.Replace(user), offer["realm"], offer["nonce"], ownNonce, digestURI, sign("AUTHENTICATE")))
	if err == nil && !hmac.Equal([]byte(directives(verdict)["rspauth"]), []byte(sign(""))) {
		return errors.New("SASL DIGEST-MD5: the server accepted the password without knowing it, so it is not the one that was meant")
	}
	return err
}

func directives(token []byte) map[string]string {
	all := map[string]string{}
	for _, match := range directive.FindAllStringSubmatch(string(token), -1) {
		all[match[1]] = match[2]
	}
	return all
}

func hexMD5(text string) string { return fmt.Sprintf("%x", md5.Sum([]byte(text))) }

// latin1 is how the mechanism hashes text that fits that character set.
func latin1(text string) string {
	if narrow, err := charmap.ISO8859_1.NewEncoder().String(text); err == nil {
		return narrow
	}
	return text
}
