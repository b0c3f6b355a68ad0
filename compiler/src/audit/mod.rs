//! Independent checks of the compiler's work, for tests, for fuzzing, and as evidence of blame.
//!
//! They ask iced what an instruction really writes, follow real paths instead of live sets, and
//! simulate moves instead of ordering them.

mod allocation;
mod definitions;
mod frame;
mod moves;
mod selection;

use enumset::{EnumSet, EnumSetType};
use iced_x86::{Instruction, InstructionInfoFactory, OpAccess};
pub use moves::check_arbitrary_moves;
use phidiff_ir::{Function, Module};
use strum::VariantArray;

use crate::allocate::{Intervals, Liveness, UsageTable};
use crate::edges::{Move, ParallelMove};
use crate::emit::Translator;
use crate::mir::{Op, Register, RegisterSet};
use crate::pipeline::{Observer, compile_module};
use crate::symbols::Symbols;
use crate::{Object, Options, Pass, Unsupported, hir, mir};

pub type ViolationSet = EnumSet<Violation>;

/// A broken invariant. One may cause those after it. It prints and parses in kebab case.
#[derive(EnumSetType, Debug, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Violation {
    /// A value is read above its definition.
    UseBeforeDefinition,
    /// A value is read, and its definition is gone.
    DefinitionLost,
    /// A byte is in a register that has no byte form.
    NoByteForm,
    /// A variable that will be read is not live on a jump to a block.
    DeadBetweenBlocks,
    /// The same, on a jump forward inside a block.
    DeadAcrossSkip,
    /// The same, on a jump back inside a block.
    DeadRoundInnerLoop,
    /// An instruction overwrites an operand that it claims only to read.
    HiddenOperandWrite,
    /// An instruction overwrites a register that it does not claim at all.
    HiddenRegisterWrite,
    /// A variable is in a register while a fixed use needs that register.
    FixedOverlap,
    /// Two variables that differ are in one register at once.
    Overlap,
    /// A jump reaches phis without passing their copies.
    EdgeNotSplit,
    /// The steps of a parallel move do something else than it asks.
    WrongMove,
    /// Slots are addressed from an `esp` that moves.
    MovingFrameBase,
    /// Two variables that may be live at once share a slot.
    SharedSlot,
    /// A preserved register is written but not saved.
    UnsavedRegister,
    /// `esp` is not aligned to 16 at a call.
    MisalignedCall,
    /// Calls leave more results on the x87 stack than are popped.
    UnpoppedResult,
    /// An atomic update of memory has no `lock`.
    MissingLock,
}

impl Violation {
    /// The pass that should have upheld the invariant.
    pub fn pass(self) -> Pass {
        use Violation::*;
        match self {
            UseBeforeDefinition => Pass::PhiLowering,
            DefinitionLost => Pass::CmpxchgFusion,
            DeadBetweenBlocks => Pass::Liveness,
            DeadAcrossSkip | DeadRoundInnerLoop | HiddenOperandWrite | HiddenRegisterWrite => {
                Pass::InstructionSelection
            }
            UnpoppedResult | MissingLock => Pass::InstructionSelection,
            NoByteForm | FixedOverlap | Overlap => Pass::RegisterAllocation,
            EdgeNotSplit | WrongMove => Pass::EdgeSplitting,
            MovingFrameBase | SharedSlot | UnsavedRegister | MisalignedCall => Pass::Frame,
        }
    }
}

/// Compiles a verified module, and gives the invariants that the passes broke.
pub fn audit(module: &Module, options: &Options) -> Result<ViolationSet, Unsupported> {
    let mut auditor = Auditor::default();
    compile_module(module, options, &mut auditor)?;
    Ok(auditor.found)
}

/// Compiles a verified module, unless a function shows one of [`Options::rejected`].
pub fn compile_checked(module: &Module, options: &Options) -> Result<Object, Unsupported> {
    let mut auditor = Auditor { rejected: options.rejected, ..Auditor::default() };
    let object = compile_module(module, options, &mut auditor)?;
    auditor.refusal.map_or(Ok(object), Err)
}

#[derive(Default)]
struct Auditor {
    found: ViolationSet,
    rejected: ViolationSet,
    refusal: Option<Unsupported>,
}

impl Observer for Auditor {
    fn emitted(
        &mut self,
        source: &Function,
        high: &hir::Function,
        function: &mir::Function,
        _: &[u32],
    ) {
        self.found |= selection::check(high, function);
        if let (None, Some(violation)) = (&self.refusal, (self.found & self.rejected).iter().next())
        {
            let construct = format!("code that fails the check `{violation}`");
            self.refusal = Some(Unsupported { symbol: source.name.clone(), construct });
        }
    }

    fn high_level(&mut self, after: Pass, function: &hir::Function, _: &Symbols) {
        if matches!(after, Pass::PhiLowering | Pass::CmpxchgFusion) {
            self.found |= definitions::check(function);
        }
    }

    fn allocated(
        &mut self,
        function: &mir::Function,
        usages: &UsageTable,
        liveness: &Liveness,
        intervals: &Intervals,
    ) {
        self.found |= allocation::check(function, usages, liveness, intervals);
    }

    fn parallel_move(&mut self, parallel: &ParallelMove, steps: &[Move]) {
        self.found.extend(moves::check(parallel, steps).err());
    }

    fn framed(&mut self, translator: Translator) {
        self.found |= frame::check(translator);
        self.found.extend(check_edges(translator.function).err());
    }
}

/// Only a split edge may jump to a block with phis.
fn check_edges(function: &mir::Function) -> Result<(), Violation> {
    let has_phis = |block| function.block_insts(block).iter().any(|inst| inst.op == Op::Phi);
    let has_phis: phidiff_ir::PrimaryMap<mir::BlockId, bool> =
        function.blocks.keys().map(has_phis).collect();
    let mut plain = function.blocks.iter().filter(|(_, block)| block.edge.is_none());
    let skips_copies = |inst| function.targets(inst).iter().any(|target| has_phis[*target]);
    match plain.any(|(block, _)| function.block_insts(block).iter().any(skips_copies)) {
        true => Err(Violation::EdgeNotSplit),
        false => Ok(()),
    }
}

/// The registers that the processor, or a callee, may change at this instruction.
fn really_written(factory: &mut InstructionInfoFactory, instruction: &Instruction) -> RegisterSet {
    if instruction.is_call_near() || instruction.is_call_near_indirect() {
        return Register::scratch();
    }
    let used = factory.info(instruction).used_registers().iter();
    let reads_only = |access| matches!(access, OpAccess::Read | OpAccess::CondRead);
    used.filter(|used| !reads_only(used.access()))
        .filter_map(|used| from_iced(used.register()))
        .collect()
}

fn from_iced(register: iced_x86::Register) -> Option<Register> {
    let number = match register {
        _ if register.is_gpr() => register.full_register32().number(),
        _ if register.is_vector_register() => 8 + register.number(),
        _ => return None,
    };
    Some(Register::VARIANTS[number])
}
