//! Runs compiled code and compares it with the reference.

use serde::{Deserialize, Serialize};

/// What executes machine code.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ExecKind {
    /// The emulator, for every target.
    #[default]
    Unicorn,
    /// The processor, in a confined worker process: x86 code on x86-64 Linux.
    Native,
}
