//! Calls to declared functions and to helpers, direct and through pointers.

use phidiff_ir::{
    CastOp, Constant, Convention, Feature, Flags, FuncId, Function, Initializer, Linkage, Op,
    Param, Signature, Symbol, Type, Value,
};
use phidiff_oracle::{harness_can_call, harness_can_pass};

use crate::builder::Builder;
use crate::facts::{Facts, Variety};
use crate::functions::Callee;
use crate::objects::POINTEE;
use crate::odds::ODDS;

impl Builder<'_> {
    /// Whether values of this type can cross a call inside the program.
    pub fn can_pass(&self, ty: Type) -> bool {
        self.theme.has(Param::from(ty).features())
    }

    /// Whether values of this type can cross between the program and the harness.
    pub fn can_expose(&self, ty: Type) -> bool {
        harness_can_pass(self.theme.target, ty) && self.can_pass(ty)
    }

    /// Types for a list of arguments, each of which `fits`.
    pub fn argument_types(&mut self, fits: fn(&Self, Type) -> bool) -> Vec<Type> {
        let is_crowded = self.choices.chance(ODDS.crowded_signature);
        let count =
            self.choices.within(if is_crowded { ODDS.many_arguments } else { ODDS.few_arguments });
        let common = self.some_type();
        let choose = |_| {
            let ty =
                if is_crowded && self.choices.below(4) < 3 { common } else { self.some_type() };
            if fits(self, ty) { ty } else { self.machine_int() }
        };
        (0..count).map(choose).collect()
    }

    pub(super) fn call(&mut self) -> Option<()> {
        let helpers = &self.program.helpers;
        if !helpers.is_empty() && self.choices.flip() {
            let callee = helpers[self.choices.below(helpers.len())].clone();
            (self.draft.graph.repeats <= callee.repeats).then_some(())?;
            let args: Vec<_> = callee.params.iter().map(|param| self.argument_for(param)).collect();
            return self.call_helper(&callee, &args);
        }
        self.theme.has(Feature::OutsideCalls).then_some(())?;
        let args = self.declared_arguments();
        let result = if self.choices.flip() {
            self.some_type()
        } else {
            self.theme.any_type(&mut self.choices)
        };
        let result = Some(result).filter(|ty| self.can_expose(*ty));
        let result = result.filter(|_| self.choices.below(4) < 3);
        if let Some(result) = self.call_declared(&args, result)
            && self.choices.chance(ODDS.discarded_result)
        {
            self.discard(result);
        }
        Some(())
    }

    /// Now and then, a call whose result is to be returned at once, so that it can become a jump.
    pub fn last_call(&mut self, result: Type) -> Option<Value> {
        let is_possible = self.theme.has(Feature::OutsideCalls) && self.can_expose(result);
        (is_possible && self.choices.chance(ODDS.last_call)).then_some(())?;
        let args = self.declared_arguments();
        self.begin_tail();
        self.call_declared(&args, Some(result))
    }

    fn declared_arguments(&mut self) -> Vec<Value> {
        self.argument_types(Self::can_expose).into_iter().map(|ty| self.argument(ty)).collect()
    }

    fn argument(&mut self, ty: Type) -> Value {
        let value = self.operand(ty);
        self.facts_mut(value).is_used = true;
        value
    }

    fn argument_for(&mut self, param: &Facts) -> Value {
        match param.place {
            Some(need) => self.pointer(need),
            None => self.operand_if(!param.may_be_poison, param.ty),
        }
    }

    fn declare(&mut self, signature: Signature) -> FuncId {
        let functions = &mut self.program.module.functions;
        let name = format!("outside{}", functions.len());
        functions.push(Function {
            name,
            linkage: Linkage::External,
            signature,
            body: None,
            hints: Vec::new(),
            promises: Default::default(),
        })
    }

    /// Passes `args`, which the harness must be able to take, to a new declared function.
    pub fn call_declared(&mut self, args: &[Value], result: Option<Type>) -> Option<Value> {
        let facts: Vec<_> = args.iter().map(|arg| *self.facts(*arg)).collect();
        let result = result.map(|ty| Facts::of(ty, Variety::Partial));
        let signature = self.signature(Convention::C, &facts, result.as_ref());
        let function = self.declare(signature);
        self.emit_call(function, args, result)
    }

    /// Writes a new function of about `size` instructions, and calls it.
    pub fn new_helper(&mut self, size: usize) -> Option<()> {
        (self.program.module.functions.values().filter(|function| function.body.is_some()).count()
            < ODDS.most_helpers)
            .then_some(())?;
        let types = self.argument_types(Self::can_pass);
        let mut args: Vec<_> = types.into_iter().map(|ty| self.argument(ty)).collect();
        args.push(self.varying_int());
        let mut params: Vec<_> =
            args.iter().map(|arg| Facts { most: None, ..*self.facts(*arg) }).collect();
        if self.choices.flip() {
            args.push(self.pointer(POINTEE));
            params.push(Facts { place: Some(POINTEE), ..Facts::of(Type::PTR, Variety::Partial) });
        }
        let callee = self.write_helper(params, size);
        self.program.helpers.push(callee.clone());
        self.call_helper(&callee, &args)
    }

    fn call_helper(&mut self, callee: &Callee, args: &[Value]) -> Option<()> {
        self.emit_call(callee.function, args, callee.result).map(drop)
    }

    fn emit_call(
        &mut self,
        function: FuncId,
        args: &[Value],
        result: Option<Facts>,
    ) -> Option<Value> {
        let signature = Box::new(self.program.module.functions[function].signature.clone());
        let callee = self.callee(function);
        let has_pointer = args.iter().any(|arg| self.ty(*arg).is_ptr());
        let flags = if !has_pointer && self.choices.flip() { Flags::TAIL } else { Flags::empty() };
        let op = Op::Call { callee, args: args.into(), signature };
        let Some(facts) = result else { return self.emit_void(op, flags).and(None) };
        let value = self.emit_with(facts.ty, op, flags)?;
        *self.facts_mut(value) = facts;
        Some(value)
    }

    /// The address of `function`, now and then by a way that hides it.
    fn callee(&mut self, function: FuncId) -> Value {
        let address = |function| Constant::address(Type::PTR, Symbol::Function(function), 0);
        let direct = self.intern(address(function));
        if !self.theme.has(Feature::IndirectCalls) || !self.choices.chance(ODDS.indirect_call) {
            return direct;
        }
        let signature = &self.program.module.functions[function].signature;
        let has_twin =
            self.theme.has(Feature::OutsideCalls) && harness_can_call(self.theme.target, signature);
        let hidden = match self.choices.below(3) {
            0 if self.theme.has(Feature::AddressInitializers) => {
                let global =
                    self.add_global("callee", Type::PTR, Initializer::Value(address(function)));
                let cell = self.address_in(global, 0);
                self.load_from(cell, Type::PTR, self.pointer_bytes())
            }
            1 => {
                let ty = self.theme.target.pointer_int();
                let number = self.intern(Constant::address(ty, Symbol::Function(function), 0));
                self.cast(CastOp::IntToPtr, number, Type::PTR)
            }
            _ => {
                let twin = if has_twin { self.declare(signature.clone()) } else { function };
                let (condition, twin) = (self.bit_test(), self.intern(address(twin)));
                self.select(condition, direct, twin)
            }
        };
        hidden.unwrap_or(direct)
    }
}
