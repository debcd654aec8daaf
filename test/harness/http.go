package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
)

var httpLine = regexp.MustCompile(`(?m)^http on (.+)\n`)

// HTTPAddr is the address of the first --http-listen.
func (b *Broker) HTTPAddr() string { return httpLine.FindStringSubmatch(b.Stdout())[1] }

// JSONAPI calls a broker's HTTP listener. Only URL is required.
type JSONAPI struct {
	URL    string
	Client *http.Client
	// Header may have a Host.
	Header http.Header
}

// JSONReply is an answer, with the fields that tests look at most.
type JSONReply struct {
	Status int         `json:"-"`
	Header http.Header `json:"-"`
	Body   string      `json:"-"`

	Lease, Reason, Message string
	Token                  int64 `json:"fencing_token,string"`
}

// Outcome is the status and any reason, such as "409 REASON_BUSY".
func (r JSONReply) Outcome() string { return strings.TrimSpace(fmt.Sprint(r.Status, " ", r.Reason)) }

// Post fails unless the answer is JSON, whatever its status.
func (a JSONAPI) Post(ctx context.Context, path, body string) (reply JSONReply, err error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.URL+path, strings.NewReader(body))
	if err != nil {
		return reply, err
	}
	if a.Header != nil {
		request.Header, request.Host = a.Header, a.Header.Get("Host")
	}
	response, err := cmp.Or(a.Client, http.DefaultClient).Do(request)
	if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	reply = JSONReply{Status: response.StatusCode, Header: response.Header, Body: string(text)}
	err = cmp.Or(err, json.Unmarshal(text, &reply))
	return reply, err
}
