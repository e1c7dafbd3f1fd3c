//! A process group that does not outlive us.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

/// It is told the group. Its input ends when we do, even by SIGKILL, and then it kills the group.
/// A browser's helpers may still write for a moment.
const WATCHDOG: &str = r#"trap '' HUP INT TERM; read group; read _; [ -z "$group" ] || kill -s KILL -- "-$group"
[ -z "$0" ] || rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; }"#;

/// Dropping it kills the group.
pub struct Group {
    pub leader: Child,
    watchdog: Child,
}

impl Group {
    /// In a group of its own, the program misses Ctrl-C. Any `folder` is removed when the group ends.
    pub fn spawn(command: &mut Command, folder: Option<&Path>) -> io::Result<Group> {
        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", WATCHDOG]).arg(folder.unwrap_or(Path::new(""))).process_group(0);
        let mut watchdog =
            watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let leader = command
            .stdin(Stdio::null())
            .process_group(0)
            .spawn()
            .or_else(|error| watchdog.wait().and(Err(error)))?;
        let mut group = Group { leader, watchdog };
        let line = format!("{}\n", group.leader.id());
        group
            .watchdog
            .stdin
            .as_mut()
            .map_or(Ok(()), |input| io::Write::write_all(input, line.as_bytes()))?;
        Ok(group)
    }

    /// How the leader ended, if it has.
    pub fn exit(&mut self) -> Option<ExitStatus> {
        self.leader.try_wait().ok()?
    }

    /// `exited with status 1`
    pub fn describe(status: ExitStatus) -> String {
        match status.code() {
            Some(code) => format!("exited with status {code}"),
            None => format!("was killed by signal {}", status.signal().unwrap_or(0)),
        }
    }

    pub fn is_empty(&mut self) -> bool {
        self.exit().is_some() && test_kill_process_group(Pid::from_child(&self.leader)).is_err()
    }

    pub fn ask_to_end(&self) {
        let _ = kill_process_group(Pid::from_child(&self.leader), Signal::TERM);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Waiting for the watchdog ends its input. The leader may have left the group.
        let _ = (self.watchdog.wait(), self.leader.kill(), self.leader.wait());
    }
}
