//! The order in which one case is simpler than another. Every accepted edit lowers it, so reduction
//! ends.

use phidiff_ir::{
    BinaryOp, Body, Case, CastOp, Constant, Convention, DataLayout, Function, Global, Initializer,
    Inst, IntPredicate, Lane, Linkage, Op, Ordering, Param, RmwOp, Scalar, Target, Terminator,
    Type, Value, ValueData,
};

/// Compared field by field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost {
    pub instructions: usize,
    /// Edges, calls, and how unusual the operations and their types are.
    shape: u64,
    /// Operands, parameters and attributes.
    detail: u64,
    /// Constants, initializers and names.
    data: u64,
}

impl Cost {
    pub fn of(case: &Case, target: Target) -> Self {
        let mut cost = Self { instructions: case.module.instruction_count(), ..Self::default() };
        cost.shape += 100 * (case.calls.len() as u64 + u64::from(case.rival.is_some()));
        cost.data += u64::from(case.noise != 0);
        cost.data += case.calls.iter().flat_map(|call| &call.args).map(constant).sum::<u64>();
        case.module
            .globals
            .values()
            .for_each(|global| cost.add_global(global, case.module.layout(target)));
        case.module.functions.values().for_each(|function| cost.add_function(function));
        cost
    }

    fn add_global(&mut self, global: &Global, layout: DataLayout) {
        self.detail +=
            2 + u64::from(global.read_only) + u64::from(global.linkage != Linkage::External);
        self.data += 64 * layout.size(global.ty).min(1 << 32) + name(&global.name);
        self.data += global.initializer.as_ref().map_or(1, initializer);
    }

    fn add_function(&mut self, function: &Function) {
        let signature = &function.signature;
        self.detail += signature.params.iter().chain(&signature.result).map(param).sum::<u64>();
        self.detail += 2
            + (function.hints.len() + function.promises.attributes().count()) as u64
            + u64::from(function.promises.returned.is_some())
            + u64::from(function.linkage != Linkage::External);
        self.detail += u64::from(signature.convention != Convention::C);
        self.data += name(&function.name);
        let Some(body) = &function.body else { return };
        for block in body.blocks.values() {
            self.shape += block.phis.iter().map(|phi| 2 + ty(body.ty(phi.result))).sum::<u64>();
            block.insts.iter().for_each(|inst| self.add_instruction(body, inst));
            self.shape += 4 * block.terminator.targets().len() as u64;
            self.shape += match block.terminator {
                Terminator::Switch { value, .. } => 4 + ty(body.ty(value)),
                Terminator::Unreachable => 1,
                _ => 0,
            };
            self.data += u64::from(block.name.is_some());
            block.for_each_operand(|operand| self.add_operand(body, operand));
        }
        let is_named =
            |data: &&ValueData| matches!(data, ValueData::Variable { name: Some(_), .. });
        self.data += body.values.values().filter(is_named).count() as u64;
    }

    fn add_instruction(&mut self, body: &Body, inst: &Inst) {
        self.shape +=
            operation(body, &inst.op) + inst.result.map_or(0, |result| ty(body.ty(result)));
        inst.op.for_each_operand(|operand| self.shape += ty(body.ty(operand)));
        self.detail += u64::from(inst.flags.bits().count_ones());
        self.detail += match &inst.op {
            Op::Load { promises, align, .. } => {
                u64::from(promises.is_some()) + u64::from(align.is_some())
            }
            Op::Store { align, .. } => align.is_some().into(),
            Op::Call { signature, .. } => {
                signature.params.iter().chain(&signature.result).map(param).sum()
            }
            _ => 0,
        };
    }

    fn add_operand(&mut self, body: &Body, operand: Value) {
        match body.as_constant(operand) {
            Some(known) => {
                let is_unknown = |lane: &Lane| matches!(lane, Lane::Undef | Lane::Poison);
                self.shape += u64::from(known.lanes.iter().any(is_unknown));
                self.data += constant(known);
            }
            // Parameters come first among the values of a tidied body.
            None if (operand.as_u32() as usize) < body.params.len() => {}
            None => self.detail += 4,
        }
    }
}

