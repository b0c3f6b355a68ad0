//! The processor that comes with the choice of a target.

use std::str::FromStr;

use phidiff_ir::{Target, UnknownTarget};
use serde::Deserialize;

use crate::tester::Matrix;

/// Its name for `-mcpu`.
pub type Processor = &'static str;

/// The one that the compiler takes when it is told of none, as in a `RUN` line.
pub const COMPILERS_OWN: Processor = "";

/// The processor that a triple names. `i686` names none, since it stands for x86-32 as such.
pub fn named_by(triple: &str) -> Option<Processor> {
    let architecture = triple.split('-').next()?;
    ["i386", "i486", "i586"].into_iter().find(|name| name.eq_ignore_ascii_case(architecture))
}

/// A target as the user names it.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct NamedTarget {
    pub target: Target,
    pub processor: Option<Processor>,
}

impl FromStr for NamedTarget {
    type Err = UnknownTarget;

    fn from_str(name: &str) -> Result<Self, UnknownTarget> {
        Ok(Self { target: name.parse()?, processor: named_by(name) })
    }
}

impl TryFrom<String> for NamedTarget {
    type Error = UnknownTarget;

    fn try_from(name: String) -> Result<Self, UnknownTarget> {
        name.parse()
    }
}

impl From<Target> for NamedTarget {
    fn from(target: Target) -> Self {
        Self { target, processor: None }
    }
}

/// Writes the processor into the configurations, so that findings and replay lines keep it.
pub fn apply(processor: Option<Processor>, mut matrix: Matrix) -> Matrix {
    let Some(processor) = processor else { return matrix };
    // The defaults for the native executor add extensions.
    matrix.configs.retain(|config| matrix.has_named_configs || !config.contains("-mattr"));
    for config in &mut matrix.configs {
        *config = matrix.tester.spec().config_for(processor, config);
    }
    matrix
}
