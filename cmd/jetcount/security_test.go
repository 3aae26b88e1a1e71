package main_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/jetcount/jetcount/internal/natstest"
	"github.com/jetcount/jetcount/internal/proctest"
)

// secret is part of every password and token here, right or wrong.
const secret = "hunter2"

func wantNoSecret(t *testing.T, result proctest.Result) proctest.Result {
	t.Helper()
	if text := result.Stdout + result.Stderr; strings.Contains(text, secret) || nkeySeed.MatchString(text) {
		t.Errorf("a secret shows in:\n%s", text)
	}
	return result
}

var nkeySeed = regexp.MustCompile(`SU[A-Z2-7]{56}`)

func newNKey(t *testing.T) (seedFile, publicFile string) {
	t.Helper()
	pair, err := nkeys.CreateUser()
	natstest.Check(t, err)
	seed, err := pair.Seed()
	natstest.Check(t, err)
	public, err := pair.PublicKey()
	natstest.Check(t, err)
	return write(t, "user.nk", string(seed)+"\n"), write(t, "user.pub", public+"\n")
}

// newCertificate returns a certificate for 127.0.0.1 that is its own authority.
func newCertificate(t *testing.T) (certFile, keyFile string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	natstest.Check(t, err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	natstest.Check(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	natstest.Check(t, err)
	return write(t, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}))),
		write(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
}

func TestEmbeddedServerAdmitsOnlyItsUsers(t *testing.T) {
	seed, public := newNKey(t)
	otherSeed, _ := newNKey(t)
	cert, key := newCertificate(t)
	password, token := []string{"--user", "ann", "--password", secret}, []string{"--token", secret}
	serverTLS, mutualTLS := []string{"--tlscert", cert, "--tlskey", key}, []string{"--tlscert", cert, "--tlskey", key, "--tlsca", cert}
	for name, c := range map[string]struct {
		server, right, wrong []string
		advice               string
	}{
		"password":    {password, password, []string{"--user", "ann", "--password", secret + "x"}, "--password"},
		"token":       {token, token, nil, "--token"},
		"public nkey": {[]string{"--nkey", public}, []string{"--nkey", seed}, []string{"--nkey", otherSeed}, "--nkey"},
		"nkey seed":   {[]string{"--nkey", seed}, []string{"--nkey", seed}, token, "--nkey"},
		"tls":         {slices.Concat(serverTLS, token), slices.Concat([]string{"--tlsca", cert}, token), token, "--tlsca"},
		"mutual tls":  {mutualTLS, mutualTLS, []string{"--tlsca", cert}, "--tlscert"},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, slices.Concat(c.server, []string{"--log-level", "debug"})...)
			try := func(flags []string, args ...string) proctest.Result {
				return wantNoSecret(t, s.run("hello\n", slices.Concat(args, flags)...))
			}
			wantOutput(t, try(c.right, "publish", "--wait"), "")
			wantMessage(t, try(c.wrong, "publish"), 1, c.advice)
			wantMessage(t, try(c.wrong, "mapper"), 1, c.advice)
			wantOutput(t, try(c.right, "export", "--wait"), "hello\t1\n")
			wantMessage(t, try(c.right, "status"), 0)
			wantMessage(t, wantNoSecret(t, s.Stop()), 0)
		})
	}
}

func TestServeRefusesToFaceANetworkWithoutAuthentication(t *testing.T) {
	wantMessage(t, run(t, "", serveArgs(t.TempDir(), "--host", "0.0.0.0")...), 1, "--token")
	wantMessage(t, run(t, "", serveArgs(t.TempDir(), "--http", "0.0.0.0:0")...), 1, "--http-token")
}

func TestSecretsStayOutOfMessages(t *testing.T) {
	s := serve(t, "--token", secret)
	address, vacant := strings.TrimPrefix(s.url, "nats://"), strings.TrimPrefix(vacantURL(t), "nats://")
	for url, code := range map[string]int{
		"nats://" + secret + "@" + address:                         0,
		secret + "x@" + address:                                    1,
		"nats://ann:" + secret + "@" + vacant:                      1,
		secret + "@" + vacant + ",nats://" + secret + "@" + vacant: 1,
		"nats://ann:" + secret + "%zz@" + vacant:                   2,
		"nats://ann:" + secret + "/x@" + vacant:                    2,
	} {
		wantMessage(t, wantNoSecret(t, run(t, "", "top", "--server", url)), code)
	}
	wantMessage(t, wantNoSecret(t, s.run("", "top", "--nkey", secret)), 1, "--nkey")

	listener := proctest.Start(t, "listen", "logs", "--server", "nats://"+secret+"@"+address)
	listener.Ready()
	s.Kill()
	s.start("--token", secret)
	listener.Await("reconnected")
	wantMessage(t, wantNoSecret(t, listener.Stop()), 0)

	help := proctest.Command("serve", "--help")
	help.Env = append(help.Env, "JETCOUNT_PASSWORD="+secret, "JETCOUNT_HTTP_TOKEN="+secret, "NATS_URL=nats://"+secret+"@"+vacant)
	wantText(t, wantNoSecret(t, proctest.StartCommand(t, help).Wait()).Stdout, "--password")
}

func TestADeniedSubjectIsReportedAsSuch(t *testing.T) {
	nothing := &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{">"}}}
	s := external(t, &server.Options{JetStream: true, Users: []*server.User{{Username: "guest", Password: secret, Permissions: nothing}}})
	for _, line := range []string{"top", "publish", "status", "job list"} {
		// A command that waited for its timeout would outlast the test's patience.
		result := s.run("hello\n", strings.Fields(line+" --timeout 1h --user guest --password "+secret)...)
		wantMessage(t, wantNoSecret(t, result), 1, "Permissions Violation", "connect as a user who may")
	}
}
