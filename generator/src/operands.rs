//! Choosing types and operands.

use phidiff_ir::{BinaryOp, Scalar, Type, Value};

use crate::builder::Builder;
use crate::facts::{Facts, Variety};
use crate::numbers::width;
use crate::odds::ODDS;

impl Builder<'_> {
    /// One of the case's types, or now and then any other.
    pub fn some_type(&mut self) -> Type {
        if self.choices.chance(ODDS.stray_type) {
            self.theme.any_type(&mut self.choices)
        } else {
            self.choices.pick(&self.theme.palette)
        }
    }

    /// One of the case's types that `fits`.
    pub fn palette_type(&mut self, fits: impl Fn(Type) -> bool) -> Option<Type> {
        let palette = &self.theme.palette;
        let (before, after) = palette.split_at(self.choices.below(palette.len()));
        after.iter().chain(before).copied().find(|ty| fits(*ty))
    }

    /// An integer type of whole bytes that a register holds.
    pub fn machine_int(&mut self) -> Type {
        let ty = self.choices.pick(&[Type::I32, Type::I8, Type::I16, Type::I64]);
        if self.theme.allows(ty) { ty } else { Type::I32 }
    }

    /// A value in scope that `fits`: most often the latest that has no use yet.
    pub fn find(&mut self, fits: impl Fn(Value, &Facts) -> bool) -> Option<Value> {
        let (scope, facts) = (&self.draft.scope, &self.draft.facts);
        let is_free = |value: &&Value| !facts[**value].is_held && fits(**value, &facts[**value]);
        if self.choices.chance(ODDS.unused_operand) {
            let mut unused = scope.iter().rev().filter(|value| !facts[**value].is_used);
            if let Some(value) = unused.find(is_free) {
                return Some(*value);
            }
        }
        let is_recent = self.choices.chance(ODDS.recent_operand);
        let reach = if is_recent { scope.len().min(ODDS.recent_values) } else { scope.len() };
        let (older, newer) = scope.split_at(scope.len() - self.choices.below(reach.max(1)));
        older.iter().rev().chain(newer.iter().rev()).find(is_free).copied()
    }

    /// Whether the next operand must be known. Nothing needs to be where nothing runs.
    pub fn insists_on_known(&mut self) -> bool {
        self.theme.target.runs() && !self.choices.chance(ODDS.maybe_poison_operand)
    }

    fn find_number(&mut self, is_known: bool, fits: impl Fn(Type) -> bool) -> Option<Value> {
        self.find(|_, facts| {
            fits(facts.ty) && facts.is_number() && !(is_known && facts.may_be_poison)
        })
    }

    /// The value that a snippet starts from, of any type that `fits`. It is seldom a constant.
    pub fn source(&mut self, fits: impl Fn(Type) -> bool) -> Option<Value> {
        let is_known = self.insists_on_known();
        self.source_if(is_known, fits)
    }

    pub fn source_if(&mut self, is_known: bool, fits: impl Fn(Type) -> bool) -> Option<Value> {
        if self.choices.chance(ODDS.loaded_operand)
            && let Some(loaded) = self.palette_type(&fits).and_then(|ty| self.load_number(ty))
        {
            return Some(loaded);
        }
        if self.choices.chance(ODDS.constant_source)
            && let Some(ty) = self.palette_type(&fits)
        {
            return Some(self.constant_if(is_known, ty));
        }
        if self.choices.chance(ODDS.palette_source)
            && let Some(ty) = self.palette_type(&fits)
        {
            return Some(self.variable_if(is_known, ty));
        }
        self.find_number(is_known, &fits).or_else(|| {
            let ty = self.palette_type(fits)?;
            Some(self.variable_if(is_known, ty))
        })
    }

    /// Any operand of this type.
    pub fn operand(&mut self, ty: Type) -> Value {
        let is_known = self.insists_on_known();
        self.operand_if(is_known, ty)
    }

    /// An operand of this type that is sure to be known.
    pub fn known(&mut self, ty: Type) -> Value {
        self.operand_if(true, ty)
    }

    pub fn operand_if(&mut self, is_known: bool, ty: Type) -> Value {
        if self.choices.chance(ODDS.constant_operand) {
            self.constant_if(is_known, ty)
        } else {
            self.variable_if(is_known, ty)
        }
    }

    fn constant_if(&mut self, is_known: bool, ty: Type) -> Value {
        let mut constant = self.choose_constant(ty);
        if !is_known && self.choices.chance(ODDS.undefined) {
            self.blur(&mut constant);
        }
        self.intern(constant)
    }

    /// An operand that is no constant, if one can be found or made.
    pub fn variable_if(&mut self, is_known: bool, ty: Type) -> Value {
        if self.choices.chance(ODDS.loaded_operand)
            && let Some(loaded) = self.load_number(ty)
        {
            return loaded;
        }
        (self.find_number(is_known, |other| other == ty))
            .or_else(|| self.make(is_known, ty))
            .unwrap_or_else(|| self.constant(ty))
    }

    /// An operand for an instruction whose other operand is `other`.
    pub fn partner(&mut self, other: Value) -> Value {
        let ty = self.ty(other);
        let was_held = std::mem::replace(&mut self.facts_mut(other).is_held, true);
        let partner = if self.choices.chance(ODDS.same_operand) { other } else { self.operand(ty) };
        self.facts_mut(other).is_held = was_held;
        partner
    }

    /// A new value of a type that the scope lacks.
    fn make(&mut self, is_known: bool, ty: Type) -> Option<Value> {
        if ty.element() == Scalar::I1
            && let Some(compared) = self.compare_giving(ty)
        {
            return Some(compared);
        }
        if (ty.is_vector() || self.choices.flip())
            && let Some(loaded) = self.load_number(ty)
        {
            return Some(loaded);
        }
        let is_shaped = |other: Type| other != ty && other.lanes() == ty.lanes();
        let from =
            (self.find_number(true, is_shaped)).or_else(|| self.find_number(true, |_| true))?;
        self.convert(from, ty).filter(|made| !(is_known && self.facts(*made).may_be_poison))
    }

    /// Whether the next choice of path is to be the same in all lanes of a kernel.
    pub fn wants_uniform(&mut self) -> bool {
        self.theme.uniformity.is_some_and(|odds| self.choices.chance(odds))
    }

    /// A known integer scalar wider than `i1`, and if possible one that follows the inputs closely.
    pub fn varying_int(&mut self) -> Value {
        let varies = |facts: &Facts, least| {
            facts.is_known_int() && width(facts.ty) >= 8 && facts.variety >= least
        };
        if self.wants_uniform() {
            let params = self.draft.body.params.iter().copied();
            let params: Vec<_> =
                params.filter(|it| varies(self.facts(*it), Variety::Full)).collect();
            if !params.is_empty() {
                return self.choices.pick(&params);
            }
        }
        (self.find(|_, facts| varies(facts, Variety::Full)))
            .or_else(|| self.find(|_, facts| varies(facts, Variety::Partial)))
            .unwrap_or_else(|| self.constant(Type::I32))
    }

    /// A known integer scalar from 0 to `most`, of any type of at least 8 bits.
    pub fn index(&mut self, most: u32) -> Value {
        let most = most.min(i8::MAX as u32);
        let fits = |_, facts: &Facts| {
            facts.is_known_int()
                && width(facts.ty) >= 8
                && facts.most.is_some_and(|own| (1..=most).contains(&own))
        };
        if self.choices.flip()
            && let Some(index) = self.find(fits)
        {
            return index;
        }
        let value = self.varying_int();
        self.confine(value, most)
    }

    /// `value`, masked so that no lane is above `most`.
    pub fn confine(&mut self, value: Value, most: u32) -> Value {
        self.adjust(BinaryOp::And, value, (1 << (most + 1).ilog2()) - 1)
    }
}
