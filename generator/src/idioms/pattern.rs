//! The notation that idioms are written in.
//!
//! A pattern is `(operation operand...)`, with LLVM's names for operations and predicates.
//! Floating predicates start with `f`, so that `fult` is not `ult`. Equal subpatterns are one value.
//!
//! | leaf | meaning |
//! |---|---|
//! | `x` `y` `z` | values of the idiom's type |
//! | `a` `b` | values of a narrower type, or integers in a floating idiom |
//! | `p` `q` | conditions |
//! | `s` | a shift amount in range |
//! | a number, or a name of [`Number`] | a constant of the type of the other operands |
//!
//! `zext`, `sext` and `fpext` go to the idiom's type from a narrower one, and else to a wider one.
//! `trunc` and `fptrunc` go the opposite way. Other casts go between a floating idiom's type and
//! its integers.

use phidiff_ir::{BinaryOp, CastOp, FloatPredicate, IntPredicate, Intrinsic};

/// A constant that depends on the width `W`, or on numbers chosen for each use of the idiom.
#[derive(Clone, Copy, PartialEq, strum::EnumString)]
#[strum(serialize_all = "UPPERCASE")]
pub enum Number {
    /// Any two constants.
    C,
    D,
    #[strum(serialize = "~C")]
    NotC,
    /// Any two shift distances.
    S,
    R,
    #[strum(serialize = "W-S")]
    RestOfS,
    /// The idiom's width, that less one, and half of it.
    W,
    #[strum(serialize = "W-1")]
    Top,
    #[strum(serialize = "W/2")]
    Half,
    /// The signed limits of the operand's own type.
    Min,
    Max,
    /// Bit `S`, the bits below it, and the bits from it upwards.
    Bit,
    Low,
    High,
    /// The limits of the narrower type: signed, and unsigned.
    NarrowMin,
    NarrowMax,
    NarrowMask,
    /// Not a number.
    Nan,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Binary(BinaryOp),
    Cast(CastOp),
    ICmp(IntPredicate),
    FCmp(FloatPredicate),
    Intrinsic(Intrinsic),
    Select,
    FNeg,
    Freeze,
}

#[derive(Clone, PartialEq)]
pub enum Node {
    Variable(char),
    Literal(f64),
    Number(Number),
    /// The operands are positions of earlier nodes.
    Apply(Operation, Vec<usize>),
}

/// Distinct nodes, each after its operands. The last is the result.
pub struct Pattern(pub Vec<Node>);

impl Pattern {
    pub fn parse(text: &str) -> Option<Self> {
        let spaced = text.replace('(', " ( ").replace(')', " ) ");
        let mut words = spaced.split_whitespace();
        let mut pattern = Self(Vec::new());
        pattern.parse_node(words.next()?, &mut words)?;
        words.next().is_none().then_some(pattern)
    }

    fn parse_node<'a>(
        &mut self,
        first: &str,
        words: &mut impl Iterator<Item = &'a str>,
    ) -> Option<usize> {
        let node = if first == "(" {
            let (operation, mut operands) = (parse_operation(words.next()?)?, Vec::new());
            loop {
                match words.next()? {
                    ")" => break Node::Apply(operation, operands),
                    word => operands.push(self.parse_node(word, words)?),
                }
            }
        } else if let Ok(number) = first.parse() {
            Node::Number(number)
        } else if let Ok(literal) = first.parse() {
            Node::Literal(literal)
        } else {
            Node::Variable(first.parse().ok().filter(|name| "xyzabpqs".contains(*name))?)
        };
        Some(self.0.iter().position(|known| *known == node).unwrap_or_else(|| {
            self.0.push(node);
            self.0.len() - 1
        }))
    }
}

fn parse_operation(word: &str) -> Option<Operation> {
    match word {
        "select" => Some(Operation::Select),
        "fneg" => Some(Operation::FNeg),
        "freeze" => Some(Operation::Freeze),
        _ => (word.parse().map(Operation::Binary))
            .or_else(|_| word.parse().map(Operation::Cast))
            .or_else(|_| word.parse().map(Operation::ICmp))
            .or_else(|_| word.parse().map(Operation::Intrinsic))
            .ok()
            .or_else(|| word.strip_prefix('f')?.parse().ok().map(Operation::FCmp)),
    }
}
