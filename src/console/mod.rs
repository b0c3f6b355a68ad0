//! Text for people: writing it safely, and the small helpers that messages share.

pub mod excerpt;
pub mod markdown;
mod output;

pub use output::{inert, note, print, print_json, print_verbatim, workflow_command};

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
    one_line(&quoted.join(", "))
}

/// Makes a compiler's or a stranger's words safe for a comment line or a terminal.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
