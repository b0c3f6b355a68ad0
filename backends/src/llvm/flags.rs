//! `llc`'s options: the default configurations, what phidiff adds to each, and what a stranger's
//! case file may ask for.

use std::sync::LazyLock;

use phidiff_ir::Target;
use phidiff_oracle::ExecKind;
use regex::Regex;

use crate::host;

/// Options that choose among ways to generate code. None names a file or a plug-in, and none changes
/// what a program means or how it is called.
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    let names = [
        "O[0-3]",
        "mcpu|mtune|mattr",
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

/// The processor features whose change moves floats or vectors out of their registers.
static MOVES_ARGUMENTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[=,](?:\+?soft-float|-(?:sse2?|x87|fp-armv8|neon))(?:,|$)").expect("valid")
});

pub fn is_harmless(config: &str) -> bool {
    config.split_whitespace().all(|flag| HARMLESS.is_match(flag) && !MOVES_ARGUMENTS.is_match(flag))
}

pub fn triple(target: Target) -> &'static str {
    match target {
        Target::X86_32 => "i686-unknown-linux-gnu",
        Target::X86_64 => "x86_64-unknown-linux-gnu",
        Target::Aarch64 => "aarch64-unknown-linux-gnu",
        Target::Riscv64 => "riscv64-unknown-linux-gnu",
        Target::Amdgcn => "amdgcn-amd-amdhsa",
    }
}

pub fn default_configs(target: Target, version: u32, exec: ExecKind) -> Vec<String> {
    // `-O0` is FastISel on x86 and GlobalISel on aarch64, and `-O2` splits phi edges. A bug is
    // reduced in the first that shows it, and at `-O0` SelectionDAG needs something to fall back for.
    let mut configs = vec!["-O2", "-O2 -disable-phi-elim-edge-splitting", "-O0"];
    configs.extend(match target {
        Target::X86_32 | Target::X86_64 => &["-O1 -fast-isel", "-O0 -global-isel"][..],
        Target::Aarch64 => &["-O0 -fast-isel -global-isel=0", "-O2 -global-isel"],
        Target::Riscv64 if version >= 18 => &["-O0 -global-isel", "-O2 -global-isel"],
        Target::Riscv64 => &[],
        Target::Amdgcn => &["-O2 -global-isel"],
    });
    if exec == ExecKind::Native {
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
pub struct Flags(Vec<String>);

impl Flags {
    pub fn new(target: Target, config: &str) -> Self {
        let machine = match target {
            // x87 arithmetic would round twice.
            Target::X86_32 => "-mattr=+sse4.1,+cmov,+cx8",
            Target::X86_64 => "-mattr=+cx16",
            Target::Aarch64 => "",
            Target::Riscv64 => "-mattr=+m,+a,+f,+d,+c -target-abi=lp64d",
            Target::Amdgcn => "-mcpu=gfx906",
        };
        let flags = Self(vec![format!("-mtriple={}", triple(target))]).with(machine).with(config);
        // Otherwise one function that GlobalISel cannot take would end its whole batch.
        if flags.switch("global-isel") == Some(true) && flags.value("global-isel-abort").is_none() {
            return flags.with("-global-isel-abort=2");
        }
        flags
    }

    /// Adds options in place of earlier ones of the same name, which old versions would refuse.
    pub fn with(mut self, more: &str) -> Self {
        for flag in more.split_whitespace() {
            let name = split(flag).0;
            if flag.starts_with('-') && name != "mattr" {
                self.0.retain(|earlier| split(earlier).0 != name);
            }
            self.0.push(flag.to_owned());
        }
        self
    }

    pub fn words(&self) -> &[String] {
        &self.0
    }

    fn value(&self, name: &str) -> Option<&str> {
        self.0.iter().map(|flag| split(flag)).find(|flag| flag.0 == name).map(|flag| flag.1)
    }

    pub fn switch(&self, name: &str) -> Option<bool> {
        self.value(name).map(|value| !matches!(value, "0" | "false"))
    }

    pub fn optimises(&self) -> bool {
        self.value("O") != Some("0")
    }
}

/// An option's name and value.
fn split(flag: &str) -> (&str, &str) {
    let flag = flag.trim_start_matches('-');
    match flag.strip_prefix('O') {
        Some(level) => ("O", level.trim_start_matches('=')),
        None => flag.split_once('=').unwrap_or((flag, "")),
    }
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
        let flags =
            Flags::new(Target::X86_64, "-O0 -fast-isel -mattr=+bmi").with("-O2 -fast-isel=0");
        assert_eq!(flags.words()[1..].join(" "), "-mattr=+cx16 -mattr=+bmi -O2 -fast-isel=0");
    }
}
