//! What phidiff needs of a compiler.

use std::path::PathBuf;
use std::time::Duration;

use phidiff_ir::{Call, Case, FeatureSet, Module, Target};
use phidiff_machine::{Code, Difference};
use phidiff_oracle::Reference;
use serde::{Deserialize, Serialize};

/// A compiler under test, set up for one target.
///
/// A *configuration* is a string of the compiler's own flags, such as `-O2`.
pub trait Backend: Send + Sync {
    /// The compiler and its version, for reports: `LLVM 22.1.0`.
    fn describe(&self) -> String;

    fn target(&self) -> Target;

    /// The major version of LLVM whose data layout the compiler has, if that is not the newest's.
    fn llvm_version(&self) -> Option<u32> {
        None
    }

    /// What the generator may use.
    fn features(&self) -> FeatureSet;

    /// The features on which no verdict can be given in this configuration, such as floats on a
    /// processor that passes them in another way.
    fn unjudged_features(&self, _config: &str) -> FeatureSet {
        FeatureSet::new()
    }

    /// The configurations to test when the user names none.
    fn default_configs(&self) -> Vec<String>;

    /// A text that is equal for all spellings of one configuration, so that they are one campaign.
    fn canonical_config(&self, config: &str) -> String {
        config.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// Compiles each program on its own terms: no result depends on the rest of the batch.
    ///
    /// # Errors
    /// If the compiler cannot be run, or refuses the configuration. What it does to one program is
    /// that program's [`Compiled`].
    fn compile(&self, programs: &[Program], config: &str) -> Result<Vec<Compiled>, BackendError>;

    /// How many generated programs it takes to make the cost of starting the compiler small.
    fn batch_size(&self) -> usize {
        1
    }

    /// Whether the compiler runs inside phidiff, which must then watch it for hangs. An external
    /// compiler is the back end's to watch.
    fn runs_in_process(&self) -> bool {
        true
    }

    /// The processor time, for each thousand instructions, past which a compiler in process hangs.
    fn time_limit(&self) -> Duration {
        Duration::from_secs(10)
    }

    /// Whether a program that [`compile`](Self::compile) called a hang is one beyond doubt. This
    /// lets `compile` give up early, and is asked only before a hang becomes a finding.
    fn confirms_hang(&self, _program: Program, _config: &str) -> Result<bool, BackendError> {
        Ok(true)
    }

    /// Says that an earlier command saw this compiler hang in this pass, or without naming one, so
    /// that [`compile`](Self::compile) may give up early there.
    fn expect_hang(&self, _pass: Option<&str>) {}

    /// Whether the compiler crashes on the program in some runs and not in others.
    fn is_intermittent(&self, _program: Program, _config: &str) -> bool {
        false
    }

    /// The incidents since this was last asked.
    fn take_incidents(&self) -> Vec<Incident> {
        Vec::new()
    }

    /// The files that make up the compiler, if it is not part of this program. A campaign resumes
    /// only while they are unchanged.
    fn files(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether `config` holds only known code-generation options, so that it may come from a
    /// stranger's case file.
    fn is_harmless(&self, config: &str) -> bool {
        self.default_configs().iter().any(|known| known == config)
    }

    /// Finds the part of the compiler that makes wrong code of `program`, by compiling it in other
    /// ways and asking `is_wrong` about each result.
    fn blame(
        &self,
        _program: Program,
        _config: &str,
        _is_wrong: &mut dyn FnMut(&Code) -> bool,
    ) -> Result<Option<Blame>, BackendError> {
        Ok(None)
    }

    /// Whether [`blame`](Self::blame) would name a rule of the compiler's own checkers. It is asked
    /// of every repeat of a bug, so it must be cheap.
    fn breaks_a_rule(&self, _program: Program, _config: &str) -> bool {
        false
    }

    /// The program's machine code as text, if the compiler can print it.
    fn assembly(&self, _program: Program, _config: &str) -> Option<String> {
        None
    }

    /// Files that show a finding with the compiler's own tools, without phidiff.
    fn reproducer(&self, _case: &Case, _reference: &Reference, _config: &str) -> Vec<Attachment> {
        Vec::new()
    }

    /// A [`reproducer`](Self::reproducer) that can tell this bug from other ways to fail.
    fn reproducer_of(
        &self,
        _: ObservedFailure,
        reference: &Reference,
        config: &str,
    ) -> Vec<Attachment> {
        self.reproducer(reference.case, reference, config)
    }
}

/// Why a compiler with these features cannot take the module, if it cannot.
pub(crate) fn unsupported_feature(supported: FeatureSet, module: &Module) -> Option<String> {
    let feature = (module.features() - supported).iter().next()?;
    Some(format!("the compiler does not take {feature} ({})", feature.description()))
}

/// How a finding shows.
#[derive(Clone, Copy, Debug)]
pub enum ObservedFailure<'a> {
    Compiler(&'a CompileFailure),
    Machine(&'a Difference),
}

/// A run of the compiler that failed, though the same input then compiled.
#[derive(Clone, Debug)]
pub struct Incident {
    pub config: String,
    /// How the run ended, in one line.
    pub what: String,
    /// The text that the compiler was given.
    pub input: String,
}

/// A program to compile.
#[derive(Clone, Copy, Debug)]
pub struct Program<'a> {
    pub module: &'a Module,
    /// The user's file, if `module` was read from one. A compiler that reads text gets this, with
    /// whatever `module` defines beyond it (wrappers, scratch memory) appended.
    pub source: Option<&'a str>,
    /// The calls that the harness will make. `None` if it may call any function.
    pub calls: Option<&'a [Call]>,
}

impl<'a> From<&'a Module> for Program<'a> {
    fn from(module: &'a Module) -> Self {
        Self { module, source: None, calls: None }
    }
}

/// What a compiler made of one program in one configuration.
#[derive(Debug)]
pub enum Compiled {
    /// Code to run. After an error of the compiler's verifier, this was made without it.
    Code {
        code: Code,
        verifier_error: Option<CompileFailure>,
    },
    /// On a compile-only target: the compiler's verifier accepted the code.
    Verified,
    /// The compiler does not claim to handle the program, for this reason.
    Unsupported(String),
    Failed(CompileFailure),
}

/// A compiler's failure that shows without running any code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CompileFailure {
    pub kind: CompileFailureKind,
    /// The pass that was running, if known.
    pub pass: Option<String>,
    /// One line, free of names, numbers and addresses that differ between cases of one bug.
    pub signature: String,
    /// What the compiler said, in full.
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CompileFailureKind {
    Crash,
    Hang,
    Verifier,
}

/// The part of a compiler that is at fault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blame {
    /// The pass, named alike for every case of one bug.
    pub pass: String,
    /// Flags that switch that pass off in any program when added to the configuration.
    pub workaround: Option<String>,
    pub scope: BlameScope,
}

/// How much of the compiler a blame names. The wider that is, the more the shape of the reduced
/// case must tell one bug from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BlameScope {
    /// One broken rule. The workaround acts on just this bug's programs.
    Rule,
    /// One optimisation.
    Pass,
    /// A whole stage, such as an instruction selector.
    Stage,
}

/// A file that goes with a finding.
#[derive(Clone, Debug)]
pub struct Attachment {
    /// A plain file name, such as `repro.clif`.
    pub name: String,
    pub contents: String,
}

/// A compiler that is missing, broken or wrongly set up. The message says what to do about it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct BackendError(pub String);
