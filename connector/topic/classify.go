package topic

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/odp-kafka/odp-kafka/connector/fault"
)

// refusals are the answers that no retry changes. All others count as an outage,
// those about producer epochs and transaction states too, which a new client gets past.
var refusals = []struct {
	remedy string
	causes []error
}{
	{"Check KAFKA_SASL_MECHANISM and its credentials: KAFKA_USER and KAFKA_PASSWORD, or KAFKA_OAUTH_*.",
		[]error{kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState}},
	{"Check KAFKA_OAUTH_TOKEN_URL, KAFKA_OAUTH_CLIENT_ID, KAFKA_OAUTH_CLIENT_SECRET and KAFKA_OAUTH_SCOPES.",
		[]error{errClientRejected}},
	{"Grant the connector's Kafka user the ACLs that 'odp-kafka check --plan' prints.",
		[]error{kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed, kerr.ClusterAuthorizationFailed}},
	{"Set KAFKA_REPLICATION_FACTOR to a value that the cluster allows, at most its number of brokers.",
		[]error{kerr.InvalidReplicationFactor}},
	{"Create the topic yourself, as near as the cluster allows to what 'odp-kafka check --plan' prints.",
		[]error{kerr.PolicyViolation, kerr.InvalidConfig, kerr.InvalidPartitions}},
	{"Choose another name with the entity's TOPIC setting or ODP_NAME.",
		[]error{kerr.InvalidTopicException}},
	{"Lower KAFKA_TRANSACTION_TIMEOUT to at most the brokers' transaction.max.timeout.ms.",
		[]error{kerr.InvalidTransactionTimeout}},
	{"Set KAFKA_SESSION_TIMEOUT between the brokers' group.min.session.timeout.ms and group.max.session.timeout.ms.",
		[]error{kerr.InvalidSessionTimeout}},
	{"Raise the topic's max.message.bytes, or leave out large columns with the entity's SELECT setting.",
		[]error{kerr.MessageTooLarge, kerr.RecordListTooLarge}},
	{"Choose a KAFKA_COMPRESSION that the brokers support, such as gzip.",
		[]error{kerr.UnsupportedCompressionType}},
	{"Check that the brokers support transactions and static group membership, and look in their log for the reason.",
		[]error{kerr.UnsupportedVersion, kerr.UnsupportedForMessageFormat, kerr.InvalidRecord, kerr.InvalidTimestamp, kerr.InvalidRequest}},
	{"Choose an ODP_NAME that no other application uses as its consumer group.",
		[]error{kerr.InconsistentGroupProtocol, kerr.InvalidGroupID}},
}

// Classify turns an error of the Kafka client into an outage or a refusal. A *fault.Error stays what it is.
func Classify(err error) *fault.Error {
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	cause := sentence{err}
	for _, refusal := range refusals {
		for _, target := range refusal.causes {
			if errors.Is(err, target) {
				return &fault.Error{Code: fault.KafkaRefused, Cause: cause, Remedy: refusal.remedy}
			}
		}
	}
	if remedy := certificateRemedy(err, "KAFKA_"); remedy != "" {
		return &fault.Error{Code: fault.KafkaRefused, Cause: cause, Remedy: remedy}
	}
	remedy := "Check that the brokers are running, and can be reached at KAFKA_BROKERS and at the addresses that they advertise."
	// A broker that hangs up may be restarting, so this is no refusal.
	if _, early := errors.AsType[*kgo.ErrFirstReadEOF](err); early || errors.Is(err, io.EOF) {
		remedy = "Check that the brokers are running, and that KAFKA_TLS, KAFKA_SASL_MECHANISM and the credentials fit their listener."
	}
	if errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.UnknownTopicID) {
		remedy = "Check that the topic exists; 'odp-kafka run' creates the topics that it needs."
	}
	return &fault.Error{Code: fault.KafkaUnavailable, Cause: cause, Remedy: remedy}
}

// certificateRemedy returns "" unless one side of a TLS handshake rejected the other.
func certificateRemedy(err error, prefix string) string {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "Name the authority that signed the server's certificate in " + prefix + "CA_FILE, and use a host name that the certificate lists."
	}
	// crypto/tls gives the peer's alerts no type of their own.
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" && !strings.Contains(alert.Err.Error(), "internal error") {
		return "Give a client certificate that the server trusts in " + prefix + "CERT_FILE and " + prefix + "KEY_FILE."
	}
	return ""
}

// sentence drops the full stop of Kafka's messages, as a fault adds its own.
type sentence struct{ error }

func (s sentence) Error() string { return strings.TrimRight(s.error.Error(), ".?") }

func (s sentence) Unwrap() error { return s.error }
