//! `llc`'s options: the default configurations, what phidiff adds to each, and what a stranger's
//! case file may ask for.

use std::sync::LazyLock;

use phidiff_ir::{Module, Target};
use phidiff_machine::ExecKind;
use regex::Regex;

use super::LlvmSettings;
use super::target::LlvmTarget;
use crate::convention::{self, CompilerOption};
use crate::host;

/// A section for each symbol lets the loader take one case out of a batch, and place its globals.
pub const OBJECT_FLAGS: &str =
    "-filetype=obj -function-sections -data-sections -enable-global-merge=false";
pub const LISTING_FLAGS: &str = "-filetype=asm -asm-verbose=0 -x86-asm-syntax=intel";
/// Makes `llc` remark on each function's frame.
pub const REPORT_PROGRESS: &str = "-pass-remarks-analysis=prolog.*epilog";

/// Options that choose among ways to generate code. None names a file or a plug-in. What those of
/// the first row do to the calling convention is judged for each program.
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    let names = [
        "mcpu|mtune|mattr|mtriple|target-abi|float-abi",
        "O[0-3]",
        "global-isel|global-isel-abort|fast-isel",
        "disable-[a-z0-9-]+|opt-disable|opt-bisect-limit",
        "phi-elim-split-all-critical-edges|no-phi-elim-live-out-early-exit",
        "regalloc|optimize-regalloc|join-liveintervals|enable-subreg-liveness",
        "pre-RA-sched|enable-misched|enable-post-misched|enable-shrink-wrap|enable-tail-merge",
        "tail-dup-size|tail-dup-placement|min-jump-table-entries|enable-machine-outliner",
        "frame-pointer|relocation-model|code-model|verify-machineinstrs",
    ];
    Regex::new(&format!(r"^--?(?:{})(?:=[\w+,.-]*)?$", names.join("|"))).expect("valid")
});

pub fn is_harmless(config: &str) -> bool {
    let is_own = |flag: &str| {
        let mut own = [OBJECT_FLAGS, LISTING_FLAGS, REPORT_PROGRESS].into_iter().flat_map(words);
        flag.starts_with('-') && own.any(|own| split(&own) == split(flag))
    };
    words(config).iter().all(|flag| HARMLESS.is_match(flag) || is_own(flag))
}

fn words(flags: &str) -> Vec<String> {
    convention::join_values(flags.split_whitespace())
}

/// Whether a function's attributes choose a processor or remove a feature. `llc` would add the
/// features of its command line to those.
pub fn pins_processor(module: &Module) -> bool {
    module.bodies().map(|(id, _)| &module.functions[id]).any(|function| {
        let features = function.attribute("target-features").unwrap_or_default();
        function.attribute("target-cpu").is_some()
            || features.split(',').any(|feature| feature.starts_with('-'))
    })
}

/// The target's default features, unless the configuration has `-mcpu`, even with no name.
fn added_features(target: Target, config: &str, is_pinned: bool) -> Option<&'static str> {
    let target = LlvmTarget::of(target);
    let flags = if is_pinned { target.default_processor } else { target.default_features };
    (!flags.is_empty() && LlcFlags(words(config)).value("mcpu").is_none()).then_some(flags)
}

impl LlvmSettings {
    pub(crate) fn added_features(
        target: Target,
        module: &Module,
        config: &str,
    ) -> Option<&'static str> {
        added_features(target, config, pins_processor(module))
    }

    pub(crate) fn config_for(target: Target, processor: &str, config: &str) -> String {
        match added_features(target, config, false) {
            Some(_) => format!("{config} -mcpu={processor}").trim_start().to_owned(),
            None => config.to_owned(),
        }
    }
}

pub fn default_configs(target: Target, version: u32, exec: ExecKind) -> Vec<String> {
    // `-O0` is FastISel on x86 and GlobalISel on aarch64, and `-O2` splits phi edges. A bug is
    // reduced in the first that shows it, and at `-O0` SelectionDAG needs something to fall back for.
    let mut configs = vec!["-O2", "-O2 -disable-phi-elim-edge-splitting", "-O0"];
    let selectors = LlvmTarget::of(target).selector_configs.iter();
    configs.extend(selectors.filter(|(since, _)| version >= *since).map(|(_, config)| config));
    if exec.is_processor_only() {
        configs.extend(native_extensions());
    }
    configs.into_iter().map(str::to_owned).collect()
}

