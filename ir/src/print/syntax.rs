//! How one version of LLVM spells types, symbols and constants.

use std::fmt::{self, Display, Formatter, Write, from_fn};

use rustc_hash::FxHashMap;

use super::NEWEST_LLVM;
use crate::{
    Aggregate, Align, Constant, Initializer, Lane, Module, Scalar, Signature, Symbol, Type, float,
};

/// The last version that is given typed pointers.
const LAST_TYPED_LLVM: u32 = 14;

/// The symbols that another text has, each with its type as written there. They get no prefix.
pub(crate) type WrittenTypes<'a> = FxHashMap<Symbol, &'a str>;

#[derive(Clone, Copy)]
pub(super) struct Syntax<'a> {
    pub module: Option<&'a Module>,
    pub llvm: u32,
    pub prefix: &'a str,
    pub written: Option<&'a WrittenTypes<'a>>,
}

impl<'a> Syntax<'a> {
    pub const WITHOUT_MODULE: Self =
        Self { module: None, llvm: NEWEST_LLVM, prefix: "", written: None };

    pub fn new(module: &'a Module) -> Self {
        Self { module: Some(module), ..Self::WITHOUT_MODULE }
    }

    pub fn typed_pointers(self) -> bool {
        self.llvm <= LAST_TYPED_LLVM
    }

    pub fn written_type(self, symbol: Symbol) -> Option<&'a str> {
        self.written?.get(&symbol).copied()
    }

    pub fn symbol(self, symbol: Symbol) -> impl Display {
        let prefix = if self.written_type(symbol).is_some() { "" } else { self.prefix };
        from_fn(move |f| match (self.module, symbol) {
            (Some(module), _) => write!(f, "@{}", identifier(prefix, module.name(symbol))),
            (None, Symbol::Global(id)) => id.fmt(f),
            (None, Symbol::Function(id)) => id.fmt(f),
        })
    }

    pub fn scalar(self, scalar: Scalar) -> impl Display {
        from_fn(move |f| match scalar {
            Scalar::Ptr(space) if self.typed_pointers() => pointer_to("i8", space).fmt(f),
            _ => scalar.fmt(f),
        })
    }

    pub fn ty(self, ty: Type) -> impl Display {
        from_fn(move |f| self.write_type(f, ty))
    }

    fn write_type(self, f: &mut Formatter, ty: Type) -> fmt::Result {
        match ty {
            Type::Scalar(element) => self.scalar(element).fmt(f),
            Type::Vector(element, lanes) => write!(f, "<{lanes} x {}>", self.scalar(element)),
            Type::Aggregate(id) => match id.get() {
                Aggregate::Array(element, length) => {
                    write!(f, "[{length} x {}]", self.ty(*element))
                }
                Aggregate::Struct { fields, packed } => {
                    write_struct(f, *packed, list(fields, |field| self.ty(*field)))
                }
            },
        }
    }

    pub fn result_type(self, ty: Option<Type>) -> impl Display {
        from_fn(move |f| match ty {
            Some(ty) => self.ty(ty).fmt(f),
            None => f.write_str("void"),
        })
    }

    pub fn function_type(self, signature: &Signature) -> impl Display {
        from_fn(move |f| {
            let result = self.result_type(signature.result.as_ref().map(|result| result.ty));
            write!(f, "{result} ({})", list(&signature.params, |param| self.ty(param.ty)))
        })
    }

    pub fn write_initializer(
        self,
        f: &mut Formatter,
        ty: Type,
        initializer: &Initializer,
    ) -> fmt::Result {
        let element = |(ty, initializer)| {
            from_fn(move |f| {
                write!(f, "{} ", self.ty(ty))?;
                self.write_initializer(f, ty, initializer)
            })
        };
        match (initializer, ty.aggregate()) {
            (Initializer::Zero, _) => f.write_str("zeroinitializer"),
            (Initializer::Undef, _) => f.write_str("undef"),
            (Initializer::Value(constant), _) => self.constant(constant).fmt(f),
            (Initializer::Bytes(bytes), _) => write!(f, "c\"{}\"", escaped(bytes)),
            (Initializer::Aggregate(parts), Some(aggregate)) => {
                write_aggregate(f, aggregate, list(ty.fields().zip(parts), element))
            }
            (Initializer::Aggregate(_), None) => f.write_str("<aggregate>"),
        }
    }

    pub fn typed_constant(self, constant: &Constant) -> impl Display {
        from_fn(move |f| write!(f, "{} {}", self.ty(constant.ty), self.constant(constant)))
    }

    pub fn constant(self, constant: &Constant) -> impl Display {
        from_fn(move |f| self.write_lanes(f, constant.ty, &constant.lanes))
    }

    fn write_lanes(self, f: &mut Formatter, ty: Type, lanes: &[Lane]) -> fmt::Result {
        let typed = |ty, lanes| {
            from_fn(move |f| {
                write!(f, "{} ", self.ty(ty))?;
                self.write_lanes(f, ty, lanes)
            })
        };
        let all = |wanted| lanes.iter().all(|lane| *lane == wanted);
        match (ty, lanes) {
            (Type::Scalar(element), [lane]) => self.write_lane(f, element, *lane),
            _ if all(Lane::Bits(0)) => f.write_str("zeroinitializer"),
            _ if all(Lane::Undef) => f.write_str("undef"),
            _ if all(Lane::Poison) => f.write_str("poison"),
            (Type::Aggregate(id), _) => {
                let fields = list(ty.fields().zip(0..), |(field, index)| {
                    let own = lanes.get(ty.first_lane(index)..ty.first_lane(index + 1));
                    typed(field, own.unwrap_or_default())
                });
                write_aggregate(f, id.get(), fields)
            }
            _ => write!(f, "<{}>", list(lanes.chunks(1), |l| typed(ty.element().into(), l))),
        }
    }

    pub fn write_lane(self, f: &mut Formatter, ty: Scalar, lane: Lane) -> fmt::Result {
        match (lane, ty) {
            (Lane::Undef, _) => f.write_str("undef"),
            (Lane::Poison, _) => f.write_str("poison"),
            (Lane::Bits(bits), Scalar::I1) => (bits != 0).fmt(f),
            (Lane::Bits(bits), Scalar::Int(width)) => {
                let spare = 128u32.saturating_sub(width.into()).min(127);
                ((bits << spare) as i128 >> spare).fmt(f)
            }
            (Lane::Bits(bits), Scalar::FLOAT) => write_double(f, float::widen(bits as u32)),
            (Lane::Bits(bits), Scalar::DOUBLE) => write_double(f, bits as u64),
            (Lane::Bits(0), Scalar::Ptr(_)) => f.write_str("null"),
            (Lane::Bits(bits), Scalar::Ptr(_)) => {
                write!(f, "inttoptr (i64 {} to {})", bits as i64, self.scalar(ty))
            }
            (Lane::Address { symbol, offset }, Scalar::Ptr(_)) => {
                self.address(symbol, offset).fmt(f)
            }
            (Lane::Address { symbol, offset }, _) => {
                let pointer = self.scalar(Scalar::Ptr(self.address_space(symbol)));
                write!(f, "ptrtoint ({pointer} {} to {ty})", self.address(symbol, offset))
            }
        }
    }

    fn address_space(self, symbol: Symbol) -> u8 {
        match (self.module, symbol) {
            (Some(module), Symbol::Global(id)) => module.globals[id].address_space,
            _ => 0,
        }
    }

    fn address(self, symbol: Symbol, offset: i64) -> impl Display {
        let space = self.address_space(symbol);
        let pointer = move || self.scalar(Scalar::Ptr(space));
        let base = from_fn(move |f| match self.module.filter(|_| self.typed_pointers()) {
            Some(module) => {
                let own = pointer_to(self.symbol_type(module, symbol), space);
                write!(f, "bitcast ({own} {} to {})", self.symbol(symbol), pointer())
            }
            None => self.symbol(symbol).fmt(f),
        });
        from_fn(move |f| match offset {
            0 => base.fmt(f),
            _ => write!(f, "getelementptr (i8, {} {base}, i64 {offset})", pointer()),
        })
    }

    /// What a typed pointer to the symbol points to.
    fn symbol_type(self, module: &Module, symbol: Symbol) -> impl Display {
        from_fn(move |f| match symbol {
            _ if let Some(written) = self.written_type(symbol) => f.write_str(written),
            Symbol::Global(id) => self.ty(module.globals[id].ty).fmt(f),
            Symbol::Function(id) => self.function_type(&module.functions[id].signature).fmt(f),
        })
    }
}

