//! A Raspberry Pi's firmware, through the program that comes with it.

use std::process::{Command, Stdio};

/// The firmware's answer, or the fault and its remedy.
pub(crate) fn ask(question: &str) -> Result<String, String> {
    let output = Command::new("vcgencmd")
        .arg(question)
        .stdin(Stdio::null())
        .output();
    let output =
        output.map_err(|error| format!("cannot run vcgencmd: {error}; install raspi-utils"))?;
    let text = String::from_utf8_lossy(&output.stdout).into_owned();
    if output.status.success() {
        return Ok(text);
    }
    let said = text + &String::from_utf8_lossy(&output.stderr);
    Err(format!(
        "`vcgencmd {question}` failed: {}; run `sudo usermod -aG video $USER` and log in again",
        said.lines().next().unwrap_or("no answer")
    ))
}
