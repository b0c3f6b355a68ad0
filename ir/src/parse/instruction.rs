//! Instructions that only compute. Whether their types suit them is the verifier's to say.

use super::{
    attributes::listed,
    body::{BodyParser, Meaning},
    cursor::Parse,
};
use crate::{CastOp, Flags, Lane, Op, PAIR_FLAG, PAIR_VALUE, Scalar, Type, Value};

const COMPUTATIONS: &str = "icmp fcmp select fneg freeze extractelement insertelement \
    shufflevector extractvalue insertvalue";

const UNSUPPORTED: &str = "addrspacecast callbr catchpad catchret catchswitch cleanuppad \
    cleanupret indirectbr invoke landingpad ptrtoaddr resume uselistorder va_arg";

impl BodyParser<'_, '_> {
    pub fn instruction(&mut self) -> Parse<Meaning> {
        let word = self.parser.peek();
        let (op, flags, ty) = match word {
            "call" | "tail" | "musttail" | "notail" => return self.call(),
            "alloca" | "getelementptr" | "load" | "store" | "atomicrmw" | "cmpxchg" | "fence" => {
                return self.memory_instruction();
            }
            _ if let Ok(op) = word.parse() => {
                let flags = self.flags_after_mnemonic()?;
                let (lhs, rhs, ty) = self.two_operands()?;
                (Op::Binary { op, lhs, rhs }, flags, ty)
            }
            _ if let Ok(op) = word.parse() => self.cast(op)?,
            _ if listed(COMPUTATIONS, word) => {
                let flags = self.flags_after_mnemonic()?;
                let (op, ty) = self.computation(word)?;
                (op, flags, ty)
            }
            _ if listed(UNSUPPORTED, word) => {
                return Err(self.parser.unsupported_next("instruction"));
            }
            _ => return Err(self.parser.expected("an instruction")),
        };
        Ok(Meaning::Inst(op, flags, Some(ty)))
    }

    fn flags_after_mnemonic(&mut self) -> Parse<Flags> {
        self.parser.bump();
        self.parser.flags()
    }

    fn two_operands(&mut self) -> Parse<(Value, Value, Type)> {
        let ty = self.parser.value_type()?;
        let lhs = self.value(ty)?;
        self.parser.expect(",")?;
        Ok((lhs, self.value(ty)?, ty))
    }

    fn cast(&mut self, op: CastOp) -> Parse<(Op, Flags, Type)> {
        self.parser.bump();
        if matches!(op, CastOp::FpTrunc | CastOp::FpExt) {
            self.parser.erased_flags()?;
        }
        let (flags, value) = (self.parser.flags()?, self.typed_value()?);
        self.parser.expect("to")?;
        Ok((Op::Cast { op, value }, flags, self.parser.value_type()?))
    }

    fn computation(&mut self, mnemonic: &str) -> Parse<(Op, Type)> {
        if mnemonic == "icmp" {
            let predicate = self.parser.read("an integer predicate")?;
            let (lhs, rhs, ty) = self.two_operands()?;
            return Ok((Op::ICmp { predicate, lhs, rhs }, ty.with_element(Scalar::I1)));
        }
        if mnemonic == "fcmp" {
            let predicate = self.parser.read("a floating predicate")?;
            let (lhs, rhs, ty) = self.two_operands()?;
            return Ok((Op::FCmp { predicate, lhs, rhs }, ty.with_element(Scalar::I1)));
        }
        let first = self.typed_value()?;
        let ty = self.body.ty(first);
        Ok(match mnemonic {
            "fneg" => (Op::FNeg(first), ty),
            "freeze" => (Op::Freeze(first), ty),
            "select" => {
                let (if_true, if_false) = (self.next_value()?, self.next_value()?);
                (Op::Select { condition: first, if_true, if_false }, self.body.ty(if_true))
            }
            "extractelement" => (
                Op::ExtractElement { vector: first, index: self.next_value()? },
                ty.element().into(),
            ),
            "insertelement" => {
                let (element, index) = (self.next_value()?, self.next_value()?);
                (Op::InsertElement { vector: first, element, index }, ty)
            }
            "shufflevector" => {
                let (rhs, mask) = (self.next_value()?, self.shuffle_mask()?);
                let result = Type::Vector(ty.element(), mask.len() as u16);
                (Op::ShuffleVector { lhs: first, rhs, mask }, result)
            }
            "extractvalue" => {
                let field = self.field()?;
                (Op::ExtractValue { aggregate: first, field }, ty.field(field).unwrap_or(ty))
            }
            _ => {
                let (value, field) = (self.next_value()?, self.field()?);
                (Op::InsertValue { aggregate: first, value, field }, ty)
            }
        })
    }

    /// A mask may be wider than any vector value, so its type is read here.
    fn shuffle_mask(&mut self) -> Parse<Box<[Option<u16>]>> {
        let parser = &mut *self.parser;
        [",", "<"].iter().try_for_each(|token| parser.expect(token))?;
        let (start, lanes) = (parser.start(), parser.read::<u16>("a lane count")?);
        ["x", "i32", ">"].iter().try_for_each(|token| parser.expect(token))?;
        if lanes == 0 {
            return Err(parser.invalid(start, "a mask needs a lane"));
        }
        let mask = parser.constant(Type::Vector(Scalar::I32, lanes))?;
        let lane = |lane: &Lane| match lane {
            Lane::Bits(bits) => Some(u16::try_from(*bits).unwrap_or(u16::MAX)),
            Lane::Address { .. } => Some(u16::MAX),
            Lane::Undef | Lane::Poison => None,
        };
        Ok(mask.lanes.iter().map(lane).collect())
    }

    fn field(&mut self) -> Parse<u32> {
        self.parser.expect(",")?;
        if self.parser.eat("0") {
            return Ok(PAIR_VALUE);
        }
        if self.parser.eat("1") { Ok(PAIR_FLAG) } else { Err(self.parser.expected("0 or 1")) }
    }
}
