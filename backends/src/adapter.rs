//! What phidiff needs to know of a back end before it is opened.

use phidiff_ir::Target;
use phidiff_machine::ExecKind;

use crate::{Backend, BackendError};

/// The facts about a kind of back end that decide how the user's choices apply to it.
#[derive(Clone, Copy)]
pub struct Profile {
    pub default_target: Target,
    pub has_target: fn(Target) -> bool,
    /// Whether giving one of its options chooses it, without `--backend`.
    pub is_implied_by_options: bool,
    /// Whether its configurations are flags of `llc`: `RUN` lines then give configurations, and
    /// `-mtriple` or `-march` in one names the target.
    pub takes_run_lines: bool,
    /// Whether the target in `phidiff.toml` overrules a file's triple, because the compiler is set
    /// up for that target alone.
    pub has_fixed_target: bool,
}

impl Profile {
    pub(crate) const ANY_TARGET: Self = Self {
        default_target: Target::X86_64,
        has_target: |_| true,
        is_implied_by_options: false,
        takes_run_lines: false,
        has_fixed_target: false,
    };
}

/// The settings of one kind of back end. Each field is a key of `phidiff.toml`.
pub(crate) trait Adapter: Clone {
    const PROFILE: Profile;

    fn open(&self, target: Target, exec: ExecKind) -> Result<Box<dyn Backend>, BackendError>;

    /// The command-line words that give these settings, as far as there are options for them.
    fn arguments(&self) -> Vec<String> {
        Vec::new()
    }

    /// The settings without what is only spelling. A campaign also records a hash of the compiler's
    /// files and the features in use, so paths and lists of features can go.
    fn canonical(&self) -> Self {
        self.clone()
    }

    /// Takes over from a stranger's settings those that cannot choose a program.
    fn adopt_harmless(&mut self, _stranger: &Self) {}
}
