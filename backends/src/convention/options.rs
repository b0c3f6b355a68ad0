//! What a compiler's command line says of the processor and the calling convention.
//!
//! Processors, features and ABIs are safe only if they are listed. `known_options` has the rest.

use std::sync::LazyLock;

use enumset::EnumSet;
use phidiff_ir::{Function, Target};
use regex::Regex;

use super::Property::{self, *};
use super::known::{KnownSubtargets, look_up};
use super::{CompilerOption, Subtarget, known_options};

/// Whose options a command line holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OptionSyntax {
    /// Its features are added to those of each function, and `-march` names a target.
    Llc,
    /// Its features are for the functions that have none, and `-march` names a processor.
    Clang,
    /// As clang's, and the processor has what the convention needs unless an option names one.
    Other,
}

pub struct AbiOptions {
    pub(super) target: Target,
    syntax: OptionSyntax,
    processor: Option<String>,
    features: Vec<String>,
    /// What holds for every function, with the option that says so.
    properties: Vec<(EnumSet<Property>, String)>,
}

impl AbiOptions {
    /// `words` are [joined](super::join_values), and are given to this major version of LLVM.
    pub fn read(target: Target, syntax: OptionSyntax, llvm: u32, words: &[String]) -> Self {
        let (processor, features, properties) = Default::default();
        let mut options = Self { target, syntax, processor, features, properties };
        let Some(known) = KnownSubtargets::of(target) else { return options };
        for word in words.iter().filter(|word| word.starts_with('-')) {
            options.read_one(known, word);
        }
        // A response file may hold any option.
        let files = words.iter().filter(|word| word.starts_with('@'));
        options.properties.extend(files.map(|file| (Unsafe.into(), file.clone())));
        // Which x86-32 processor clang assumes depends on who built it.
        let is_standard = syntax == OptionSyntax::Other
            || syntax == OptionSyntax::Clang && target != Target::X86_32;
        if is_standard && options.processor.is_none() {
            options.features.insert(0, known.needed.to_owned());
        }
        let names_abi = words.iter().any(|word| word.contains("-target-abi="));
        if syntax == OptionSyntax::Llc && llvm < known.default_abi_since && !names_abi {
            options.properties.push((OtherFloats.into(), format!("LLVM {llvm}'s default ABI")));
        }
        options
    }

    fn read_one(&mut self, known: &KnownSubtargets, word: &str) {
        let option @ CompilerOption { name, value } = CompilerOption::parse(word);
        let mut properties = EnumSet::new();
        match name {
            "mcpu" | "target-cpu" => self.choose_processor(value),
            "mattr" | "target-feature" => self.features.push(value.to_owned()),
            "march" if self.syntax != OptionSyntax::Llc => self.choose_architecture(value),
            "march" if value == "x86" && self.target == Target::X86_32 => {}
            "march" | "mtriple" | "target" if value.parse() != Ok(self.target) => {
                properties |= Unsafe
            }
            "target-abi" | "mabi" => {
                properties = look_up(known.abis, value).unwrap_or(Unsafe.into())
            }
            _ => {
                properties = known_options::properties(option);
                if properties.is_empty() && self.syntax != OptionSyntax::Llc {
                    self.features.extend(clang_feature(known, name));
                }
            }
        }
        self.properties.extend((!properties.is_empty()).then(|| (properties, word.to_owned())));
    }

    /// clang writes aarch64's features after the name: `cortex-a53+nofp`.
    fn choose_processor(&mut self, value: &str) {
        let mut parts = value.split('+');
        self.processor = parts.next().filter(|name| !name.is_empty()).map(str::to_owned);
        self.features.extend(parts.filter_map(|part| match part {
            "nofp" => Some("-fp-armv8".to_owned()),
            "nosimd" => Some("-neon".to_owned()),
            _ => None,
        }));
    }

    fn choose_architecture(&mut self, value: &str) {
        if value.starts_with("armv") {
            let features = value.find('+').map_or("", |plus| &value[plus..]);
            self.choose_processor(&format!("generic{features}"));
        } else if value.starts_with("rv") {
            self.processor = Some("generic".to_owned());
            self.features.extend(riscv_features(value));
        } else {
            self.choose_processor(value);
        }
    }

    /// That of this function, or of one without attributes. `None` if the target is not run.
    pub(super) fn subtarget(&self, function: Option<&Function>) -> Option<Subtarget> {
        let known = KnownSubtargets::of(self.target)?;
        let attribute = |key| function?.attribute(key).filter(|value| !value.is_empty());
        let mut subtarget = Subtarget { known, properties: Vec::new(), reserved: 0 };
        let name = attribute("target-cpu").or(self.processor.as_deref()).unwrap_or("generic");
        let (properties, kind) = match look_up(known.processors, name) {
            Some(properties) => (properties, "processor"),
            None => (known.unknown_processor, "unknown processor"),
        };
        subtarget.change(properties, EnumSet::new(), &format!("the {kind} {name}"));

        let own = attribute("target-features");
        let given =
            self.features.iter().filter(|_| own.is_none() || self.syntax == OptionSyntax::Llc);
        let lists = [known.implied].into_iter().chain(own).chain(given.map(String::as_str));
        for feature in lists.flat_map(|list| list.split(',')).filter(|it| !it.is_empty()) {
            // `llc` takes a feature without a sign to be added.
            let sign = if feature.starts_with(['+', '-']) { "" } else { "+" };
            let feature = format!("{sign}{feature}");
            let unknown = if feature.starts_with('-') { EnumSet::new() } else { Unsafe.into() };
            let (adds, removes) = known.feature(&feature).unwrap_or((unknown, EnumSet::new()));
            subtarget.change(adds, removes, &format!("the feature {feature}"));
            subtarget.note_reservation(&feature);
        }
        for (properties, option) in &self.properties {
            subtarget.change(*properties, EnumSet::new(), option);
        }
        Some(subtarget)
    }
}

/// The feature behind an option such as `-mavx`, `-mno-sse` or `-ffixed-x18`.
fn clang_feature(known: &KnownSubtargets, name: &str) -> Option<String> {
    if let Some(register) = name.strip_prefix("ffixed-") {
        return Some(format!("+reserve-{register}"));
    }
    let name = name.strip_prefix('m')?;
    let feature = name.strip_prefix("no-").map_or(format!("+{name}"), |name| format!("-{name}"));
    known.feature(&feature).map(|_| feature)
}

/// The features of an ISA string such as `rv64gcv_zba1p0`, or of a profile such as `rva22u64_v`.
fn riscv_features(isa: &str) -> Vec<String> {
    static VERSION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d+p\d+").expect("valid"));
    let isa = VERSION.replace_all(isa, "");
    let (letters, named) = match isa.strip_prefix("rv64") {
        Some(rest) => rest.split_at(rest.find(['_', 's', 'x', 'z']).unwrap_or(rest.len())),
        None => ("", &*isa),
    };
    let letters = letters.chars().map(|letter| if letter == 'g' { 'd' } else { letter });
    let named = named.split('_').filter(|name| !name.is_empty()).map(str::to_owned);
    letters.map(String::from).chain(named).map(|name| format!("+{name}")).collect()
}
