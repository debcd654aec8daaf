package sasl

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// aesTypes are those whose GSSAPI tokens the library can read.
var aesTypes = []int32{
	etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA1_96,
	etypeID.AES256_CTS_HMAC_SHA384_192, etypeID.AES128_CTS_HMAC_SHA256_128,
}

// remedies are for the KDC's errors, which the library gives only as text.
var remedies = [][2]string{
	{"KDC_ERR_S_PRINCIPAL_UNKNOWN", "name the servers in --zookeeper as their principals do, or set --zookeeper-server-principal"},
	{"KDC_ERR_C_PRINCIPAL_UNKNOWN", "the KDC does not know the broker's principal"},
	{"KDC_ERR_PREAUTH_FAILED", "the keytab's key is wrong or out of date"},
	{"keytab incorrect", "the keytab's key is wrong or out of date"},
	{"SKEW", "set this machine's clock"},
	{"sending", "check the realm's kdc in --zookeeper-krb5-conf, and that it is up"},
}

// ticket lets its client into one server.
type ticket struct {
	messages.Ticket
	key           types.EncryptionKey
	client        *client.Client
	fetched, ends time.Time
}

func (c KerberosConfig) load() (*client.Client, error) {
	settings, err := config.Load(c.Krb5Conf)
	if _, harmless := errors.AsType[config.UnsupportedDirective](err); err != nil && !harmless {
		return nil, fmt.Errorf("--zookeeper-krb5-conf: %w", err)
	}
	keys, err := c.newestKeys(settings.LibDefaults.DefaultRealm)
	if err != nil {
		return nil, fmt.Errorf("--zookeeper-keytab: %w", err)
	}
	// The KDC would otherwise pick a type that the keytab lacks.
	settings.LibDefaults.DefaultTktEnctypeIDs, settings.LibDefaults.DefaultTGSEnctypeIDs = nil, aesTypes
	for _, entry := range keys.Entries {
		settings.LibDefaults.DefaultTktEnctypeIDs = append(settings.LibDefaults.DefaultTktEnctypeIDs, entry.Key.KeyType)
	}
	owner := keys.Entries[0].Principal
	// Active Directory fails the negotiation of FAST.
	return client.NewWithKeytab(strings.Join(owner.Components, "/"), owner.Realm, keys, settings, client.DisablePAFXFAST(true)), nil
}

// newestKeys returns the principal's AES keys of the highest version, and at least one.
func (c KerberosConfig) newestKeys(defaultRealm string) (*keytab.Keytab, error) {
	content, err := os.ReadFile(c.Keytab)
	if err != nil {
		return nil, err
	}
	all, newest := keytab.New(), keytab.New()
	if all.Unmarshal(content) != nil { // its error would quote the keys
		return nil, errors.New("the file is not a keytab, or is cut short")
	}
	var principals []string
	for _, entry := range all.Entries {
		principals = append(principals, entry.Principal.String())
	}
	principals = slices.Compact(slices.Sorted(slices.Values(principals)))
	wanted := c.Principal
	if wanted == "" && len(principals) == 1 {
		wanted = principals[0]
	} else if !strings.Contains(wanted, "@") {
		wanted += "@" + defaultRealm
	}
	if !slices.Contains(principals, wanted) {
		return nil, fmt.Errorf("--zookeeper-principal must be one of the keytab's: %q", principals)
	}
	for _, entry := range all.Entries {
		switch {
		case entry.Principal.String() != wanted || !slices.Contains(aesTypes, entry.Key.KeyType):
		case len(newest.Entries) == 0 || entry.KVNO > newest.Entries[0].KVNO:
			newest.Entries = append(newest.Entries[:0], entry)
		case entry.KVNO == newest.Entries[0].KVNO:
			newest.Entries = append(newest.Entries, entry)
		}
	}
	if len(newest.Entries) == 0 {
		return nil, fmt.Errorf("it has no AES key for %s", wanted)
	}
	return newest, nil
}

// fetch logs in anew each time, so there is no ticket-granting ticket to keep alive.
func (c KerberosConfig) fetch(server string) (*ticket, error) {
	fetched := time.Now()
	asker, err := c.load()
	if err != nil {
		return nil, err
	}
	owner := &client.Client{Credentials: asker.Credentials}
	defer asker.Destroy()
	granted, err := ask(asker, server)
	if err != nil {
		if at := slices.IndexFunc(remedies, func(r [2]string) bool { return strings.Contains(err.Error(), r[0]) }); at >= 0 {
			err = fmt.Errorf("%s (%w)", remedies[at][1], err)
		}
		return nil, fmt.Errorf("no Kerberos ticket for %s: %w", server, err)
	}
	// The ticket's times are on the KDC's clock.
	secret := granted.DecryptedEncPart
	return &ticket{granted.Ticket, secret.Key, owner, fetched, fetched.Add(secret.EndTime.Sub(secret.AuthTime))}, nil
}

func ask(asker *client.Client, server string) (granted messages.KDCRepFields, err error) {
	home := asker.Credentials.Domain()
	request, err := messages.NewASReqForTGT(home, asker.Config, asker.Credentials.CName())
	if err != nil {
		return granted, err
	}
	login, err := asker.ASExchange(home, request, 0)
	granted = login.KDCRepFields
	trade := func(realm, name string) {
		if err == nil {
			var reply messages.TGSRep
			principal := types.NewPrincipalName(nametype.KRB_NT_PRINCIPAL, name)
			_, reply, err = asker.TGSREQGenerateAndExchange(principal, realm, granted.Ticket, granted.DecryptedEncPart.Key, false)
			granted = reply.KDCRepFields
		}
	}
	name, realm, _ := strings.Cut(server, "@")
	_, host, _ := strings.Cut(name, "/")
	if realm = cmp.Or(realm, asker.Config.ResolveRealm(host), home); realm != home {
		trade(home, "krbtgt/"+realm)
	}
	trade(realm, name)
	return granted, err
}
