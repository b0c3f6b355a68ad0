//! A configuration of the compiler, and its spelling as flags.

use std::str::FromStr;

use crate::{FaultSet, Pass, PassSet, Violation, ViolationSet};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Level {
    /// The least work that gives code: every value lives on the stack.
    Om1,
    #[default]
    O2,
}

/// Parses from flags such as `-O2 --phi-edge-split=1 --disable=PASS,PASS`. No flag plants a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub level: Level,
    /// Whether phis are lowered after register allocation, on split edges.
    pub phi_edge_split: bool,
    /// A subset of [`Pass::OPTIONAL`].
    pub disabled: PassSet,
    /// A module in which the checkers find one of these is refused, not miscompiled.
    pub rejected: ViolationSet,
    pub faults: FaultSet,
}

impl Default for Options {
    fn default() -> Self {
        let (disabled, rejected, faults) = Default::default();
        Self { level: Level::O2, phi_edge_split: true, disabled, rejected, faults }
    }
}

impl Options {
    /// The flags of the four pipelines.
    pub const PIPELINES: [&str; 4] = [
        "-Om1 --phi-edge-split=0",
        "-Om1 --phi-edge-split=1",
        "-O2 --phi-edge-split=0",
        "-O2 --phi-edge-split=1",
    ];

    /// Whether this configuration has the pass.
    pub fn runs(&self, pass: Pass) -> bool {
        match pass {
            Pass::PhiLowering => !self.phi_edge_split,
            Pass::EdgeSplitting => self.phi_edge_split,
            _ if self.level == Level::Om1 && Pass::O2_ONLY.contains(pass) => false,
            _ => !self.disabled.contains(pass),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum BadFlag {
    #[error(
        "the built-in compiler has no flag `{0}`: use -Om1, -O2, --phi-edge-split=0|1, --disable=PASS or --reject=VIOLATION"
    )]
    Unknown(String),
    #[error("`{0}` is not a pass that can be disabled: use one of {names}", names = optional_names())]
    NotOptional(String),
    #[error("the built-in compiler's checkers report nothing named `{0}`")]
    NoCheck(String),
}

fn optional_names() -> String {
    Pass::OPTIONAL.iter().map(<&str>::from).collect::<Vec<_>>().join(", ")
}

fn optional_passes(names: &str) -> Result<PassSet, BadFlag> {
    let pass = |name: &str| name.parse().ok().filter(|pass| Pass::OPTIONAL.contains(*pass));
    names
        .split(',')
        .map(|name| pass(name).ok_or_else(|| BadFlag::NotOptional(name.into())))
        .collect()
}

impl FromStr for Options {
    type Err = BadFlag;

    fn from_str(flags: &str) -> Result<Self, BadFlag> {
        let mut options = Self::default();
        for flag in flags.split_ascii_whitespace() {
            match flag {
                "-Om1" => options.level = Level::Om1,
                "-O2" => options.level = Level::O2,
                "--phi-edge-split=0" => options.phi_edge_split = false,
                "--phi-edge-split=1" => options.phi_edge_split = true,
                _ => match flag.split_once('=') {
                    Some(("--disable", names)) => options.disabled |= optional_passes(names)?,
                    Some(("--reject", name)) => {
                        let violation = name.parse::<Violation>();
                        options.rejected |= violation.map_err(|_| BadFlag::NoCheck(name.into()))?;
                    }
                    _ => return Err(BadFlag::Unknown(flag.into())),
                },
            }
        }
        Ok(options)
    }
}
