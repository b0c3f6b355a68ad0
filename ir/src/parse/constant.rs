//! Literal constants, and the initializers of globals.

use super::{
    cursor::{Parse, Parser},
    diagnostic::quote,
    lexer::{self, Kind},
    types::is_type_word,
};
use crate::{Aggregate, Constant, Initializer, Lane, Scalar, Symbol, Type, float};

impl Parser<'_> {
    pub fn typed_constant(&mut self) -> Parse<Constant> {
        let ty = self.value_type()?;
        self.constant(ty)
    }

    /// A type that must be `ty`, and a constant of it. A header may leave the type out.
    pub fn constant_of(&mut self, ty: Type) -> Parse<Constant> {
        let starts_type = match self.peek() {
            "<" => self.peek_at(2) == "x",
            "{" => is_type_word(self.peek_at(1)) && self.peek_at(2) == ",",
            word => is_type_word(word),
        };
        if starts_type || !self.in_header {
            let start = self.start();
            let found = self.value_type()?;
            self.check_type(start, ty, found)?;
        }
        self.constant(ty)
    }

    pub fn check_type(&self, start: usize, expected: Type, found: Type) -> Parse {
        if expected == found {
            return Ok(());
        }
        Err(self.invalid(start, format!("expected `{expected}`, found `{found}`")))
    }

    pub fn constant(&mut self, ty: Type) -> Parse<Constant> {
        self.expand(ty.lanes() - 1)?;
        let lane = match (self.peek(), ty) {
            ("undef", _) => Lane::Undef,
            ("poison", _) => Lane::Poison,
            ("zeroinitializer", _) | ("null", Type::Scalar(Scalar::Ptr(_))) => Lane::Bits(0),
            ("true", Type::I1) => Lane::Bits(1),
            ("false", Type::I1) => Lane::Bits(0),
            ("<" | "{" | "splat", _) => return self.nested(|parser| parser.composite(ty)),
            (_, Type::Scalar(Scalar::Ptr(_))) if self.kind() == Kind::Global => {
                return Ok(Constant::address(ty, self.symbol()?, 0));
            }
            (word, _) if self.kind() == Kind::Word && !matches!(word, "nan" | "inf") => {
                return self.nested(|parser| parser.expression(ty));
            }
            (_, Type::Scalar(scalar)) => Lane::Bits(self.number(scalar)?),
            _ => return Err(self.expected(&format!("a value of type `{ty}`"))),
        };
        self.bump();
        Ok(Constant::splat(ty, lane))
    }

    pub fn symbol(&mut self) -> Parse<Symbol> {
        let start = self.start();
        let spelling = self.take(Kind::Global, "a name that starts with `@`")?;
        let symbol = self.symbols.get(&lexer::name(spelling)).copied();
        symbol.ok_or_else(|| self.invalid(start, format!("{} is not declared", quote(spelling))))
    }

    fn composite(&mut self, ty: Type) -> Parse<Constant> {
        let start = self.start();
        let element = ty.element().into();
        let parts = match self.bump() {
            "<" if ty.is_vector() => self.list(">", |it| it.constant_of(element))?,
            "splat" if ty.is_vector() => {
                vec![self.parenthesized(|it| it.constant_of(element))?; ty.lanes()]
            }
            "{" if ty.is_aggregate() => {
                let mut fields = ty.fields().cycle();
                self.list("}", |it| it.constant_of(fields.next().unwrap_or(element)))?
            }
            _ => Vec::new(),
        };
        let constant = Constant { ty, lanes: parts.into_iter().flat_map(|it| it.lanes).collect() };
        if constant.lanes.len() != ty.lanes() {
            return Err(self.invalid(start, format!("this is no value of type `{ty}`")));
        }
        Ok(constant)
    }

    /// The bits of the next token, which is left in place.
    fn number(&self, ty: Scalar) -> Parse<u128> {
        let (spelling, kind) = (self.peek(), self.kind());
        let bits = match (ty, kind) {
            (Scalar::Int(width), Kind::Integer | Kind::Hex) => self.integer(spelling, width),
            (Scalar::Float(_), Kind::Hex) => self.hex_float(spelling, ty),
            (Scalar::FLOAT, Kind::Integer | Kind::Float | Kind::Word) => {
                spelling.parse().ok().map(|value: f32| value.to_bits().into())
            }
            (Scalar::DOUBLE, Kind::Integer | Kind::Float | Kind::Word) => {
                spelling.parse().ok().map(|value: f64| value.to_bits().into())
            }
            _ => return Err(self.expected(&format!("a value of type `{ty}`"))),
        };
        let unfit = || format!("{} does not fit `{ty}`", quote(spelling));
        bits.ok_or_else(|| self.reporter.invalid(self.span(), unfit()))
    }

    /// Signed or unsigned. Outside a header, LLVM drops the bits that do not fit.
    fn integer(&self, spelling: &str, width: u16) -> Option<u128> {
        let magnitude = match spelling.split_once("0x") {
            Some((_, digits)) => u128::from_str_radix(digits, 16).ok()?,
            None => spelling.trim_start_matches('-').parse().ok()?,
        };
        let mask = u128::MAX >> (128 - width);
        let (bits, largest) = match spelling.as_bytes()[0] {
            b'-' => (magnitude.wrapping_neg(), mask / 2 + 1),
            // LLVM takes the highest set bit for the sign.
            b's' if magnitude > 0 => (magnitude | u128::MAX << magnitude.ilog2(), mask),
            _ => (magnitude, mask),
        };
        (magnitude <= largest || !self.in_header).then_some(bits & mask)
    }

    fn hex_float(&self, spelling: &str, ty: Scalar) -> Option<u128> {
        let digits = spelling.strip_prefix("0x")?;
        // Old LLVM dropped the digits that did not fit.
        let spare = if self.in_header { 0 } else { digits.len().saturating_sub(16) };
        let bits = u64::from_str_radix(&digits[spare..], 16).ok()?;
        if ty == Scalar::DOUBLE || (self.in_header && digits.len() == 8) {
            Some(bits.into())
        } else {
            float::narrow(bits).map(u128::from)
        }
    }

    pub fn initializer(&mut self, ty: Type) -> Parse<Initializer> {
        let start = self.start();
        let parts = match ty.aggregate() {
            _ if self.eat("zeroinitializer") => return Ok(Initializer::Zero),
            _ if self.eat("undef") => return Ok(Initializer::Undef),
            None => return self.constant(ty).map(Initializer::Value),
            _ if self.eat("poison") => {
                self.edits.insert(start, (self.since(start).end, "undef"));
                return Ok(Initializer::Undef);
            }
            _ if self.kind() == Kind::Bytes => {
                let spelling = self.bump();
                return Ok(Initializer::Bytes(lexer::unescape(&spelling[2..spelling.len() - 1])));
            }
            Some(Aggregate::Array(..)) => self.parts("[", "]")?,
            Some(Aggregate::Struct { packed: false, .. }) => self.parts("{", "}")?,
            Some(Aggregate::Struct { packed: true, .. }) => {
                self.expect("<")?;
                let parts = self.parts("{", "}")?;
                self.expect(">").map(|()| parts)?
            }
        };
        Ok(Initializer::Aggregate(parts))
    }

    fn parts(&mut self, open: &str, close: &str) -> Parse<Vec<Initializer>> {
        self.expect(open)?;
        self.list(close, |parser| {
            let ty = parser.memory_type()?;
            parser.nested(|parser| parser.initializer(ty))
        })
    }
}
