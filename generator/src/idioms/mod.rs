//! Writes out idioms, with near misses.
//!
//! A peephole rule goes wrong when it matches something that is only nearly its pattern. So each
//! node may be swapped for a neighbour: another operation of its family, a constant that is off by
//! a little, or a different value where the pattern repeats one.

mod catalogue;
mod pattern;

use std::sync::LazyLock;

use pattern::{Node, Number, Operation, Pattern};
use phidiff_ir::BinaryOp::*;
use phidiff_ir::Intrinsic::*;
use phidiff_ir::{
    CastOp, Constant, Flags, FloatPredicate, IntPredicate, Lane, Op, Scalar, Type, Value,
};
use smallvec::SmallVec;
use strum::VariantArray;

use crate::builder::Builder;
use crate::choices::low_bits;
use crate::facts::is_wide_int;
use crate::numbers::{float_bits, width};
use crate::odds::ODDS;

static INTEGER: LazyLock<Vec<Pattern>> = LazyLock::new(|| parse_all(catalogue::INTEGER));
static FLOATING: LazyLock<Vec<Pattern>> = LazyLock::new(|| parse_all(catalogue::FLOATING));

fn parse_all(texts: &[&str]) -> Vec<Pattern> {
    texts.iter().filter_map(|text| Pattern::parse(text)).collect()
}

/// One use of a pattern.
struct Instance {
    nodes: &'static [Node],
    values: SmallVec<[Option<Value>; 16]>,
    ty: Type,
    narrow: Type,
    /// `C` and `D`, each chosen when it is first needed.
    constants: [Option<Constant>; 2],
    /// `S` and `R`.
    distances: [u32; 2],
}

