//! Instruction selection: from the high-level IR to x86 instructions on variables.
//!
//! Each pattern copies operands to temporaries as x86 demands, and ends by copying a temporary to
//! the result. An `i64` is two variables, the low half first.

mod atomic;
mod builder;
mod call;
mod cast;
mod compare;
mod float;
mod integer;
mod memory;
mod opcodes;
mod operand;
mod switch;
mod vector;
mod wide;

use cranelift_entity::EntityRef;
use iced_x86::Code;
use operand::Part;

use crate::hir::{self, Kind, Terminator, UnaryOp, UseCounts, Value};
use crate::mir::{self, BlockId, Class, Inst, Op, Operand, Role, Var};
use crate::pool::Pool;
use crate::ty::Ty;
use crate::{Fault, Options, Pass};

struct Selector<'a> {
    source: &'a hir::Function,
    uses: &'a UseCounts,
    options: &'a Options,
    pool: &'a mut Pool,
    function: mir::Function,
    /// The variable of each value that has one yet.
    vars: Vec<Option<Var>>,
    /// Whether this block's branch reads the flags of a `cmpxchg`, across the phi copies.
    flags_are_awaited: bool,
    /// The start of the latest retry loop.
    retry_label: Operand,
}

pub fn select_instructions(
    source: &hir::Function,
    uses: &UseCounts,
    pool: &mut Pool,
    options: &Options,
) -> mir::Function {
    let mut selector = Selector {
        source,
        uses,
        options,
        pool,
        function: mir::Function::with_capacity(4 * (source.insts.len() + source.blocks.len())),
        vars: vec![None; source.values.len()],
        flags_are_awaited: false,
        retry_label: Operand::None,
    };
    selector.function.frame.alloca_bytes = source.frame_bytes;
    selector.reserve_outgoing_area();
    selector.receive_parameters();
    let mut phis: Vec<_> = source.phi_inputs.iter().map(|input| (input.to, input.phi)).collect();
    phis.sort_unstable();
    phis.dedup();
    let mut phis = phis.into_iter().peekable();
    for block in source.blocks.keys() {
        while let Some((_, phi)) = phis.next_if(|(to, _)| *to == block) {
            selector.define_phi(phi);
        }
        selector.block(block);
    }
    selector.phi_inputs();
    selector.function
}

