//! What each case of a command is tested with.

use std::path::PathBuf;

use super::Tester;

/// A back end, and the configurations to test it in.
#[derive(Clone)]
pub struct Matrix {
    pub tester: Tester,
    pub configs: Vec<String>,
    /// Whether they were named, and are not the back end's defaults.
    pub has_named_configs: bool,
    /// The user's `--config`, which a replay needs too.
    pub settings_file: Option<PathBuf>,
}

impl Matrix {
    /// No `flags` means the back end's default configurations.
    pub fn new(tester: Tester, flags: Vec<String>, settings_file: Option<PathBuf>) -> Self {
        let has_named_configs = !flags.is_empty();
        let configs = if has_named_configs { flags } else { tester.backend().default_configs() };
        Self { tester, configs, has_named_configs, settings_file }
    }
}

impl PartialEq for Matrix {
    fn eq(&self, other: &Self) -> bool {
        self.tester.spec() == other.tester.spec() && self.configs == other.configs
    }
}
