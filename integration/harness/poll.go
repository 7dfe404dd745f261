package harness

import (
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"
)

// Patience bounds every wait. Only a failing test uses it up, so it suits the slowest machine.
const Patience = 90 * time.Second

var httpClient = &http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true}}

// Eventually repeats check until it returns nil, and fails the test with its last error if it never does.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 10 * time.Millisecond; ; pause = min(pause*3/2, 250*time.Millisecond) {
		began := time.Now()
		err := check()
		if err == nil {
			return
		}
		if began.After(deadline) {
			t.Fatalf("still after %v: %v", Patience, err)
		}
		// A costly check leaves at least half of the time to the process that it waits for.
		time.Sleep(max(pause, min(time.Since(began), 5*time.Second)))
	}
}

// Eventually is the function [Eventually], but gives up as soon as one of the stack's processes has failed unasked.
func (s *Stack) Eventually(check func() error) {
	s.t.Helper()
	Eventually(s.t, func() error {
		s.t.Helper()
		failed := s.failedProcess()
		err := check()
		if err != nil && failed != nil {
			s.t.Fatalf("%v ended with %v while waiting: %v", failed, failed.command.ProcessState, err)
		}
		return err
	})
}

func (s *Stack) failedProcess() *Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.processes {
		if p.Exited() && !p.endExpected.Load() && !p.command.ProcessState.Success() {
			return p
		}
	}
	return nil
}

// Get returns the body at a URL, with an error unless the status is 200.
func Get(url string) (string, error) {
	response, err := httpClient.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %.200s", url, response.Status, body)
	}
	return string(body), err
}
