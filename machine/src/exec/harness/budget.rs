//! How long compiled code may run before it counts as a runaway.
//!
//! The bound is in machine blocks. It must hold for every correct translation, so each step of the
//! interpreter is charged as the module's dearest instruction, lowered in the clumsiest way known.

use phidiff_ir::{Body, CastOp, Inst, Module, Op, Terminator};
use phidiff_oracle::Run;

/// Covers a prologue, the copies on an edge, or a step's 16 bytes of `memcpy` moved one at a time.
const BLOCKS_PER_STEP: u64 = 48;
/// A lane's operation may become a few branches and a library call.
const BLOCKS_PER_LANE: u64 = 8;
/// A division, remainder or count may become a loop over its bits.
const BLOCKS_PER_BIT: u64 = 4;
/// The emulator ends a block early if it is long. Hoisted code can be of any length.
const BYTES_PER_BLOCK: u64 = 256;
/// Frames are several times the interpreter's estimate, and may be probed page by page.
const STACK_BYTES_PER_BLOCK: u64 = 256;

pub struct BlockBudget {
    per_step: u64,
}

impl BlockBudget {
    pub fn new(module: &Module, text_size: usize) -> Self {
        let dearest = module.bodies().flat_map(|(_, body)| {
            body.blocks.values().flat_map(move |block| {
                let insts = block.insts.iter().map(move |inst| instruction_blocks(body, inst));
                insts.chain([terminator_blocks(&block.terminator)])
            })
        });
        let fixed = BLOCKS_PER_STEP + text_size as u64 / BYTES_PER_BLOCK;
        Self { per_step: fixed + dearest.max().unwrap_or(0) }
    }

    pub fn blocks(&self, run: &Run) -> u64 {
        (run.steps + 8).saturating_mul(self.per_step + run.stack_bytes / STACK_BYTES_PER_BLOCK)
    }
}

fn instruction_blocks(body: &Body, inst: &Inst) -> u64 {
    let may_loop = match &inst.op {
        Op::Binary { op, .. } => op.is_division() || *op == phidiff_ir::BinaryOp::FRem,
        Op::Intrinsic { intrinsic, .. } => intrinsic.row().loops_over_bits,
        Op::Cast { op, .. } => matches!(op, CastOp::UiToFp | CastOp::SiToFp),
        _ => false,
    };
    let mut blocks = 0;
    let mut charge = |value| {
        let ty = body.ty(value);
        let bits = if may_loop { ty.element().fixed_bits().unwrap_or(64) } else { 0 };
        blocks =
            blocks.max(ty.lanes() as u64 * (BLOCKS_PER_LANE + BLOCKS_PER_BIT * u64::from(bits)));
    };
    inst.op.for_each_operand(&mut charge);
    inst.result.into_iter().for_each(charge);
    blocks
}

/// A switch may become a chain of compares, each of several words.
fn terminator_blocks(terminator: &Terminator) -> u64 {
    match terminator {
        Terminator::Switch { cases, .. } => 4 * cases.len() as u64,
        _ => 0,
    }
}
