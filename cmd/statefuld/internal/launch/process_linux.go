package launch

import "syscall"

// endWithParent ends Codex if we are killed. The signal is not SIGKILL, because
// npm installs Codex behind a script that has to pass it on.
func endWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGTERM }
