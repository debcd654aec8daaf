package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
)

// observe scrapes and profiles the brokers for the length of a round. The profiles' file names
// start with profilePrefix, and there are none if that is empty.
func (d *deployment) observe(ctx context.Context, duration time.Duration, profilePrefix string) error {
	var group errgroup.Group
	for i, addr := range d.adminAddrs {
		if d.scraped {
			group.Go(func() error { return d.scrape(ctx, addr, duration) })
		}
		if profilePrefix != "" {
			group.Go(func() error {
				profile, err := d.get(ctx, fmt.Sprintf("%s/debug/pprof/profile?seconds=%.0f", addr, math.Ceil(duration.Seconds())))
				if err != nil {
					return err
				}
				return os.WriteFile(fmt.Sprintf("%s.broker%d.prof", profilePrefix, i+1), profile, 0o644)
			})
		}
	}
	return group.Wait()
}

func (d *deployment) scrape(ctx context.Context, addr string, duration time.Duration) error {
	start := time.Now()
	for at := time.Duration(0); at < duration; at += time.Second {
		time.Sleep(time.Until(start.Add(at)))
		if _, err := d.get(ctx, addr+"/metrics"); err != nil {
			return err
		}
	}
	return nil
}

func (d *deployment) get(ctx context.Context, url string) ([]byte, error) {
	scheme, transport := "http://", &http.Transport{DisableKeepAlives: true}
	if d.caFile != "" {
		authority, err := os.ReadFile(d.caFile)
		if err != nil {
			return nil, err
		}
		scheme, transport.TLSClientConfig = "https://", &tls.Config{RootCAs: x509.NewCertPool()}
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(authority)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, scheme+url, nil)
	if err != nil {
		return nil, err
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}
