//! The table of back ends, and the types that are made from it.
//!
//! A row names a back end, its [`Adapter`] and the adapter's fields. From the rows come:
//!
//! - [`BackendKind`], the name alone;
//! - [`BackendOptions`], what one source, such as the command line, says about any back end;
//! - [`BackendSettings`], the chosen back end with its own settings and no other's.

use std::path::PathBuf;

use phidiff_ir::Target;
use phidiff_machine::ExecKind;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::adapter::{Adapter, Profile};
use crate::builtin::BuiltinSettings;
use crate::command::{CommandSettings, CommandSpec};
use crate::cranelift_settings::CraneliftSettings;
use crate::llvm::LlvmSettings;
use crate::{Backend, BackendError};

macro_rules! backends {
    ($($kind:ident => $adapter:ident { $($key:ident: $ty:ty),* },)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::VariantNames, strum::VariantArray)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum BackendKind { $($kind),* }

        impl BackendKind {
            pub fn profile(self) -> Profile {
                match self { $(Self::$kind => $adapter::PROFILE),* }
            }
        }

        /// The options of all back ends, as the user writes them. One at its default is not given.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct BackendOptions { $($(pub $key: $ty,)*)* }

        impl BackendOptions {
            /// The keys that they have in `phidiff.toml`.
            pub const KEYS: &[&str] = &[$($(stringify!($key),)*)*];

            /// The keys of the options that are given, each with its back end.
            pub fn given(&self) -> impl DoubleEndedIterator<Item = (&'static str, BackendKind)> {
                let all = [$($(
                    is_given(&self.$key).then_some((stringify!($key), BackendKind::$kind)),
                )*)*];
                all.into_iter().flatten()
            }

            /// Each option from here if it is given, and otherwise from `other`.
            pub fn or(self, other: Self) -> Self {
                Self { $($($key: if is_given(&self.$key) { self.$key } else { other.$key },)*)* }
            }

            /// The back end `kind`, with those of the options that are its own.
            pub fn select(self, kind: BackendKind) -> BackendSettings {
                BackendSettings(match kind {
                    $(BackendKind::$kind => AnyAdapter::$kind($adapter { $($key: self.$key),* })),*
                })
            }
        }

        #[derive(Clone, Debug, PartialEq)]
        enum AnyAdapter { $($kind($adapter)),* }

        impl BackendSettings {
            pub fn kind(&self) -> BackendKind {
                match self.0 { $(AnyAdapter::$kind(_) => BackendKind::$kind),* }
            }

            pub(crate) fn into_options(self) -> BackendOptions {
                match self.0 {
                    $(AnyAdapter::$kind($adapter { $($key),* }) => {
                        BackendOptions { $($key,)* ..BackendOptions::default() }
                    })*
                }
            }

            pub(crate) fn open(
                &self,
                target: Target,
                exec: ExecKind,
            ) -> Result<Box<dyn Backend>, BackendError> {
                match &self.0 { $(AnyAdapter::$kind(own) => own.open(target, exec)),* }
            }

            pub(crate) fn arguments(&self) -> Vec<String> {
                match &self.0 { $(AnyAdapter::$kind(own) => own.arguments()),* }
            }

            /// The settings without what is only spelling, to tell whether campaigns are the same.
            pub fn canonical(&self) -> Self {
                Self(match &self.0 {
                    $(AnyAdapter::$kind(own) => AnyAdapter::$kind(own.canonical())),*
                })
            }

            /// Takes over from a stranger's settings those that cannot choose a program.
            pub fn adopt_harmless(&mut self, stranger: &Self) {
                $(if let (AnyAdapter::$kind(own), AnyAdapter::$kind(other)) =
                    (&mut self.0, &stranger.0)
                {
                    own.adopt_harmless(other);
                })*
            }
        }
    };
}

backends! {
    Builtin => BuiltinSettings { plant: Vec<String> },
    Llvm => LlvmSettings { llc: Option<PathBuf> },
    Cranelift => CraneliftSettings {},
    Command => CommandSettings { command: Option<CommandSpec> },
}

/// One back end, with its own settings.
#[derive(Clone, Debug, PartialEq)]
pub struct BackendSettings(AnyAdapter);

impl Default for BackendSettings {
    fn default() -> Self {
        BackendOptions::default().select(BackendKind::DEFAULT)
    }
}

impl BackendKind {
    /// The back end where nothing names one.
    pub const DEFAULT: Self = Self::Builtin;
    /// The same for a file with `RUN` lines, or with a target that the default lacks.
    pub const FOR_RUN_LINES: Self = Self::Llvm;

    pub fn has_target(self, target: Target) -> bool {
        (self.profile().has_target)(target)
    }

    /// All names, as in "a, b or c".
    pub fn listed() -> String {
        let names: Vec<_> = Self::VARIANTS.iter().map(Self::to_string).collect();
        let (last, rest) = names.split_last().expect("the table has rows");
        format!("{} or {last}", rest.join(", "))
    }
}

impl BackendOptions {
    /// The back end that the user must mean by giving these.
    pub fn implied_backend(&self) -> Option<BackendKind> {
        self.given().map(|(_, kind)| kind).find(|kind| kind.profile().is_implied_by_options)
    }
}

fn is_given<T: Default + PartialEq>(value: &T) -> bool {
    *value != T::default()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The parser cannot see this table, so it has its own list of the names.
    #[test]
    fn a_misspelt_header_key_is_noticed_before_the_name_of_each_back_end() {
        let is_refused = |name: &str| phidiff_ir::parse(&format!("; backnd: {name}\n")).is_err();
        assert!(!is_refused("prose"));
        for kind in BackendKind::VARIANTS {
            assert!(is_refused(&kind.to_string()), "add {kind} to ir/src/parse/header_key.rs");
        }
    }
}
