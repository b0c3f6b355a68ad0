//! A case while it is being edited.
//!
//! Nothing in a draft moves or goes away, so an edit that was proposed for the base can follow any
//! other. If the two conflict, the result does not verify and is dropped.

use std::rc::Rc;

use phidiff_ir::{
    BlockId, Body, Case, Constant, Flags, FuncId, Function, GlobalId, Inst, Op, SecondaryMap,
    Target, Terminator, Type, Value,
};
use phidiff_oracle::{Site, harness_can_pass};

use super::Survey;
use super::tidy::{self, Leftovers};

pub type Edit = Rc<dyn Fn(&mut Draft)>;

pub fn edit(change: impl Fn(&mut Draft) + 'static) -> Edit {
    Rc::new(change)
}

/// The changes to one function that wait until the draft is finished.
#[derive(Clone, Default)]
pub struct Pending {
    pub replacements: Vec<(Value, Value)>,
    /// Blocks to join to their only predecessor.
    pub merges: Vec<BlockId>,
    /// The positions of parameters to drop, if nothing uses them.
    pub spare_params: Vec<usize>,
    /// What was already dead in the base. It may matter to the bug, so it stays until an edit
    /// asks; what an edit makes dead goes with that edit.
    pub leftovers: Rc<Leftovers>,
}

#[derive(Clone)]
pub struct Draft {
    pub case: Case,
    pub target: Target,
    pub pending: SecondaryMap<FuncId, Pending>,
    /// The globals that the base already left unused. They stay as its other leftovers do.
    pub idle_globals: Vec<GlobalId>,
}

impl Draft {
    pub fn new(survey: &Survey) -> Self {
        let pending = survey.case.module.bodies().map(|(function, body)| {
            (function, Pending { leftovers: Rc::new(Leftovers::of(body)), ..Pending::default() })
        });
        Self {
            case: survey.case.clone(),
            target: survey.target,
            pending: pending.collect(),
            idle_globals: survey.case.idle_globals(),
        }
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

    /// A value that is `constant` at run time but that the compiler cannot see through, if the
    /// harness can pass it as a new argument. If not, the constant itself.
    pub fn opaque(&mut self, function: FuncId, constant: Constant) -> Value {
        let is_entry = self.case.calls.first().is_some_and(|call| call.function == function);
        if !is_entry || !harness_can_pass(self.target, constant.ty) {
            return self.body(function).constant(constant);
        }
        let calls = self.case.calls.iter_mut().filter(|call| call.function == function);
        calls.for_each(|call| call.args.push(constant.clone()));
        self.function(function).signature.params.push(constant.ty.into());
        let body = self.body(function);
        let (param, position) = (body.variable(constant.ty), body.params.len());
        body.params.push(param);
        self.pending[function].spare_params.push(position);
        param
    }

    /// Deletes an instruction, and lets an opaque `constant` stand for its result.
    pub fn stand_in(&mut self, site: Site, constant: Option<Constant>) {
        if let (Some(result), Some(constant)) = (self.delete(site).result, constant) {
            let replacement = self.opaque(site.function, constant);
            self.replace(site.function, result, replacement);
        }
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
