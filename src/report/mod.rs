//! Results in the forms that people and programs read.

mod configs;
pub mod github;
mod graph;
pub mod html;
pub mod junit;
pub mod markdown;
pub mod summary;
pub mod terminal;

use std::io::{self, Write};

/// Writes a line of progress. A closed standard error is no reason to stop testing.
pub fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Writes a command's result. A reader that has seen enough, such as `head`, is no error.
pub fn print(bytes: impl AsRef<[u8]>) -> io::Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes.as_ref()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

pub fn print_json(value: &impl serde::Serialize) -> io::Result<()> {
    print(serde_json::to_string_pretty(value)? + "\n")
}

/// "1 case", "2,000 cases".
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// Configurations in one line, where an empty one still shows.
pub fn config_list(configs: &[String]) -> String {
    let quoted: Vec<_> = configs.iter().map(|config| format!("'{config}'")).collect();
    crate::finding::one_line(&quoted.join(", "))
}
