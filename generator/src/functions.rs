//! Whole functions: their parameters, their results and their attributes.

use phidiff_ir::{
    Convention, Extension, Feature, FuncId, Function, Intrinsic, Linkage, Param, Promises,
    Signature, Terminator, Type, Value,
};

use crate::builder::{Builder, FunctionDraft};
use crate::facts::{Facts, Variety};
use crate::numbers::width;
use crate::objects::POINTEE;
use crate::odds::ODDS;

/// Attributes that change the code but not what it computes.
const HINTS: &[&[&str]] = &[
    &["optsize"],
    &["minsize", "optsize"],
    &["nounwind"],
    &["noredzone"],
    &["cold"],
    &["\"frame-pointer\"=\"all\""],
    &["\"no-jump-tables\"=\"true\""],
    &["\"stackrealign\""],
];

/// A finished function, as its callers see it.
#[derive(Clone)]
pub struct Callee {
    pub function: FuncId,
    pub params: Vec<Facts>,
    pub result: Option<Facts>,
    /// Its loops are short enough for it to be called this many times.
    pub repeats: usize,
}

/// What a function returns. Its first `ret` decides, from the values at hand.
#[derive(Clone, Copy)]
pub enum ReturnType {
    /// `fits` tells the types that it may return.
    Undecided {
        fits: fn(&Builder, Type) -> bool,
    },
    Decided(Option<Facts>),
}

