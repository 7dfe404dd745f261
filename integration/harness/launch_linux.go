package harness

import "syscall"

// A test that times out runs no clean-up, and its connector would wait for the vanished services for ever.
func diesWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
