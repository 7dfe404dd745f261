package config

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"software.sslmate.com/src/go-pkcs12"
)

var tlsFiles = []string{"CA_FILE", "CERT_FILE", "KEY_FILE", "PKCS12_FILE"}

// tls returns the configuration that the scope's certificate files give, or nil if it names none,
// and the subject of the client certificate.
func (s scope) tls() (config *tls.Config, subject string) {
	authorities, certificate := s.authorities(), s.clientCertificate()
	if authorities == nil && certificate == nil {
		return nil, ""
	}
	config = &tls.Config{RootCAs: authorities, MinVersion: tls.VersionTLS12}
	if certificate != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate(), nil }
		subject = certificate().Leaf.Subject.String()
	}
	return config, subject
}

// authorities adds to the system's, since a token service or proxy often has a public certificate.
func (s scope) authorities() *x509.CertPool {
	path := s.text("CA_FILE")
	if path == "" {
		return nil
	}
	content, err := readText(path)
	if err != nil {
		s.report("CA_FILE", "%v", err)
		return nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	if binary, err := x509.ParseCertificate(content); err == nil {
		pool.AddCert(binary)
	} else if !pool.AppendCertsFromPEM(content) {
		s.report("CA_FILE", "%s holds no certificate in PEM or DER form", path)
	}
	return pool
}

func (s scope) clientCertificate() func() *tls.Certificate {
	cert, key, bundle, password := s.text("CERT_FILE"), s.text("KEY_FILE"), s.text("PKCS12_FILE"), s.secret("PKCS12_PASSWORD")
	setting, load := "CERT_FILE", func() (*tls.Certificate, error) { return loadPEM(cert, cmp.Or(key, cert), s.prefix) }
	switch {
	case bundle != "":
		s.forbid("is set together with "+s.prefix+"PKCS12_FILE; keep one form of the client certificate", "CERT_FILE", "KEY_FILE")
		setting, load = "PKCS12_FILE", func() (*tls.Certificate, error) { return loadPKCS12(bundle, password, s.prefix) }
	case password.IsSet():
		s.require("PKCS12_FILE", "%sPKCS12_PASSWORD needs the file that it opens", s.prefix)
		return nil
	case cert == "":
		s.forbid("needs its certificate in "+s.prefix+"CERT_FILE", "KEY_FILE")
		return nil
	}
	certificate, err := rotating(load)
	if err != nil {
		s.report(setting, "%v", err)
	}
	return certificate
}

func loadPEM(certPath, keyPath, prefix string) (*tls.Certificate, error) {
	cert, err := readText(certPath)
	if err != nil {
		return nil, err
	}
	key, err := readText(keyPath)
	if err != nil {
		return nil, fmt.Errorf("its key, which %sKEY_FILE names: %w", prefix, withoutPath(err))
	}
	if bytes.Contains(key, []byte("ENCRYPTED")) {
		return nil, fmt.Errorf("its key is encrypted; decrypt it with openssl pkey, or use %sPKCS12_FILE", prefix)
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("%w; give a PEM certificate with its key in %[2]sKEY_FILE, or a .p12 or .pfx file in %[2]sPKCS12_FILE", err, prefix)
	}
	pair.Leaf, err = x509.ParseCertificate(pair.Certificate[0])
	return &pair, err
}

func loadPKCS12(path string, password Secret, prefix string) (*tls.Certificate, error) {
	content, err := readFile(path)
	if err != nil {
		return nil, err
	}
	key, leaf, chain, err := pkcs12.DecodeChain(content, password.Reveal())
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return nil, fmt.Errorf("%sPKCS12_PASSWORD does not open %s", prefix, path)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a PKCS#12 file with a key and its certificate: %w", path, err)
	}
	certificate := &tls.Certificate{PrivateKey: key, Leaf: leaf, Certificate: [][]byte{leaf.Raw}}
	for _, issuer := range chain {
		certificate.Certificate = append(certificate.Certificate, issuer.Raw)
	}
	return certificate, nil
}

// tlsFor is tls for an HTTP service, where certificates beside an http address would silently go unused.
func (s scope) tlsFor(address string) (config *tls.Config, subject string) {
	if strings.HasPrefix(address, "http:") && !strings.HasPrefix(s.values[s.prefix+"OAUTH_TOKEN_URL"], "https:") {
		s.forbid("has no effect, as "+s.prefix+"URL starts with http; use https there", tlsFiles...)
	}
	return s.tls()
}
