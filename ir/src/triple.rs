//! Reads the names of targets: phidiff's own, LLVM's triples, and `llc`'s `-mtriple` and `-march`.
//!
//! A target stands for one architecture with its usual ELF ABI, as on Linux. A triple for another
//! architecture or ABI names no target. One for another system names a target that a file can be
//! tested on, but that the user cannot ask for by that name.

use std::str::FromStr;

use strum::VariantArray;

use crate::Target;

/// Words after the architecture that change the size of a pointer or the calling convention.
const OTHER_ABIS: [&str; 7] = ["x32", "ilp32", "code16", "nacl", "pauthtest", "softfloat", "llp64"];
/// Words after the architecture that leave the usual ELF ABI as it is.
const PLAIN: [&str; 12] =
    ["", "unknown", "none", "generic", "pc", "arm", "amd", "linux", "elf", "eabi", "gnu", "musl"];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnknownTarget {
    #[error("unknown target `{0}`: use {names}, or a triple for one", names = target_names())]
    Architecture(String),
    #[error("`{0}` cannot be tested: phidiff knows only the usual ABI of {1}")]
    Abi(String, Target),
    #[error("`{0}` cannot be tested: phidiff knows {1} only on {system}", system = .1.system())]
    System(String, Target),
}

/// What a triple means to phidiff.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Triple {
    pub target: Target,
    /// Whether it names a system, such as Windows, that is not the [target's](Target::system).
    pub has_other_system: bool,
}

fn target_names() -> String {
    Target::VARIANTS.iter().map(Target::to_string).collect::<Vec<_>>().join(", ")
}

impl FromStr for Triple {
    type Err = UnknownTarget;

    fn from_str(triple: &str) -> Result<Self, UnknownTarget> {
        let (architecture, rest) = split(triple);
        let target = Target::of_architecture(architecture)
            .ok_or_else(|| UnknownTarget::Architecture(triple.to_owned()))?;
        let words: Vec<_> = rest.split('-').collect();
        if words.iter().any(|word| OTHER_ABIS.iter().any(|abi| word.contains(abi))) {
            return Err(UnknownTarget::Abi(triple.to_owned(), target));
        }
        // Each distribution is a vendor of Linux.
        let vendors = words.iter().take(2).position(|word| *word == "linux").unwrap_or(0);
        let is_own = |word: &&str| PLAIN.contains(word) || *word == target.system();
        Ok(Self { target, has_other_system: !words[vendors..].iter().all(is_own) })
    }
}

/// The architecture, and what follows its hyphen.
fn split(triple: &str) -> (&str, &str) {
    match ["x86-32", "x86-64"].into_iter().find_map(|it| Some((it, triple.strip_prefix(it)?))) {
        Some((architecture, "")) => (architecture, ""),
        _ => triple.split_once('-').unwrap_or((triple, "")),
    }
}

/// A target that the user names.
impl FromStr for Target {
    type Err = UnknownTarget;

    fn from_str(name: &str) -> Result<Self, UnknownTarget> {
        match name.parse()? {
            Triple { target, has_other_system: false } => Ok(target),
            Triple { target, .. } => Err(UnknownTarget::System(name.to_owned(), target)),
        }
    }
}

/// Takes `-mtriple` and `-march` out of `llc`'s options, and gives the triple that `llc` would
/// compile for, if a module of the triple `module` is its input.
pub fn take_triple(options: &mut Vec<String>, module: Option<&str>) -> Option<String> {
    let (mut triple, mut march) = (module.map(str::to_owned), None);
    let mut words = std::mem::take(options).into_iter();
    while let Some(word) = words.next() {
        let (name, value) = word.split_once('=').map_or((&*word, None), |(a, b)| (a, Some(b)));
        let slot = match name {
            "-mtriple" | "--mtriple" => &mut triple,
            "-march" | "--march" => &mut march,
            _ => {
                options.push(word);
                continue;
            }
        };
        *slot = Some(value.map(str::to_owned).or_else(|| words.next()).unwrap_or_default());
    }
    let architecture = match march.as_deref() {
        None => return triple,
        Some("x86") => "i386",
        Some("x86-64") => "x86_64",
        Some(other) => other,
    };
    Some(match triple.as_deref().map_or("", |triple| split(triple).1) {
        "" => architecture.to_owned(),
        rest => format!("{architecture}-{rest}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_triple_is_a_target_another_system_or_unknown() {
        let kind = |name: &str| match name.parse::<Target>() {
            Ok(target) => target.to_string(),
            Err(UnknownTarget::System(..)) => "system".to_owned(),
            Err(UnknownTarget::Abi(..)) => "abi".to_owned(),
            Err(UnknownTarget::Architecture(_)) => "architecture".to_owned(),
        };
        for (expected, names) in [
            ("x86-64", "x86-64 x86_64-- x86_64-redhat-linux x86_64-alpine-linux-musl"),
            ("aarch64", "arm64 aarch64-linux-gnu aarch64-none-elf aarch64-arm-none-eabi"),
            ("amdgcn", "amdgcn-- amdgcn-amd-amdhsa"),
            ("system", "x86_64-pc-windows-gnu i686-w64-mingw32 arm64-apple-ios7.0 amdgcn--amdpal"),
            ("system", "aarch64-linux-android21 x86_64-unknown-freebsd x86_64-unknown-uefi"),
            ("abi", "x86_64-linux-gnux32 aarch64-linux-gnu_ilp32 i386-unknown-linux-code16"),
            ("architecture", "aarch64_be-linux-gnu arm64_32-apple-watchos arm64ec x86-16 ppc64"),
        ] {
            names.split(' ').for_each(|name| assert_eq!(kind(name), expected, "{name}"));
        }
    }

    #[test]
    fn march_replaces_the_architecture_alone() {
        let mut options = ["-O2", "--march", "x86", "-mattr=+bmi"].map(String::from).to_vec();
        let triple = take_triple(&mut options, Some("x86_64-apple-darwin"));
        assert_eq!(triple.as_deref(), Some("i386-apple-darwin"));
        assert_eq!(options, ["-O2", "-mattr=+bmi"]);
    }
}
