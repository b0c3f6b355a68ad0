//! The built-in compiler as a back end.

use std::collections::BTreeSet;
use std::time::Duration;

use phidiff_compiler::{self as compiler, Fault, FaultSet, Object, Options, Pass};
use phidiff_ir::{FeatureSet, Module, Target};
use phidiff_machine::{
    Abi, Code, CodeSymbol, ExecKind, Place, Relocation, Section, SectionKind, elf,
};

use crate::adapter::{Adapter, Profile};
use crate::panics::catch;
use crate::{Backend, BackendError, Blame, BlameScope, Compiled, Program};

/// The optimisations that change what the code does, each before those that give it its chances.
/// Those that only move values between registers and slots are left to the checkers: switching one
/// off changes the garbage that a wrong instruction reads, and so seems to cure it.
const SUSPECTS: [Pass; 15] = [
    Pass::BranchOptimisation,
    Pass::ZeroIdiom,
    Pass::ConstantSharing,
    Pass::CmpxchgFusion,
    Pass::CompareFusion,
    Pass::RmwFusion,
    Pass::LoadFolding,
    Pass::AddressModes,
    Pass::InlineMemory,
    Pass::JumpTables,
    Pass::SearchTrees,
    Pass::BlockOrder,
    Pass::Contraction,
    Pass::AllocaMerging,
    Pass::DeadCode,
];

#[derive(Clone, Debug, PartialEq)]
pub struct BuiltinSettings {
    /// The names of the faults to plant. A stored campaign may name one that no longer exists.
    pub plant: Vec<String>,
}

impl Adapter for BuiltinSettings {
    const PROFILE: Profile = Profile {
        default_target: Target::X86_32,
        has_target: |target| target == Target::X86_32,
        ..Profile::ANY_TARGET
    };

    fn open(&self, target: Target, _: ExecKind) -> Result<Box<dyn Backend>, BackendError> {
        if !(Self::PROFILE.has_target)(target) {
            return Err(BackendError(format!(
                "the built-in compiler makes only x86-32 code: for {target}, use --backend llvm"
            )));
        }
        let fault = |name: &String| {
            name.parse::<Fault>().map_err(|_| {
                BackendError(format!("no fault is named `{name}`: `phidiff bugs` lists them"))
            })
        };
        Ok(Box::new(Builtin { faults: self.plant.iter().map(fault).collect::<Result<_, _>>()? }))
    }

    fn arguments(&self) -> Vec<String> {
        if self.plant.is_empty() {
            Vec::new()
        } else {
            vec!["--plant".to_owned(), self.plant.join(",")]
        }
    }

    fn canonical(&self) -> Self {
        Self { plant: BTreeSet::from_iter(&self.plant).into_iter().cloned().collect() }
    }

    fn adopt_harmless(&mut self, stranger: &Self) {
        self.plant.clone_from(&stranger.plant);
    }
}

struct Builtin {
    faults: FaultSet,
}

impl Builtin {
    fn options(&self, config: &str) -> Result<Options, BackendError> {
        let options = config.parse::<Options>().map_err(|error| BackendError(error.to_string()))?;
        Ok(Options { faults: self.faults, ..options })
    }
}

impl Backend for Builtin {
    fn describe(&self) -> String {
        "the built-in compiler".to_owned()
    }

    fn target(&self) -> Target {
        Target::X86_32
    }

    fn features(&self) -> FeatureSet {
        compiler::FEATURES
    }

    fn default_configs(&self) -> Vec<String> {
        Options::PIPELINES.map(str::to_owned).into()
    }

    fn canonical_config(&self, config: &str) -> String {
        config
            .parse::<Options>()
            .map_or_else(|_| config.to_owned(), |options| format!("{options:?}"))
    }

    fn compile(&self, programs: &[Program], config: &str) -> Result<Vec<Compiled>, BackendError> {
        let options = self.options(config)?;
        Ok(programs.iter().map(|program| compile(program.module, &options)).collect())
    }

    fn time_limit(&self) -> Duration {
        Duration::from_millis(250)
    }

    fn is_harmless(&self, config: &str) -> bool {
        self.options(config).is_ok()
    }

    fn blame(
        &self,
        program: Program,
        config: &str,
        is_wrong: &mut dyn FnMut(&Code) -> bool,
    ) -> Result<Option<Blame>, BackendError> {
        let options = self.options(config)?;
        Ok(blame_by_checkers(program.module, &options)
            .or_else(|| blame_by_switching(program.module, &options, is_wrong)))
    }

    fn breaks_a_rule(&self, program: Program, config: &str) -> bool {
        let options = self.options(config);
        options.is_ok_and(|options| blame_by_checkers(program.module, &options).is_some())
    }

    fn assembly(&self, program: Program, config: &str) -> Option<String> {
        let options = self.options(config).ok()?;
        catch(|| compiler::assembly(program.module, &options)).ok()?.ok()
    }
}

/// The checkers' evidence comes first, because any change to the code may hide a bad allocation.
fn blame_by_checkers(module: &Module, options: &Options) -> Option<Blame> {
    let violation = catch(|| compiler::audit(module, options)).ok()?.ok()?.iter().next()?;
    let pass = format!("{} ({violation})", violation.pass());
    Some(Blame { pass, workaround: Some(format!("--reject={violation}")), scope: BlameScope::Rule })
}

fn blame_by_switching(
    module: &Module,
    options: &Options,
    is_wrong: &mut dyn FnMut(&Code) -> bool,
) -> Option<Blame> {
    let cures = |pass: &Pass| {
        let options = Options { disabled: options.disabled | *pass, ..*options };
        matches!(compile(module, &options), Compiled::Code { code, .. } if !is_wrong(&code))
    };
    let pass = SUSPECTS.into_iter().filter(|pass| options.runs(*pass)).find(cures)?;
    Some(Blame {
        pass: pass.to_string(),
        workaround: Some(format!("--disable={pass}")),
        scope: BlameScope::Pass,
    })
}

fn compile(module: &Module, options: &Options) -> Compiled {
    match catch(|| compiler::compile(module, options)) {
        Ok(Ok(object)) => Compiled::Code { code: loadable(object), verifier_error: None },
        Ok(Err(unsupported)) => Compiled::Unsupported(unsupported.to_string()),
        Err(crash) => Compiled::Failed(crash),
    }
}

fn loadable(object: Object) -> Code {
    let relocation = |relocation: compiler::Relocation| Relocation {
        offset: relocation.offset.into(),
        kind: if relocation.relative { elf::R_386_PC32 } else { elf::R_386_32 },
        symbol: relocation.symbol,
        addend: relocation.addend.into(),
    };
    let section = |section: compiler::Section| Section {
        name: String::new(),
        kind: match section.kind {
            compiler::SectionKind::Text => SectionKind::Text,
            compiler::SectionKind::ReadOnly => SectionKind::ReadOnly,
            compiler::SectionKind::Writable => SectionKind::Writable,
        },
        align: section.align.into(),
        bytes: section.bytes,
        relocations: section.relocations.into_iter().map(relocation).collect(),
    };
    let symbol = |symbol: compiler::ObjectSymbol| CodeSymbol {
        name: symbol.name,
        place: symbol.definition.map(|at| Place { section: at.section, offset: at.offset.into() }),
    };
    Code {
        sections: object.sections.into_iter().map(section).collect(),
        symbols: object.symbols.into_iter().map(symbol).collect(),
        abi: Abi::Subzero,
    }
}