fn operation(body: &Body, op: &Op) -> u64 {
    let atomic = |ordering: &Option<Ordering>| if ordering.is_some() { 4 } else { 0 };
    match op {
        Op::Binary { op: BinaryOp::Add, .. } | Op::ICmp { predicate: IntPredicate::Eq, .. } => 0,
        Op::Binary { op: BinaryOp::Xor | BinaryOp::FAdd, .. } | Op::ICmp { .. } => 1,
        Op::Binary { op: BinaryOp::Sub | BinaryOp::And | BinaryOp::Or, .. } => 2,
        Op::Load { ordering, .. } | Op::Store { ordering, .. } => 3 + atomic(ordering),
        Op::Alloca { count, align, .. } => {
            let is_variable = count.is_some_and(|count| body.as_constant(count).is_none());
            4 + u64::from(is_variable) + u64::from(align.is_some_and(|align| align > 16))
        }
        Op::Call { callee, .. } => 8 + u64::from(body.as_function(*callee).is_none()),
        Op::AtomicRmw { op, .. } => 10 + u64::from(*op != RmwOp::Add),
        Op::CmpXchg { .. } => 12,
        Op::Intrinsic { intrinsic, .. } => 12 + u64::from(intrinsic.row().builds_on.is_some()),
        Op::Cast { op: CastOp::ZExt, .. } => 4,
        Op::Binary { .. }
        | Op::FNeg(_)
        | Op::Cast { .. }
        | Op::FCmp { .. }
        | Op::Select { .. }
        | Op::Freeze(_)
        | Op::ExtractElement { .. }
        | Op::InsertElement { .. }
        | Op::ShuffleVector { .. }
        | Op::ExtractValue { .. }
        | Op::InsertValue { .. }
        | Op::GetElementPtr { .. }
        | Op::Fence(_) => 5,
    }
}

fn ty(ty: Type) -> u64 {
    let element = match ty.element() {
        Scalar::I32 | Scalar::Ptr(_) => 0,
        Scalar::I1 => 1,
        Scalar::I8 | Scalar::FLOAT => 2,
        Scalar::I16 | Scalar::I64 | Scalar::DOUBLE => 3,
        Scalar::I128 => 5,
        Scalar::Int(_) => 6,
    };
    element + if ty.holds_vector() { 6 + ty.lanes() as u64 } else { 0 }
}

fn param(param: &Param) -> u64 {
    1 + ty(param.ty).min(2)
        + u64::from(param.extension.is_some())
        + u64::from(param.promises.is_some())
}

fn constant(constant: &Constant) -> u64 {
    let lane = |lane: &Lane| match (*lane, constant.ty.element()) {
        (Lane::Bits(0), _) => 0,
        (Lane::Bits(bits), Scalar::Int(width)) => {
            let negated = bits.wrapping_neg() & (u128::MAX >> (128 - u32::from(width)));
            u64::from(1 + bits.ilog2().min(negated.max(1).ilog2() + 1))
        }
        (Lane::Bits(bits), _) => 1 + u64::from(bits.ilog2() - bits.trailing_zeros()),
        (Lane::Address { offset, .. }, _) => 4 + u64::from(offset != 0),
        (Lane::Undef | Lane::Poison, _) => 1,
    };
    constant.lanes.iter().map(lane).sum()
}

fn initializer(contents: &Initializer) -> u64 {
    match contents {
        Initializer::Zero => 0,
        Initializer::Undef => 1,
        Initializer::Value(value) => 1 + constant(value),
        Initializer::Bytes(bytes) => 1 + bytes.iter().filter(|byte| **byte != 0).count() as u64,
        Initializer::Aggregate(parts) => 1 + parts.iter().map(initializer).sum::<u64>(),
    }
}

/// Nothing for a name like `f` or `g2`, so that renaming counts as progress.
fn name(name: &str) -> u64 {
    u64::from(!matches!(
        name.trim_end_matches(|it: char| it.is_ascii_digit()),
        "f" | "g" | "outside"
    ))
}