impl Selector<'_> {
    fn has_fault(&self, fault: Fault) -> bool {
        self.options.faults.contains(fault)
    }

    fn define_phi(&mut self, phi: Value) {
        for part in self.parts(phi) {
            let var = self.var(phi, part);
            self.push(Inst::new(Op::Phi, Role::Write, [var.into()]));
        }
    }

    fn phi_inputs(&mut self) {
        for &hir::PhiInput { from, to, phi, value } in &self.source.phi_inputs {
            for part in self.parts(phi) {
                let (phi, value) = (self.var(phi, part), self.copy_source(value, part));
                self.function.phi_inputs.push(mir::PhiInput { from, to, phi, value });
            }
        }
    }

    fn block(&mut self, id: BlockId) {
        let block = &self.source.blocks[id];
        let condition = block.terminator.operand().map(|value| self.source.kind(value));
        self.flags_are_awaited = matches!(condition, Some(Kind::Exchanged));
        for inst in self.source.block_insts(id) {
            match inst.result {
                Some(result) => self.computation(result, inst.op),
                None => self.effect(inst.op),
            }
        }
        self.terminator(&block.terminator);

        let start = self.function.blocks.last().map_or(0, |(_, block)| block.insts.end);
        let mut successors = block.terminator.targets();
        successors.sort_unstable();
        successors.dedup();
        let (insts, loop_depth) = (start..self.function.insts.len(), block.loop_depth);
        self.function.blocks.push(mir::Block { insts, successors, loop_depth, edge: None });
        self.function.layout.push(id);
    }

    fn computation(&mut self, result: Value, op: hir::Op) {
        let ty = self.source.ty(result);
        match op {
            hir::Op::Copy(value) => self.copy_value(result, value),
            hir::Op::Binary(op, lhs, rhs) => {
                let (lhs, rhs) = self.order_operands(op, lhs, rhs);
                match ty {
                    Ty::I64 => self.wide_binary(op, result, lhs, rhs),
                    _ if op.is_float() => self.float_binary(op, result, lhs, rhs),
                    _ if ty.is_vector() => self.vector_binary(op, result, lhs, rhs),
                    _ => self.integer_binary(op, result, lhs, rhs),
                }
            }
            hir::Op::Unary(UnaryOp::Bswap, value) => self.swap_bytes(result, value),
            hir::Op::Unary(op @ (UnaryOp::Ctlz | UnaryOp::Cttz), value) => {
                self.count_zeros(op, result, value);
            }
            hir::Op::Unary(op, value) => self.float_unary(op, result, value),
            hir::Op::Cast(op, value) => self.cast(op, result, value),
            hir::Op::Compare(compare) if ty.is_vector() => self.vector_compare(result, compare),
            hir::Op::Compare(compare) => {
                let condition = self.compare(compare);
                self.set_from_flags(result, condition);
            }
            hir::Op::Select { condition, if_true, if_false } => {
                self.select(result, condition, [if_true, if_false]);
            }
            hir::Op::ExtractLane { vector, lane } => self.extract_lane(result, vector, lane),
            hir::Op::InsertLane { vector, element, lane } => {
                self.insert_lane(result, vector, element, lane);
            }
            hir::Op::Alloca { size, align } => self.alloca(result, size, align),
            hir::Op::StackSave => self.assign(result, mir::Register::Esp.into()),
            hir::Op::Load { address, access } => self.load(result, address, access),
            hir::Op::Exchange { op, address, value } => self.exchange(op, result, address, value),
            hir::Op::CmpXchg { address, expected, new, success } => {
                self.cmpxchg([result, success], address, expected, new);
            }
            hir::Op::RetryStart(address) => self.start_retry_loop(result, address),
            hir::Op::Call { callee, args } => self.call(Some(result), callee, args),
            _ => unreachable!("the operation gives no value"),
        }
    }

    fn effect(&mut self, op: hir::Op) {
        match op {
            hir::Op::Nop => {}
            hir::Op::StackRestore(saved) => {
                self.set_register(mir::Register::Esp, saved, Part::Low).pinned = true;
            }
            hir::Op::Store { address, value, atomic } => self.store(address, value, atomic),
            hir::Op::Modify { op, address, value } => self.modify_memory(op, address, value),
            hir::Op::RetryEnd { address, old, new, operand } => {
                self.end_retry_loop(address, old, new, operand);
            }
            hir::Op::Fence => _ = self.read(Code::Mfence, []),
            hir::Op::Trap => _ = self.read(Code::Ud2, []),
            hir::Op::Call { callee, args } => self.call(None, callee, args),
            _ => unreachable!("the operation gives a value"),
        }
    }

    fn terminator(&mut self, terminator: &Terminator) {
        match *terminator {
            Terminator::Return(value) => self.return_value(value),
            Terminator::Jump(target) => self.jump(Operand::Block(target)),
            Terminator::Branch { condition, if_true, if_false } => {
                let condition = self.condition(condition);
                self.jump_if(condition, Operand::Block(if_true));
                self.jump(Operand::Block(if_false));
            }
            Terminator::Switch { value, default, ref cases } => self.switch(value, default, cases),
            Terminator::Unreachable => _ = self.read(Code::Ud2, []),
        }
    }

    fn copy_value(&mut self, result: Value, value: Value) {
        let may_change_flags = self.options.runs(Pass::ZeroIdiom)
            && (!self.flags_are_awaited || self.has_fault(Fault::PhiCopyClobbersFlags));
        for part in self.parts(result) {
            let source = self.part(value, part);
            if source == Operand::Imm(0) && may_change_flags && !self.class(result).is_xmm() {
                let var = self.var(result, part);
                self.push(Inst::new(Op::Zero, Role::Write, [var.into()]));
            } else {
                self.assign_part(result, part, source);
            }
        }
    }

    fn class(&self, value: Value) -> Class {
        Class::of(self.source.ty(value))
    }

    fn is_used(&self, value: Value) -> bool {
        self.uses.of(value) > 0
    }

    /// The variable for one part of a value that is not a constant.
    fn var(&mut self, value: Value, part: Part) -> Var {
        let low = self.vars[value.index()].unwrap_or_else(|| self.add_vars(value, None));
        Var::new(low.index() + part as usize)
    }

    /// Makes the variables of a value, which may have arrived at an offset among the arguments.
    fn add_vars(&mut self, value: Value, argument: Option<u32>) -> Var {
        let low = self.function.vars.next_key();
        for part in self.parts(value) {
            let offset = argument.map(|offset| offset + part.offset() as u32);
            self.function
                .add_var(self.class(value), offset.map_or(mir::Need::Value, mir::Need::Argument));
        }
        self.vars[value.index()] = Some(low);
        low
    }
}
