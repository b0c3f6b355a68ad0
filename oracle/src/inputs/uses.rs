//! Guesses which parameters and loaded values a program treats as addresses, whatever their type.
//!
//! Each access and indirect call is followed back through casts, constant offsets, phis, calls and
//! variables in memory. A wrong guess costs only a trial, because the interpreter tries every input.

use phidiff_ir::{
    BinaryOp, Body, FuncId, Intrinsic, Module, Op, Phi, Signature, Target, Terminator, Type, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many different uses are remembered for one value. It keeps the search linear.
const USES_PER_VALUE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Use<'module> {
    /// Memory is accessed at `offset` plus the value, or minus it.
    Access {
        offset: i64,
        negated: bool,
    },
    Call(&'module Signature),
}

impl Use<'_> {
    pub const PLAIN: Self = Self::Access { offset: 0, negated: false };

    /// The use of `x`, if this is the use of `amount + x` or of `amount - x`.
    fn shifted(self, amount: i64, negates: bool) -> Self {
        let Self::Access { offset, negated } = self else { return self };
        let amount = if negated { amount.wrapping_neg() } else { amount };
        Self::Access { offset: offset.wrapping_add(amount), negated: negated != negates }
    }
}

type Local = (FuncId, Value);

#[derive(Clone, Copy)]
enum Definition<'module> {
    Phi(&'module Phi),
    Op(&'module Op),
}

pub struct Uses<'module> {
    module: &'module Module,
    target: Target,
    definitions: FxHashMap<Local, Definition<'module>>,
    /// The values that are stored through each pointer.
    stored: FxHashMap<Local, Vec<Value>>,
    /// The arguments that each parameter is given.
    passed: FxHashMap<Local, Vec<Local>>,
    returned: FxHashMap<FuncId, Vec<Value>>,
    found: FxHashMap<Local, SmallVec<[Use<'module>; 1]>>,
    pending: Vec<(Local, Use<'module>)>,
    /// The uses of values that come from memory, with their types.
    pub of_loads: Vec<(Type, Use<'module>)>,
}

impl<'module> Uses<'module> {
    pub fn new(module: &'module Module, target: Target) -> Self {
        let mut uses = Self {
            module,
            target,
            definitions: FxHashMap::default(),
            stored: FxHashMap::default(),
            passed: FxHashMap::default(),
            returned: FxHashMap::default(),
            found: FxHashMap::default(),
            pending: Vec::new(),
            of_loads: Vec::new(),
        };
        module.bodies().for_each(|(function, body)| uses.index(function, body));
        while let Some((local, usage)) = uses.pending.pop() {
            let known = uses.found.entry(local).or_default();
            if known.len() < USES_PER_VALUE && !known.contains(&usage) {
                known.push(usage);
                uses.follow(local, usage);
            }
        }
        uses
    }

    pub fn of(&self, function: FuncId, value: Value) -> &[Use<'module>] {
        self.found.get(&(function, value)).map_or(&[], |uses| uses)
    }

    fn index(&mut self, function: FuncId, body: &'module Body) {
        for block in body.blocks.values() {
            let phis = block.phis.iter().map(|phi| ((function, phi.result), Definition::Phi(phi)));
            self.definitions.extend(phis);
            if let Terminator::Return(Some(value)) = block.terminator {
                self.returned.entry(function).or_default().push(value);
            }
        }
        for inst in body.insts() {
            self.definitions
                .extend(inst.result.map(|it| ((function, it), Definition::Op(&inst.op))));
            let mut accesses = |pointers: &[Value]| {
                self.pending.extend(pointers.iter().map(|it| ((function, *it), Use::PLAIN)));
            };
            match &inst.op {
                Op::Load { ptr, .. } | Op::AtomicRmw { ptr, .. } | Op::CmpXchg { ptr, .. } => {
                    accesses(&[*ptr]);
                }
                Op::Store { value, ptr, .. } => {
                    accesses(&[*ptr]);
                    self.stored.entry((function, *ptr)).or_default().push(*value);
                }
                Op::Intrinsic { intrinsic: Intrinsic::Memcpy | Intrinsic::Memmove, args } => {
                    accesses(&args[..2]);
                }
                Op::Intrinsic { intrinsic: Intrinsic::Memset, args } => accesses(&args[..1]),
                Op::Call { callee, args, signature } => match body.as_function(*callee) {
                    Some(callee) => self.index_call(function, callee, args),
                    None => self.pending.push(((function, *callee), Use::Call(signature))),
                },
                _ => {}
            }
        }
    }

    fn index_call(&mut self, caller: FuncId, callee: FuncId, args: &[Value]) {
        let params = self.module.functions[callee].body.iter().flat_map(|body| &body.params);
        for (param, arg) in params.zip(args) {
            self.passed.entry((callee, *param)).or_default().push((caller, *arg));
        }
    }

    /// Hands a value's use on to the values that it is made from.
    fn follow(&mut self, local @ (function, value): Local, usage: Use<'module>) {
        let Some(body) = &self.module.functions[function].body else { return };
        let mut hand = |value: Value, usage| self.pending.push(((function, value), usage));
        let constant = |value: &Value| Some(body.as_constant(*value)?.signed()? as i64);
        let op = match self.definitions.get(&local) {
            Some(Definition::Op(op)) => op,
            Some(Definition::Phi(phi)) => {
                return phi.incoming.iter().for_each(|(_, value)| hand(*value, usage));
            }
            None => {
                let args = self.passed.get(&local).into_iter().flatten();
                return self.pending.extend(args.map(|arg| (*arg, usage)));
            }
        };
        match op {
            Op::Cast { value, .. } | Op::Freeze(value) => hand(*value, usage),
            Op::Select { if_true, if_false, .. } => {
                [if_true, if_false].into_iter().for_each(|arm| hand(*arm, usage));
            }
            Op::Binary { op: BinaryOp::Sub, lhs, rhs } => match constant(lhs) {
                Some(amount) => hand(*rhs, usage.shifted(amount, true)),
                None => hand(*lhs, usage.shifted(constant(rhs).unwrap_or(0).wrapping_neg(), false)),
            },
            Op::Binary { op: BinaryOp::Add | BinaryOp::Or | BinaryOp::And, lhs, rhs } => {
                let adds = matches!(op, Op::Binary { op: BinaryOp::Add, .. });
                for (value, other) in [(lhs, rhs), (rhs, lhs)] {
                    hand(
                        *value,
                        usage.shifted(constant(other).filter(|_| adds).unwrap_or(0), false),
                    );
                }
            }
            Op::GetElementPtr { ty, base, indices } => {
                let indices = indices.iter().map(|index| constant(index).unwrap_or(0).into());
                let offset =
                    self.module.layout(self.target).index_offset(*ty, &indices.collect::<Vec<_>>());
                hand(*base, usage.shifted(offset.unwrap_or(0) as i64, false));
            }
            Op::Load { ptr, .. } => {
                self.of_loads.push((body.ty(value), usage));
                let stored = self.stored.get(&(function, *ptr)).into_iter().flatten();
                stored.take(USES_PER_VALUE).for_each(|value| hand(*value, usage));
            }
            Op::Call { callee, .. } => {
                let Some(callee) = body.as_function(*callee) else { return };
                let results = self.returned.get(&callee).into_iter().flatten().take(USES_PER_VALUE);
                self.pending.extend(results.map(|result| ((callee, *result), usage)));
            }
            _ => {}
        }
    }
}