impl Builder<'_> {
    /// Writes the function that the case's calls enter by.
    pub fn write_entry(&mut self) -> Callee {
        let mut types = self.argument_types(Self::can_expose);
        let palette = self.theme.palette.iter().copied();
        types.extend(palette.filter(|ty| self.can_expose(*ty)));
        // Branches and indices need an integer to follow.
        if !self.theme.is_tiny()
            || !types.iter().any(|ty| Facts::of(*ty, Variety::Full).is_known_int())
        {
            types.push(Type::I32);
        }
        self.choices.shuffle(&mut types);
        let mut params: Vec<_> = types.into_iter().map(|ty| Facts::of(ty, Variety::Full)).collect();
        if self.theme.has(Feature::Undef) && self.choices.chance(ODDS.undefined) {
            let ty = self.palette_type(Type::is_vector).filter(|ty| self.can_expose(*ty));
            let param = Facts {
                may_be_poison: true,
                ..Facts::of(ty.unwrap_or(Type::I32), Variety::Partial)
            };
            params.insert(self.choices.below(params.len()), param);
        }
        if self.theme.is_kernel() || self.choices.below(4) == 3 {
            let pointer = Facts::of(self.theme.pointer(), Variety::Partial);
            params.push(Facts { place: Some(POINTEE.global()), ..pointer });
        }
        let (convention, return_type) = match self.theme.is_kernel() {
            true => (Convention::Kernel, ReturnType::Decided(None)),
            false => (
                Convention::C,
                ReturnType::Undecided { fits: |builder, ty| builder.can_expose(ty) },
            ),
        };
        let (name, size) = ("f".to_owned(), self.theme.size);
        self.write_function(
            Head { name, linkage: Linkage::External, convention, params, return_type },
            size,
        )
    }

    pub fn write_helper(&mut self, params: Vec<Facts>, size: usize) -> Callee {
        let is_fast = self.theme.has(Feature::Fastcc) && self.choices.chance(ODDS.attribute);
        let head = Head {
            name: format!("helper{}", self.program.size),
            linkage: self.choices.pick(&[Linkage::Internal, Linkage::External]),
            convention: if is_fast { Convention::Fast } else { Convention::C },
            params,
            return_type: ReturnType::Undecided { fits: |builder, ty| builder.can_pass(ty) },
        };
        self.program.size += 1;
        self.write_function(head, size)
    }

    fn write_function(&mut self, head: Head, size: usize) -> Callee {
        let repeats = self.draft.graph.repeats;
        let caller =
            std::mem::replace(&mut self.draft, FunctionDraft::new(repeats, head.return_type));
        self.draft.body.params =
            head.params.iter().map(|param| self.draft.define(*param)).collect();
        if head.convention == Convention::Kernel
            && let Some(lane) = self.intrinsic(Intrinsic::LaneId, Type::I32, &[])
        {
            self.facts_mut(lane).variety = Variety::Full;
            // Parameters are the same in all lanes. This gives some choice of values that are not.
            // The others are chosen first, or the lane number could cancel itself out.
            self.facts_mut(lane).is_held = true;
            let count = self.choices.within(ODDS.few_arguments);
            let others: Vec<_> = (0..count).map(|_| self.known(Type::I32)).collect();
            self.facts_mut(lane).is_held = false;
            others.into_iter().for_each(|other| _ = self.merge(lane, other));
        }
        self.sequence(size);
        let result = self.leave_function();
        self.observe_the_rest();
        self.lay_out();
        let body = std::mem::replace(&mut self.draft, caller).body;
        let function = Function {
            name: head.name,
            linkage: head.linkage,
            signature: self.signature(head.convention, &head.params, result.as_ref()),
            body: Some(body),
            hints: self.hints(),
            promises: Default::default(),
        };
        let function = self.program.module.functions.push(function);
        Callee { function, params: head.params, result, repeats }
    }

    /// Ends the current block with a `ret`, and tells what the function returns.
    pub fn leave_function(&mut self) -> Option<Facts> {
        self.read_back_stack();
        let mut result = match self.draft.return_type {
            ReturnType::Decided(result) => result,
            ReturnType::Undecided { fits } => self.choose_result(fits),
        };
        let value = result.as_mut().map(|result| {
            let value = self.last_call(result.ty).unwrap_or_else(|| self.summarise(result.ty));
            result.may_be_poison |= self.facts(value).may_be_poison;
            value
        });
        self.draft.return_type = ReturnType::Decided(result);
        self.terminate(Terminator::Return(value));
        result
    }

    fn choose_result(&mut self, fits: fn(&Builder, Type) -> bool) -> Option<Facts> {
        if self.theme.has(Feature::Stores) && self.choices.below(10) == 9 {
            return None;
        }
        let latest = self.draft.scope.iter().rev().map(|value| self.facts(*value));
        let mut types =
            latest.filter(|facts| facts.is_number() && !facts.is_used).map(|facts| facts.ty);
        let ty = types.find(|ty| fits(self, *ty)).unwrap_or(Type::I32);
        Some(Facts::of(ty, Variety::Partial))
    }

    /// The value to return. Where nothing else can observe the unused values, it holds them all.
    fn summarise(&mut self, ty: Type) -> Value {
        let is_unused = |facts: &Facts| facts.is_number() && !facts.is_used && !facts.is_held;
        let unused: Vec<_> = (self.draft.scope.iter().rev().copied())
            .filter(|value| {
                is_unused(self.facts(*value)) && !self.draft.body.params.contains(value)
            })
            .collect();
        let first = unused.iter().copied().find(|value| self.ty(*value) == ty);
        let mut summary = first.unwrap_or_else(|| self.known(ty));
        if self.theme.features.is_disjoint(Feature::Stores | Feature::OutsideCalls) {
            for value in unused.into_iter().filter(|value| Some(*value) != first) {
                if !self.facts(value).may_be_poison {
                    let converted =
                        self.convert(value, ty).filter(|value| !self.facts(*value).may_be_poison);
                    summary =
                        converted.and_then(|value| self.merge(summary, value)).unwrap_or(summary);
                }
            }
        }
        summary
    }

    pub fn signature(
        &mut self,
        convention: Convention,
        params: &[Facts],
        result: Option<&Facts>,
    ) -> Signature {
        let params = params.iter().map(|param| self.describe(param)).collect();
        Signature { convention, params, result: result.map(|result| self.describe(result)) }
    }

    /// A parameter or result, now and then with attributes that its values are sure to honour.
    fn describe(&mut self, facts: &Facts) -> Param {
        let mut param = Param::from(facts.ty);
        let is_narrow = facts.ty.is_scalar()
            && facts.ty.is_int()
            && width(facts.ty) < self.theme.target.pointer_bits();
        if is_narrow && self.theme.has(Feature::Extensions) && self.choices.flip() {
            param.extension = Some(self.choices.pick(&[Extension::Sign, Extension::Zero]));
        }
        if !facts.may_be_poison
            && self.theme.has(Feature::Promises)
            && self.choices.chance(ODDS.attribute)
        {
            let mut promises = Promises { no_undef: true, ..Promises::default() };
            if let Some(place) = facts.place {
                promises.non_null = true;
                promises.align = Some(place.align);
                promises.dereferenceable = place.room.into();
            } else if let Some(most) = facts
                .most
                .filter(|most| facts.is_known_int() && 32 - most.leading_zeros() < width(facts.ty))
            {
                promises.ranges.push((0, u128::from(most) + 1));
            }
            param.promises = Some(Box::new(promises));
        }
        param
    }

    fn hints(&mut self) -> Vec<String> {
        let has_hints = self.theme.has(Feature::Hints) && self.choices.chance(ODDS.attribute);
        let hints = if has_hints { self.choices.pick(HINTS) } else { &[] };
        hints.iter().map(|hint| (*hint).to_owned()).collect()
    }
}

/// What is settled about a function before its body is written.
struct Head {
    name: String,
    linkage: Linkage,
    convention: Convention,
    params: Vec<Facts>,
    return_type: ReturnType,
}
