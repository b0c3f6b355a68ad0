//! Results in the forms that people and programs read.

mod configs;
pub mod extent;
pub mod github;
mod graph;
pub mod html;
pub mod junit;
pub mod markdown;
mod output;
pub mod summary;
pub mod terminal;

pub use output::{inert, note, print, print_json, print_verbatim};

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
