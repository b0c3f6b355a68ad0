//! Types as they are written, and what they are in the subset.
//!
//! A pointer is supported whatever it points to, so a type is judged only where it is used.

use super::{
    MAX_NESTING, Span,
    cursor::{Parse, Parser},
    lexer::Kind,
};
use crate::{FloatKind, MAX_INT_BITS, MAX_VECTOR_BITS, Scalar, Type};

#[derive(Clone)]
pub(super) struct Written {
    pub shape: Shape,
    pub span: Span,
}

#[derive(Clone)]
pub(super) enum Shape {
    Void,
    Scalar(Scalar),
    TypedPointer(Box<Written>, u8),
    Vector(Box<Written>, u64),
    Array(Box<Written>, u64),
    Struct { fields: Vec<Written>, packed: bool },
    Function { result: Box<Written>, params: usize, variadic: bool },
    Named,
    Unsupported,
}

const OTHER_TYPES: [&str; 12] = [
    "half",
    "bfloat",
    "x86_fp80",
    "fp128",
    "ppc_fp128",
    "x86_mmx",
    "x86_amx",
    "label",
    "metadata",
    "token",
    "opaque",
    "target",
];

impl Written {
    /// What a typed pointer, or each of a vector of them, points to.
    pub fn pointee(&self) -> Option<&Self> {
        match &self.shape {
            Shape::TypedPointer(pointee, _) => Some(pointee),
            Shape::Vector(element, _) => element.pointee(),
            _ => None,
        }
    }
}

fn integer_width(word: &str) -> Option<u32> {
    word.strip_prefix('i')?.parse().ok()
}

/// Whether a word can only be the start of a type.
pub(super) fn is_type_word(word: &str) -> bool {
    word == "ptr" || FloatKind::from_keyword(word).is_some() || integer_width(word).is_some()
}

impl Parser<'_> {
    pub fn written_type(&mut self) -> Parse<Written> {
        let start = self.start();
        let mut written = Written { shape: self.nested(Self::base_type)?, span: self.since(start) };
        for _ in 0..MAX_NESTING {
            let shape = match self.peek() {
                "*" | "addrspace" => {
                    let space = self.address_space()?;
                    self.expect("*")?;
                    Shape::TypedPointer(Box::new(written), space)
                }
                "(" => self.nested(|parser| parser.function_type(written))?,
                _ => return Ok(written),
            };
            written = Written { shape, span: self.since(start) };
        }
        Err(self.unsupported(start, "deeply nested type"))
    }

    fn base_type(&mut self) -> Parse<Shape> {
        let word = self.peek();
        let is_known = matches!(word, "void" | "<" | "[" | "{") || is_type_word(word);
        if !is_known && self.kind() != Kind::Local && !OTHER_TYPES.contains(&word) {
            return Err(self.expected("a type"));
        }
        Ok(match self.bump() {
            "void" => Shape::Void,
            _ if let Some(kind) = FloatKind::from_keyword(word) => {
                Shape::Scalar(Scalar::Float(kind))
            }
            "ptr" => Shape::Scalar(Scalar::Ptr(self.address_space()?)),
            "{" => Shape::Struct { fields: self.list("}", Self::written_type)?, packed: false },
            "<" if self.eat("{") => {
                let fields = self.list("}", Self::written_type)?;
                self.expect(">").map(|()| Shape::Struct { fields, packed: true })?
            }
            "<" if self.eat("vscale") => {
                self.expect("x")?;
                self.sequence(">").map(|_| Shape::Unsupported)?
            }
            "<" => self.sequence(">").map(|(element, lanes)| Shape::Vector(element, lanes))?,
            "[" => self.sequence("]").map(|(element, length)| Shape::Array(element, length))?,
            "target" => self.skip_group("(", ")").map(|()| Shape::Unsupported)?,
            _ if word.starts_with('%') => Shape::Named,
            _ => match integer_width(word) {
                Some(bits @ 1..=MAX_INT_BITS) => Shape::Scalar(Scalar::Int(bits as u16)),
                _ => Shape::Unsupported,
            },
        })
    }

    fn sequence(&mut self, close: &str) -> Parse<(Box<Written>, u64)> {
        let length = self.read("a length")?;
        self.expect("x")?;
        let element = self.written_type()?;
        self.expect(close).map(|()| (Box::new(element), length))
    }

    fn function_type(&mut self, result: Written) -> Parse<Shape> {
        self.expect("(")?;
        let dots = self.list(")", |parser| match parser.eat("...") {
            true => Ok(true),
            false => parser.written_type().map(|_| false),
        })?;
        let params = dots.iter().filter(|is_dots| !**is_dots).count();
        Ok(Shape::Function { result: Box::new(result), params, variadic: params < dots.len() })
    }

    /// An optional `addrspace(N)`.
    pub fn address_space(&mut self) -> Parse<u8> {
        let start = self.start();
        if !self.eat("addrspace") {
            return Ok(0);
        }
        let space: u32 = self.parenthesized(|parser| match parser.kind() {
            Kind::String => Err(parser.unsupported_next("named address space")),
            _ => parser.read("an address space"),
        })?;
        space.try_into().map_err(|_| self.unsupported(start, "address space"))
    }

    pub fn value_type(&mut self) -> Parse<Type> {
        let written = self.written_type()?;
        self.as_value(&written)
    }

    pub fn memory_type(&mut self) -> Parse<Type> {
        let written = self.written_type()?;
        self.as_memory(&written)
    }

    pub fn as_result(&mut self, written: &Written) -> Parse<Option<Type>> {
        match written.shape {
            Shape::Void => Ok(None),
            _ => self.as_value(written).map(Some),
        }
    }

    pub fn as_value(&mut self, written: &Written) -> Parse<Type> {
        let ty = Some(self.as_memory(written)?).filter(|ty| !ty.is_aggregate() || ty.is_pair());
        ty.ok_or_else(|| self.unsupported_at(written.span.clone(), "aggregate value of type"))
    }

    pub fn as_memory(&mut self, written: &Written) -> Parse<Type> {
        let span = written.span.clone();
        Ok(match &written.shape {
            Shape::Scalar(scalar) => Type::Scalar(*scalar),
            Shape::TypedPointer(_, space) => Type::Scalar(Scalar::Ptr(*space)),
            Shape::Vector(element, lanes) => match self.nested(|it| it.as_memory(element))? {
                Type::Scalar(element) if *lanes > 0 => {
                    if !fits_in_a_vector(element, *lanes) {
                        return Err(self.unsupported_at(span, "wide vector type"));
                    }
                    Type::Vector(element, *lanes as u16)
                }
                _ => return Err(self.reporter.invalid(span, "a vector needs scalar lanes")),
            },
            Shape::Array(element, length) => {
                Type::array(self.nested(|it| it.as_memory(element))?, *length)
            }
            Shape::Struct { fields, packed } => {
                let fields = fields.iter().map(|field| self.nested(|it| it.as_memory(field)));
                Type::structure(fields.collect::<Parse<Vec<_>>>()?, *packed)
            }
            Shape::Named => self.follow(span, Self::memory_type)?,
            Shape::Void | Shape::Function { .. } => {
                return Err(self.reporter.invalid(span, "no value has this type"));
            }
            Shape::Unsupported => return Err(self.unsupported_at(span, "type")),
        })
    }
}

pub fn fits_in_a_vector(element: Scalar, lanes: u64) -> bool {
    lanes <= u64::from(MAX_VECTOR_BITS / element.fixed_bits().unwrap_or(32))
}
