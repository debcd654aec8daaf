//go:build scenarios

package scenarios

import (
	"net"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/lockbroker/lockbroker/test/harness"
)

const (
	userToken  = "secret-of-user-0123456789"
	guestToken = "secret-of-guest-0123456789"
	rules      = `
- {identity: user, allow: [acquire, read], prefix: ""}
- {identity: guest, allow: [read], prefix: ""}
`
)

// TestSecurity plays its scenarios against one broker with TLS, both kinds of credentials, and rules.
func TestSecurity(t *testing.T) {
	t.Parallel()
	stage, authority := newScene(t, nil), harness.NewAuthority(t)
	server, user := authority.Issue("broker"), authority.Issue("user")
	socket, address := stage.socket(), harness.FreeAddr()
	_, port, _ := net.SplitHostPort(address)
	flags := []string{
		"--listen", socket, "--listen", address, "--tls-cert", server.CertFile, "--tls-key", server.KeyFile,
		"--client-ca", authority.CertFile, "--rules", stage.file("rules.yaml", []byte(rules)),
		"--tokens", stage.file("tokens", []byte("user "+userToken+"\nguest "+guestToken+"\n")),
	}
	token := stage.file("token", []byte(" "+userToken+"\r\n"))
	untrusted := []request{
		{Address: address},
		{Address: address, TLS: true},
		{Address: address, CAFile: harness.NewAuthority(t).CertFile},
		{Address: stage.broker(0), CAFile: authority.CertFile},
	}
	if runtime.GOOS == "linux" { // All of 127/8 is loopback there, and the certificate names only 127.0.0.1.
		flags = append(flags, "--listen", "127.0.0.2:"+port)
		untrusted = append(untrusted, request{Address: "127.0.0.2:" + port, CAFile: authority.CertFile})
	}
	stage.ownBroker(flags...)
	scenario := func(name string, play func(s *scene)) {
		t.Run(name, func(t *testing.T) { forEachSDK(t, play) })
	}

	scenario("credentials", func(s *scene) {
		for _, options := range []request{
			{Address: address, CAFile: authority.CertFile, TokenFile: token},
			{Address: "localhost:" + port, CAFile: authority.CertFile, CertFile: user.CertFile, KeyFile: user.KeyFile},
			{Address: socket, TokenFile: token},
			{Address: socket, TokenFile: token, CAFile: authority.CertFile}, // TLS is for TCP only.
		} {
			c := s.open(s.adapter(), options)
			holder := c.hold(request{Owner: "user"})
			c.sees([]string{"user"}, nil)
			c.start("watch", request{}).event("state", heldBy("user"))
			c.start("revoke", request{}).fails("denied")
			holder.release()
		}
	})

	scenario("untrusted broker", func(s *scene) {
		for _, options := range untrusted {
			options.TokenFile = token
			s.open(s.adapter(), options).try(request{}).fails("unavailable")
		}
	})

	scenario("denied", func(s *scene) {
		const wrongToken = "not-anybody's-0123456789"
		for _, file := range []string{"", s.file("token", []byte(wrongToken))} {
			c := s.open(s.adapter(), request{Address: address, CAFile: authority.CertFile, TokenFile: file})
			// The refusal races with the first message, so once is not enough.
			for range 10 {
				for _, op := range []string{"acquire", "inspect", "watch"} {
					failure := c.start(op, request{}).fails("denied")
					s.require(failure.Reason == "REASON_UNAUTHENTICATED", "the reason is the broker's", failure)
					s.require(!strings.Contains(failure.Message, wrongToken), "no error shows the token", failure)
				}
			}
		}
	})

	scenario("token is read again", func(s *scene) {
		file := s.file("token", []byte(guestToken))
		c := s.open(s.adapter(), request{Address: socket, TokenFile: file})
		failure := c.ask(request{}).fails("denied")
		s.require(failure.Reason == "REASON_DENIED", "the reason is the broker's", failure)
		s.check(os.WriteFile(file, []byte(userToken), 0o600))
		harness.Eventually(s, "the new token to be used", func() bool { return c.try(request{}).reply().Error == nil })
	})
}
