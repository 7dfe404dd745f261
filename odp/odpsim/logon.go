package odpsim

import (
	"cmp"
	"crypto/rand"
	"maps"
	"net/http"
	"regexp"
	"strings"
)

const (
	failuresToLock = 5
	maxSessions    = 2500
)

var (
	clientSyntax   = regexp.MustCompile(`^\d{3}$`)
	languageSyntax = regexp.MustCompile(`^\w{1,2}$`)
)

type account struct {
	password string
	failures int
}

// SetPassword adds a user or changes a password. It unlocks the user and ends the user's sessions.
func (s *Server) SetPassword(user, password string) {
	defer s.lock()()
	user = strings.ToUpper(user)
	s.accounts[user] = &account{password: password}
	maps.DeleteFunc(s.sessions, func(_, owner string) bool { return owner == user })
}

// Locked reports whether five wrong passwords in a row have locked the user.
func (s *Server) Locked(user string) bool {
	defer s.lock()()
	a := s.accounts[strings.ToUpper(user)]
	return a != nil && a.failures >= failuresToLock
}

// logOn finds the request's user, and opens a session unless its cookie names one.
func (c *call) logOn() bool {
	s := c.server
	c.client = cmp.Or(c.Query.Get("sap-client"), c.request.Header.Get("sap-client"), s.options.Client, "100")
	if s.options.Authenticate != nil {
		c.User = strings.ToUpper(s.options.Authenticate(c.request))
	}
	defer s.lock()()
	if !clientSyntax.MatchString(c.client) || c.client != cmp.Or(s.options.Client, c.client) {
		s.stats.FailedLogons++
		return false
	}
	cookieName, sessionUser := "SAP_SESSIONID_SIM_"+c.client, ""
	if cookie, err := c.request.Cookie(cookieName); err == nil {
		sessionUser = s.sessions[cookie.Value]
	}
	switch user, password, basic := c.request.BasicAuth(); {
	case s.options.Authenticate != nil:
	case basic:
		c.User = s.checkPassword(strings.ToUpper(user), password)
	default:
		c.User = sessionUser
	}
	if c.User != "" && c.User != sessionUser {
		c.openSession(cookieName)
	}
	return c.User != ""
}

// checkPassword returns the user, or "" if the logon fails.
func (s *Server) checkPassword(user, password string) string {
	a := s.accounts[user]
	if a != nil && a.failures < failuresToLock && a.password == password {
		a.failures = 0
		return user
	}
	if a != nil {
		a.failures++
	}
	s.stats.FailedLogons++
	return ""
}

func (c *call) openSession(cookieName string) {
	s, id := c.server, rand.Text()
	if len(s.sessions) >= maxSessions {
		clear(s.sessions)
	}
	s.sessions[id] = c.User
	s.stats.Sessions++
	userContext := "sap-client=" + c.client
	if language := c.Query.Get("sap-language"); languageSyntax.MatchString(language) {
		userContext = "sap-language=" + language + "&" + userContext
	}
	c.header.Add("Set-Cookie", "sap-usercontext="+userContext+"; path=/")
	c.header.Add("Set-Cookie", cookieName+"="+id+"; path=/")
}

func (c *call) logonFailed() *reply {
	challenge := `Basic realm="SAP NetWeaver Application Server [SIM]"`
	if c.switches.NegotiateOnly {
		challenge = "Negotiate"
	}
	c.header.Set("WWW-Authenticate", challenge)
	return htmlReply(http.StatusUnauthorized, "Logon failed")
}
