// Package integration tests the built binary from outside. Package harness says where the tests run.
package integration

import (
	"testing"

	"github.com/odp-kafka/odp-kafka/integration/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
