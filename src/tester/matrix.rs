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

impl PartialEq for Matrix {
    fn eq(&self, other: &Self) -> bool {
        self.tester.spec() == other.tester.spec() && self.configs == other.configs
    }
}