/// In decimal where that is short and exact, since LLVM takes no rounded `float`.
fn write_double(f: &mut Formatter, bits: u64) -> fmt::Result {
    let value = f64::from_bits(bits);
    if value.abs() < 1e10 && (value * 256.0).fract() == 0.0 {
        write!(f, "{value:?}")
    } else {
        write!(f, "0x{bits:016X}")
    }
}

fn write_aggregate(f: &mut Formatter, ty: &Aggregate, parts: impl Display) -> fmt::Result {
    match ty {
        Aggregate::Array(..) => write!(f, "[{parts}]"),
        Aggregate::Struct { packed, .. } => write_struct(f, *packed, parts),
    }
}

fn write_struct(f: &mut Formatter, packed: bool, fields: impl Display) -> fmt::Result {
    if packed { write!(f, "<{{ {fields} }}>") } else { write!(f, "{{ {fields} }}") }
}

pub(super) fn pointer_to(pointee: impl Display, space: u8) -> impl Display {
    from_fn(move |f| match space {
        0 => write!(f, "{pointee}*"),
        _ => write!(f, "{pointee} addrspace({space})*"),
    })
}

pub(super) fn align(align: Align) -> impl Display {
    from_fn(move |f| align.map_or(Ok(()), |bytes| write!(f, ", align {bytes}")))
}

/// The items, with commas between them.
pub(super) fn list<I: IntoIterator + Clone, D: Display>(
    items: I,
    show: impl Fn(I::Item) -> D,
) -> impl Display {
    from_fn(move |f| {
        items.clone().into_iter().enumerate().try_for_each(|(index, item)| {
            f.write_str(if index > 0 { ", " } else { "" })?;
            show(item).fmt(f)
        })
    })
}

/// The name after its prefix, quoted if need be.
pub(super) fn identifier(prefix: &str, name: &str) -> impl Display {
    from_fn(move |f| {
        let mut bytes = prefix.bytes().chain(name.bytes()).peekable();
        let is_plain = bytes.peek().is_some_and(|first| !first.is_ascii_digit())
            && bytes.all(|byte| byte.is_ascii_alphanumeric() || b"-$._".contains(&byte));
        if is_plain {
            write!(f, "{prefix}{name}")
        } else {
            write!(f, "\"{}{}\"", escaped(prefix.as_bytes()), escaped(name.as_bytes()))
        }
    })
}

fn escaped(bytes: &[u8]) -> impl Display {
    from_fn(move |f| {
        bytes.iter().try_for_each(|&byte| match byte {
            b' '..=b'~' if !b"\"\\".contains(&byte) => f.write_char(byte.into()),
            _ => write!(f, "\\{byte:02X}"),
        })
    })
}
