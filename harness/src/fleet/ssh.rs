//! The ssh command that reaches a host.

/// A board that loses power closes no connection, so ssh must notice by itself.
const OPTIONS: &str = "-o BatchMode=yes -o ConnectTimeout=20 -o ServerAliveInterval=30";

/// `login` as a whole command, with our options.
pub fn command(login: &str) -> String {
    let usual = std::env::var("PARALLEL_SSH").unwrap_or_default();
    with_options(login, if usual.is_empty() { "ssh" } else { &usual })
}

/// GNU parallel takes all before a login's last space for the command, and only without one uses
/// `usual`. Our options come last, since ssh keeps the first value that it is given.
fn with_options(login: &str, usual: &str) -> String {
    let (command, host) = login.rsplit_once(' ').unwrap_or((usual, login));
    let program = command.split_whitespace().next().unwrap_or_default();
    if program.rsplit('/').next() != Some("ssh") {
        return format!("{command} {host}");
    }
    format!("{command} {OPTIONS} {host}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_ssh_gets_our_options_after_its_own() {
        for (login, usual, expected) in [
            ("me@board", "ssh", "ssh OURS me@board"),
            ("board", "ssh -4", "ssh -4 OURS board"),
            ("ssh -p 2222 board", "ssh -4", "ssh -p 2222 OURS board"),
            ("/bin/ssh -i key board", "ssh", "/bin/ssh -i key OURS board"),
            ("my-ssh -x board", "ssh", "my-ssh -x board"),
        ] {
            assert_eq!(
                with_options(login, usual),
                expected.replace("OURS", OPTIONS)
            );
        }
    }
}
