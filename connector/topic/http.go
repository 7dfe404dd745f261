package topic

import (
	"crypto/tls"
	"net"
	"net/http"
	"time"
)

// newHTTPClient follows no redirect: it would carry credentials elsewhere, or turn a POST into a GET.
func newHTTPClient(config *tls.Config, timeout time.Duration) *http.Client {
	return &http.Client{
		Timeout:       timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:           http.ProxyFromEnvironment,
			DialContext:     (&net.Dialer{Timeout: dialTimeout}).DialContext,
			TLSClientConfig: config,
			IdleConnTimeout: 20 * time.Second,
		},
	}
}

// passing reports whether a request that got this status may succeed later as it is.
func passing(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
}