/// Configurations for the instructions that this processor has and the emulator lacks.
fn native_extensions() -> impl Iterator<Item = &'static str> {
    [
        host::has_avx2().then_some("-O2 -mattr=+avx2,+fma,+bmi,+bmi2,+lzcnt,+popcnt"),
        host::has_avx512().then_some("-O2 -mattr=+avx512vl,+avx512bw,+avx512dq,+avx512cd"),
    ]
    .into_iter()
    .flatten()
}

/// A configuration with the options that its target needs.
#[derive(Clone)]
pub struct LlcFlags(Vec<String>);

impl LlcFlags {
    /// `is_pinned` is for programs that [pin their processor](pins_processor).
    pub fn new(target: Target, config: &str, is_pinned: bool) -> Self {
        let machine = added_features(target, config, is_pinned).unwrap_or_default();
        let target = LlvmTarget::of(target);
        let triple = format!("-mtriple={}", target.triple);
        let flags = Self(vec![triple]).with(machine).with(target.flags).with(config);
        // Otherwise one function that GlobalISel cannot take would end its whole batch.
        if flags.switch("global-isel") == Some(true) && flags.value("global-isel-abort").is_none() {
            return flags.with("-global-isel-abort=2");
        }
        flags
    }

    /// Adds options in place of earlier ones of the same name, which old versions would refuse.
    pub fn with(mut self, more: &str) -> Self {
        for flag in words(more) {
            let name = split(&flag).0;
            if flag.starts_with('-') && name != "mattr" {
                self.0.retain(|earlier| split(earlier).0 != name);
            }
            self.0.push(flag);
        }
        self
    }

    pub fn words(&self) -> &[String] {
        &self.0
    }

    /// The options in the order of their names, each in one spelling. `llc` defaults to `-O2`.
    pub fn canonical(&self) -> String {
        let mut options: Vec<_> = self.0.iter().map(|flag| split(flag)).collect();
        options.retain(|option| *option != ("O", "2"));
        // The sort is stable, since a later `-mattr` overrules an earlier one.
        options.sort_by_key(|(name, _)| *name);
        let spell = |(name, value)| match value {
            "" | "true" | "True" | "TRUE" | "1" => format!("-{name}=1"),
            "false" | "False" | "FALSE" => format!("-{name}=0"),
            value => format!("-{name}={value}"),
        };
        options.into_iter().map(spell).collect::<Vec<_>>().join(" ")
    }

    fn value(&self, name: &str) -> Option<&str> {
        self.0.iter().map(|flag| split(flag)).find(|flag| flag.0 == name).map(|flag| flag.1)
    }

    pub fn switch(&self, name: &str) -> Option<bool> {
        self.value(name).map(|value| CompilerOption { name, value }.is_on())
    }

    pub fn optimises(&self) -> bool {
        self.value("O") != Some("0")
    }
}

/// An option's name and value.
fn split(flag: &str) -> (&str, &str) {
    let CompilerOption { name, value } = CompilerOption::parse(flag);
    (name, value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_generation_options_are_harmless() {
        assert!(is_harmless("-O1 --global-isel=0 -mattr=+zbb,-c -disable-early-taildup"));
        for flags in
            ["-o=x", "-load=a.so", "@file", "-O2 in.ll", "-mcpu=a/b", "-info-output-file=x"]
        {
            assert!(!is_harmless(flags), "{flags}");
        }
    }

    #[test]
    fn a_later_option_replaces_an_earlier_one_but_features_add_up() {
        let flags = LlcFlags::new(Target::X86_64, "-O0 -fast-isel -mattr=+bmi", false)
            .with("-O2 -fast-isel=0");
        assert_eq!(flags.words()[1..].join(" "), "-mattr=+cx16 -mattr=+bmi -O2 -fast-isel=0");
    }
}
