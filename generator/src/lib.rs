//! Turns bytes into a phidiff program and its inputs.
//!
//! ```
//! use phidiff_generator::{Settings, seeded};
//! use phidiff_ir::{Feature, Target};
//!
//! let features = Feature::PNACL - Feature::Vectors;
//! let case = seeded(&Settings { target: Target::X86_32, features, llvm: None }, 1, 0);
//! assert!(case.features().is_subset(features));
//! ```

mod builder;
mod choices;
mod code;
mod constants;
mod facts;
mod flow;
mod functions;
mod idioms;
mod inputs;
mod numbers;
mod objects;
mod observe;
mod odds;
mod operands;
mod statistics;
mod theme;

use arbitrary::Unstructured;
pub use inputs::Runs;
use phidiff_ir::{Case, FeatureSet, Target};
pub use statistics::Statistics;

use crate::builder::{Builder, FunctionDraft, ModuleDraft};
use crate::choices::Choices;
use crate::functions::ReturnType;
use crate::inputs::Inputs;
use crate::objects::Contents;
use crate::theme::Theme;

/// More than the largest case reads.
const SEEDED_BYTES: usize = 16 << 10;

/// All that a case depends on, besides its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    pub target: Target,
    /// What the back end supports, less what the user removed. Each case uses a part of it.
    pub features: FeatureSet,
    /// The major version of LLVM whose data layout the compiler has, or else the newest.
    pub llvm: Option<u32>,
}

/// The case that `bytes` describe. Every string of bytes describes one.
pub fn generate(bytes: &mut Unstructured, settings: &Settings) -> Case {
    generate_with_runs(bytes, settings).0
}

/// Case `number` of the campaign with this seed.
pub fn seeded(settings: &Settings, seed: u64, number: u64) -> Case {
    seeded_with_runs(settings, seed, number).0
}

/// The same as [`seeded`], with the interpreter's runs of its calls.
pub fn seeded_with_runs(settings: &Settings, seed: u64, number: u64) -> (Case, Runs) {
    let mix = |seed| fastrand::Rng::with_seed(seed).u64(..);
    let mut bytes = [0; SEEDED_BYTES];
    fastrand::Rng::with_seed(mix(mix(seed) ^ number)).fill(&mut bytes);
    generate_with_runs(&mut Unstructured::new(&bytes), settings)
}

fn generate_with_runs(bytes: &mut Unstructured, settings: &Settings) -> (Case, Runs) {
    let mut choices = Choices(std::mem::replace(bytes, Unstructured::new(&[])));
    let noise = choices.bits(32) as u64;
    let theme = Theme::choose(&mut choices, settings);
    let draft = FunctionDraft::new(1, ReturnType::Decided(None));
    let mut builder = Builder { choices, theme, program: ModuleDraft::default(), draft };
    builder.program.module.llvm = settings.llvm;
    builder.invite_rival();
    let entry = builder.write_entry();
    let takes_pointer = entry.params.iter().any(|param| param.place.is_some());
    let data = takes_pointer.then(|| builder.object(Contents::Integers).0);
    builder.close_objects();

    let Builder { choices, theme, program, .. } = builder;
    *bytes = choices.0;
    let mut case =
        Case { module: program.module, calls: Vec::new(), noise, rival: program.objects.rival };
    let runs =
        Inputs { theme: &theme, entry: &entry, numbers: &program.numbers, data }.choose(&mut case);
    (case, runs)
}