impl Builder<'_> {
    pub fn idiom(&mut self) -> Option<Value> {
        let source = self.source(|ty| width(ty) > 1)?;
        let ty = self.ty(source);
        let patterns: &'static [Pattern] = if ty.is_float() { &FLOATING } else { &INTEGER };
        let nodes = &patterns[self.choices.below(patterns.len())].0;
        let first = |node: &Node| (*node == Node::Variable('x')).then_some(source);
        let mut instance = Instance {
            nodes,
            values: nodes.iter().map(first).collect(),
            ty,
            narrow: self.narrower(ty),
            constants: [None, None],
            distances: [self.shift_distance(width(ty)), self.shift_distance(width(ty))],
        };
        self.facts_mut(source).is_used = true;
        let result = self.instantiate(&mut instance, nodes.len() - 1, ty)?;
        let is_partly_used = is_wide_int(self.ty(result)) && self.choices.chance(ODDS.partly_used);
        is_partly_used.then(|| self.low_part(result)).flatten().or(Some(result))
    }

    fn low_part(&mut self, value: Value) -> Option<Value> {
        let narrow = self.narrower(self.ty(value));
        if self.choices.flip() {
            return self.cast(CastOp::Trunc, value, narrow);
        }
        let mask = self.bits(self.ty(value), low_bits(width(narrow)));
        self.binary(And, value, mask)
    }

    fn narrower(&mut self, ty: Type) -> Type {
        let bits = if ty.is_float() {
            self.choices.pick(&[width(ty), 32, 64])
        } else {
            self.choices.pick(&[width(ty) / 2, width(ty) / 2, width(ty) / 2, 8, 16])
        };
        let fits = |bits: &u32| ty.is_float() || *bits < width(ty);
        let mut types = [bits, 32, 16, 8]
            .into_iter()
            .filter(fits)
            .map(|bits| ty.with_element(Scalar::Int(bits as u16)));
        types.find(|ty| self.theme.allows(*ty)).unwrap_or(ty.with_element(Scalar::I1))
    }

    /// The value of a node. A constant takes the type `context`.
    fn instantiate(
        &mut self,
        instance: &mut Instance,
        node: usize,
        context: Type,
    ) -> Option<Value> {
        if let Some(value) = instance.values[node] {
            let is_missed = self.choices.chance(ODDS.near_miss);
            return Some(if is_missed { self.partner(value) } else { value });
        }
        let value = match &instance.nodes[node] {
            Node::Variable(name) => self.variable(instance, *name)?,
            Node::Apply(operation, operands) => self.apply(instance, *operation, operands)?,
            constant => {
                let mut constant = self.number(instance, constant, context);
                if self.choices.chance(ODDS.near_miss) {
                    self.disturb(&mut constant);
                }
                return Some(self.intern(constant));
            }
        };
        let freezes = self.choices.chance(ODDS.frozen_node);
        let value = freezes
            .then(|| self.emit(self.ty(value), Op::Freeze(value)))
            .flatten()
            .unwrap_or(value);
        self.facts_mut(value).is_used |= node + 1 < instance.nodes.len();
        instance.values[node] = Some(value);
        Some(value)
    }

    fn variable(&mut self, instance: &Instance, name: char) -> Option<Value> {
        let ty = match name {
            's' => return Some(self.shift_amount(instance.ty)),
            'p' | 'q' if instance.ty.is_scalar() => return Some(self.condition()),
            'p' | 'q' => instance.ty.with_element(Scalar::I1),
            'a' | 'b' => instance.narrow,
            _ => instance.ty,
        };
        self.theme.allows(ty).then(|| self.variable_if(true, ty))
    }

    fn number(&mut self, instance: &mut Instance, node: &Node, ty: Type) -> Constant {
        let ([s, r], whole) = (instance.distances, width(instance.ty));
        let (sign, narrow_sign) = (1u128 << (width(ty) - 1), 1u128 << (width(instance.narrow) - 1));
        let bits = match *node {
            Node::Literal(literal) if ty.is_float() => float_bits(ty.element(), literal),
            Node::Literal(literal) => literal as i128 as u128,
            Node::Number(name @ (Number::C | Number::D | Number::NotC)) => {
                let slot = &mut instance.constants[usize::from(name == Number::D)];
                let constant = slot.take().filter(|constant| constant.ty == ty);
                let mut constant =
                    slot.insert(constant.unwrap_or_else(|| self.choose_constant(ty))).clone();
                for lane in &mut constant.lanes {
                    *lane = match (name, *lane) {
                        (Number::NotC, Lane::Bits(bits)) => Lane::Bits(!bits & low_bits(width(ty))),
                        (_, lane) => lane,
                    };
                }
                return constant;
            }
            Node::Number(Number::S) => s.into(),
            Node::Number(Number::R) => r.into(),
            Node::Number(Number::RestOfS) => (whole - s.max(1)).into(),
            Node::Number(Number::W) => whole.into(),
            Node::Number(Number::Top) => (whole - 1).into(),
            Node::Number(Number::Half) => (whole / 2).into(),
            Node::Number(Number::Min) => sign,
            Node::Number(Number::Max) => sign - 1,
            Node::Number(Number::Bit) => 1 << s,
            Node::Number(Number::Low) => low_bits(s),
            Node::Number(Number::High) => !low_bits(s),
            Node::Number(Number::NarrowMin) => narrow_sign.wrapping_neg(),
            Node::Number(Number::NarrowMax) => narrow_sign - 1,
            Node::Number(Number::NarrowMask) => 2 * narrow_sign - 1,
            Node::Number(Number::Nan) | Node::Variable(_) | Node::Apply(..) => {
                float_bits(ty.element(), f64::NAN)
            }
        };
        Constant::from_bits(ty, bits)
    }

    /// Changes a constant a little: in all its lanes, or in one.
    fn disturb(&mut self, constant: &mut Constant) {
        let lane = self.choices.below(constant.lanes.len());
        let Lane::Bits(bits) = constant.lanes[lane] else { return };
        let changed = self.choices.relative(constant.ty.element(), bits);
        match self.choices.below(4) {
            0 | 1 => *constant = Constant::from_bits(constant.ty, changed),
            3 if constant.ty.is_vector() => {
                constant.lanes[lane] = self.unknown_lane().unwrap_or(Lane::Bits(changed));
            }
            _ => constant.lanes[lane] = Lane::Bits(changed),
        }
    }

    fn apply(
        &mut self,
        instance: &mut Instance,
        operation: Operation,
        nodes: &[usize],
    ) -> Option<Value> {
        let is_constant =
            |node: usize| matches!(instance.nodes[node], Node::Literal(_) | Node::Number(_));
        // Constants come last, as they take their type from the other operands.
        let mut order: SmallVec<[usize; 3]> = (0..nodes.len()).collect();
        order.sort_by_key(|position| is_constant(nodes[*position]));
        let (mut args, mut ty) =
            (SmallVec::<[Option<Value>; 3]>::from_elem(None, nodes.len()), instance.ty);
        for position in order {
            let value = self.instantiate(instance, nodes[position], ty)?;
            args[position] = Some(value);
            if operation != Operation::Select || position > 0 {
                ty = self.ty(value);
            }
        }
        let mut args: SmallVec<[Value; 4]> = args.into_iter().flatten().collect();
        let alike = &args[usize::from(operation == Operation::Select)..];
        alike.iter().all(|arg| self.ty(*arg) == ty).then_some(())?;
        let operation =
            if self.choices.chance(ODDS.near_miss) { self.neighbour(operation) } else { operation };
        let commutes =
            matches!(operation, Operation::Binary(Add | Mul | And | Or | Xor | FAdd | FMul));
        if let [.., lhs, rhs] = &mut args[..]
            && (commutes || self.choices.chance(ODDS.near_miss))
        {
            (*lhs, *rhs) = self.ordered(*lhs, *rhs);
        }
        self.operate(instance, operation, ty, args)
    }

    /// Another operation of the same family.
    fn neighbour(&mut self, operation: Operation) -> Operation {
        use Operation::*;
        match operation {
            Binary(Add | Sub | And | Or | Xor) => {
                Binary(self.choices.pick(&[Add, Sub, And, Or, Xor]))
            }
            Binary(Shl | LShr | AShr) => Binary(self.choices.pick(&[Shl, LShr, AShr])),
            Binary(UDiv | SDiv | URem | SRem) => {
                Binary(self.choices.pick(&[UDiv, SDiv, URem, SRem]))
            }
            Binary(FAdd | FSub | FMul) => Binary(self.choices.pick(&[FAdd, FSub, FMul])),
            Cast(CastOp::ZExt) => Cast(CastOp::SExt),
            Cast(CastOp::SExt) => Cast(CastOp::ZExt),
            Cast(CastOp::SiToFp) => Cast(CastOp::UiToFp),
            Cast(CastOp::FpToSi) => Cast(CastOp::FpToUi),
            ICmp(_) => ICmp(self.choices.pick(IntPredicate::VARIANTS)),
            FCmp(_) => FCmp(self.choices.pick(FloatPredicate::VARIANTS)),
            Intrinsic(SMin | SMax | UMin | UMax) => {
                Intrinsic(self.choices.pick(&[SMin, SMax, UMin, UMax]))
            }
            Intrinsic(Ctlz | Cttz | Ctpop) => Intrinsic(self.choices.pick(&[Ctlz, Cttz, Ctpop])),
            Intrinsic(Fshl) => Intrinsic(Fshr),
            Intrinsic(Floor) => {
                Intrinsic(self.choices.pick(&[Ceil, Trunc, Round, RoundEven, Rint]))
            }
            other => other,
        }
    }

    /// Emits one operation on operands of type `ty`.
    fn operate(
        &mut self,
        instance: &Instance,
        operation: Operation,
        ty: Type,
        args: SmallVec<[Value; 4]>,
    ) -> Option<Value> {
        let truth = ty.with_element(Scalar::I1);
        match (operation, &args[..]) {
            (Operation::Binary(op), &[lhs, rhs]) => (!op.is_division()
                || self.is_safe_divisor(rhs))
            .then(|| self.flagged(op, lhs, rhs))?,
            (Operation::ICmp(predicate), &[lhs, rhs]) => {
                self.emit(truth, Op::ICmp { predicate, lhs, rhs })
            }
            (Operation::FCmp(predicate), &[lhs, rhs]) => {
                self.emit(truth, Op::FCmp { predicate, lhs, rhs })
            }
            (Operation::Select, &[condition, if_true, if_false]) => {
                self.select(condition, if_true, if_false)
            }
            (Operation::FNeg, &[value]) => self.emit(ty, Op::FNeg(value)),
            (Operation::Freeze, &[value]) => self.emit(ty, Op::Freeze(value)),
            (Operation::Cast(op), &[value]) => self.cast(op, value, instance.cast_type(op, ty)?),
            (Operation::Intrinsic(Bswap), _) if !width(ty).is_multiple_of(16) => None,
            (Operation::Intrinsic(intrinsic), _) => {
                let has_edge = intrinsic.row().has_edge_flag() && self.choices.flip();
                let flags = if has_edge { Flags::EDGE_IS_POISON } else { Flags::empty() };
                self.emit_with(ty, Op::Intrinsic { intrinsic, args }, flags)
            }
            _ => None,
        }
    }

    /// Whether this is a constant with no lane of 0 or -1.
    fn is_safe_divisor(&self, divisor: Value) -> bool {
        self.draft.body.as_constant(divisor).is_some_and(|constant| {
            let minus_one = low_bits(width(constant.ty));
            constant
                .lanes
                .iter()
                .all(|lane| matches!(*lane, Lane::Bits(bits) if bits != 0 && bits != minus_one))
        })
    }
}

impl Instance {
    /// The type that `op` takes a value of type `from` to.
    fn cast_type(&self, op: CastOp, from: Type) -> Option<Type> {
        let (bits, whole) = (width(from), width(self.ty));
        let int = |bits: u32| (bits <= 128).then(|| from.with_element(Scalar::Int(bits as u16)));
        match op {
            CastOp::ZExt | CastOp::SExt => int(if bits < whole { whole } else { 2 * bits }),
            CastOp::Trunc if bits > whole => Some(self.ty),
            CastOp::Trunc => Some(self.narrow).filter(|narrow| width(*narrow) < bits),
            CastOp::FpExt => (bits == 32).then(|| from.with_element(Scalar::DOUBLE)),
            CastOp::FpTrunc => (bits == 64).then(|| from.with_element(Scalar::FLOAT)),
            CastOp::FpToSi | CastOp::FpToUi => Some(self.narrow),
            CastOp::Bitcast if from.is_float() => int(bits),
            _ => Some(self.ty),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_idiom_parses() {
        for text in catalogue::INTEGER.iter().chain(catalogue::FLOATING) {
            assert!(Pattern::parse(text).is_some(), "{text}");
        }
    }
}
