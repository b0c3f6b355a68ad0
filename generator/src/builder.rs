//! The state of a case under construction, and the one way that instructions get into it.
//!
//! Code is written forwards, a block at a time. The *scope* lists the values that dominate the
//! current point, oldest first, so every operand taken from it is legal by construction.
//!
//! [`Builder::emit`] refuses an instruction that needs a feature which the case lacks. A snippet
//! that meets a refusal just ends, and the operands that it had made are observed like any others.

use phidiff_ir::{
    BinaryOp, Block, BlockId, Body, CastOp, Constant, Flags, Inst, IntPredicate, Intrinsic, Module,
    Op, Scalar, Type, Value,
};

use crate::choices::Choices;
use crate::facts::{self, FactTable, Facts};
use crate::flow::Graph;
use crate::functions::{Callee, ReturnType};
use crate::objects::Objects;
use crate::theme::Theme;

pub struct Builder<'bytes> {
    pub choices: Choices<'bytes>,
    pub theme: Theme,
    pub program: ModuleDraft,
    pub draft: FunctionDraft,
}

/// What the functions of a case share.
#[derive(Default)]
pub struct ModuleDraft {
    pub module: Module,
    pub objects: Objects,
    pub helpers: Vec<Callee>,
    /// The constant lanes chosen so far, for later constants and arguments to relate to.
    pub numbers: Vec<(Scalar, u128)>,
    /// Instructions so far, in all functions.
    pub size: usize,
}

/// The function being written.
pub struct FunctionDraft {
    pub body: Body,
    pub facts: FactTable,
    pub block: BlockId,
    pub scope: Vec<Value>,
    pub graph: Graph,
    pub stack_objects: Vec<Value>,
    pub return_type: ReturnType,
}

impl FunctionDraft {
    /// An empty function, of which each call may run `repeats` times.
    pub fn new(repeats: usize, return_type: ReturnType) -> Self {
        let mut body = Body::default();
        let block = body.blocks.push(Block::default());
        let graph = Graph::new(block, repeats);
        Self {
            body,
            facts: FactTable::new(),
            block,
            scope: Vec::new(),
            graph,
            stack_objects: Vec::new(),
            return_type,
        }
    }

    /// A new value in scope, for a parameter, phi or instruction to define.
    pub fn define(&mut self, facts: Facts) -> Value {
        let value = self.body.variable(facts.ty);
        self.facts[value] = Facts { is_used: false, is_held: false, ..facts };
        self.scope.push(value);
        value
    }

    pub fn insts(&mut self) -> &mut Vec<Inst> {
        &mut self.body.blocks[self.block].insts
    }
}

impl Builder<'_> {
    pub fn facts(&self, value: Value) -> &Facts {
        &self.draft.facts[value]
    }

    pub fn facts_mut(&mut self, value: Value) -> &mut Facts {
        &mut self.draft.facts[value]
    }

    pub fn ty(&self, value: Value) -> Type {
        self.facts(value).ty
    }

    /// Records that `value` is known, for a reason that its instruction alone does not show.
    pub fn trust(&mut self, value: Value) -> Value {
        self.facts_mut(value).may_be_poison = false;
        value
    }

    pub fn intern(&mut self, constant: Constant) -> Value {
        let facts = Facts::of_constant(&constant);
        let value = self.draft.body.constant(constant);
        self.draft.facts[value] = facts;
        value
    }

    pub fn int(&mut self, ty: Type, value: impl Into<i128>) -> Value {
        self.intern(Constant::int(ty, value.into()))
    }

    pub fn bits(&mut self, ty: Type, bits: u128) -> Value {
        self.intern(Constant::from_bits(ty, bits))
    }

    /// Appends an instruction without asking the features.
    pub fn append(&mut self, inst: Inst) {
        inst.op.for_each_operand(|operand| self.draft.facts[operand].is_used = true);
        self.draft.insts().push(inst);
        self.program.size += 1;
    }

    /// Appends an instruction that needs no feature beyond those of its operands' types.
    pub fn core(&mut self, ty: Type, op: Op, flags: Flags) -> Value {
        let facts = facts::derive(&self.draft.facts, &self.draft.body, &op, ty, flags);
        let result = self.draft.define(facts);
        self.append(Inst { result: Some(result), op, flags });
        result
    }

    /// As many of `flags` as the features allow, or nothing if they forbid `op` itself.
    fn permit(&self, op: &Op, ty: Option<Type>, flags: Flags) -> Option<Flags> {
        let allows = |flags| self.theme.has(self.draft.body.op_features(op, ty, flags));
        if allows(flags) {
            Some(flags)
        } else {
            (!flags.is_empty() && allows(Flags::empty())).then_some(Flags::empty())
        }
    }

    pub fn emit_with(&mut self, ty: Type, op: Op, flags: Flags) -> Option<Value> {
        let flags = self.permit(&op, Some(ty), flags)?;
        Some(self.core(ty, op, flags))
    }

    pub fn emit(&mut self, ty: Type, op: Op) -> Option<Value> {
        self.emit_with(ty, op, Flags::empty())
    }

    pub fn emit_void(&mut self, op: Op, flags: Flags) -> Option<()> {
        let flags = self.permit(&op, None, flags)?;
        self.append(Inst { result: None, op, flags });
        Some(())
    }

    pub fn binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Option<Value> {
        self.emit(self.ty(lhs), Op::Binary { op, lhs, rhs })
    }

    /// Addition, subtraction or logic with a constant, which every type wider than `i1` has.
    pub fn adjust(&mut self, op: BinaryOp, lhs: Value, constant: impl Into<i128>) -> Value {
        let ty = self.ty(lhs);
        let rhs = self.int(ty, constant);
        self.core(ty, Op::Binary { op, lhs, rhs }, Flags::empty())
    }

    /// A compare of scalars, which needs no feature.
    pub fn test(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Value {
        self.core(Type::I1, Op::ICmp { predicate, lhs, rhs }, Flags::empty())
    }

    pub fn cast(&mut self, op: CastOp, value: Value, to: Type) -> Option<Value> {
        self.theme.allows(to).then(|| self.emit(to, Op::Cast { op, value }))?
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Option<Value> {
        self.emit(self.ty(if_true), Op::Select { condition, if_true, if_false })
    }

    pub fn intrinsic(&mut self, intrinsic: Intrinsic, ty: Type, args: &[Value]) -> Option<Value> {
        self.emit(ty, Op::Intrinsic { intrinsic, args: args.into() })
    }

    pub fn effect(&mut self, intrinsic: Intrinsic, args: &[Value], flags: Flags) -> Option<()> {
        self.emit_void(Op::Intrinsic { intrinsic, args: args.into() }, flags)
    }
}
