//! Editing a case, for whatever reduces or mutates one.
//!
//! A [`Draft`] starts as a copy of a case, its *base*. Nothing in it moves or goes away until it is
//! finished, so ids and [`Site`]s of the base stay valid, and an edit that was planned for the base
//! can follow any other. If two edits conflict, the result does not verify.

mod tidy;

use std::rc::Rc;

pub use self::tidy::Leftovers;
use crate::{
    BlockId, Body, Case, Constant, Flags, FuncId, Function, GlobalId, Inst, Op, SecondaryMap, Site,
    Terminator, Type, Value,
};

/// The changes to one function that wait until the draft is finished.
#[derive(Clone, Default)]
pub struct Pending {
    pub replacements: Vec<(Value, Value)>,
    /// Blocks to join to their only predecessor.
    pub merges: Vec<BlockId>,
    /// The positions of parameters to drop, if nothing uses them.
    pub spare_params: Vec<usize>,
    /// What was already dead in the base. It may matter to a bug, so it stays until an edit
    /// asks; what an edit makes dead goes with that edit.
    pub leftovers: Rc<Leftovers>,
}

#[derive(Clone)]
pub struct Draft {
    pub case: Case,
    pub pending: SecondaryMap<FuncId, Pending>,
    /// The globals that the base already left unused. They stay as its other leftovers do.
    pub idle_globals: Vec<GlobalId>,
}

impl Draft {
    pub fn new(base: &Case) -> Self {
        let pending = base.module.bodies().map(|(function, body)| {
            (function, Pending { leftovers: Rc::new(Leftovers::of(body)), ..Pending::default() })
        });
        Self { case: base.clone(), pending: pending.collect(), idle_globals: base.idle_globals() }
    }

    /// The tidied case, unless the edits left a value without a definition.
    pub fn finish(self) -> Option<Case> {
        tidy::tidy(self)
    }

    pub fn function(&mut self, function: FuncId) -> &mut Function {
        &mut self.case.module.functions[function]
    }

    pub fn body(&mut self, function: FuncId) -> &mut Body {
        self.function(function).body.as_mut().expect("edits name only functions with bodies")
    }

    pub fn inst(&mut self, site: Site) -> &mut Inst {
        &mut self.body(site.function).blocks[site.block].insts[site.index]
    }

    pub fn terminator(&mut self, function: FuncId, block: BlockId) -> &mut Terminator {
        &mut self.body(function).blocks[block].terminator
    }

    pub fn replace(&mut self, function: FuncId, value: Value, replacement: Value) {
        self.pending[function].replacements.push((value, replacement));
    }

    /// Turns an instruction into one that is dead, and returns it.
    pub fn delete(&mut self, site: Site) -> Inst {
        let body = self.body(site.function);
        let (zero, result) = (body.constant(Constant::zero(Type::I1)), body.variable(Type::I1));
        let dead = Inst { result: Some(result), op: Op::Freeze(zero), flags: Flags::empty() };
        std::mem::replace(self.inst(site), dead)
    }

    /// A new parameter, for which each of the case's calls to the function passes `constant`.
    pub fn add_argument(&mut self, function: FuncId, constant: Constant) -> Value {
        let calls = self.case.calls.iter_mut().filter(|call| call.function == function);
        calls.for_each(|call| call.args.push(constant.clone()));
        self.function(function).signature.params.push(constant.ty.into());
        let body = self.body(function);
        let (param, position) = (body.variable(constant.ty), body.params.len());
        body.params.push(param);
        self.pending[function].spare_params.push(position);
        param
    }

    /// Changes a function's result type, and makes each of its returns give zero.
    pub fn set_result(&mut self, function: FuncId, ty: Option<Type>) {
        self.function(function).signature.result = ty.map(Into::into);
        let body = self.body(function);
        let zero = ty.map(|ty| body.constant(Constant::zero(ty)));
        for block in body.blocks.values_mut() {
            if let Terminator::Return(result) = &mut block.terminator {
                *result = zero;
            }
        }
    }
}
