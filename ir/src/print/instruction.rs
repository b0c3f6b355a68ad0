//! Instructions, with the casts that typed pointers need around them.

use std::fmt::{self, Display, Formatter, from_fn};

use super::{
    function::{FunctionSyntax, convention},
    intrinsic,
    syntax::{align, list, pointer_to},
};
use crate::{CastOp, Flags, Inst, Op, Ordering, Promises, Scalar, Signature, Symbol, Type, Value};

/// The last version in which `cmpxchg` may not fail with a stronger order than it succeeds with.
const LAST_ORDERED_CMPXCHG_LLVM: u32 = 12;

/// The first version of LLVM that takes a flag on an operation.
fn first_version(flag: Flags, op: &Op) -> u32 {
    match (flag, op) {
        (Flags::SAMESIGN, _) => 20,
        (Flags::DISJOINT, _) | (Flags::NNEG, Op::Cast { op: CastOp::ZExt, .. }) => 18,
        (Flags::NNEG | Flags::NUSW, _) => 19,
        (Flags::NUW | Flags::NSW, Op::Cast { .. } | Op::GetElementPtr { .. }) => 19,
        (Flags::NNAN | Flags::NINF, Op::Cast { .. }) => 20,
        _ => 0,
    }
}

impl FunctionSyntax<'_> {
    pub(super) fn write_inst(&self, f: &mut Formatter, inst: &Inst) -> fmt::Result {
        match &inst.op {
            Op::Alloca { .. } | Op::GetElementPtr { .. } => self.write_address(f, inst),
            Op::Load { .. } | Op::Store { .. } | Op::AtomicRmw { .. } | Op::CmpXchg { .. } => {
                self.write_access(f, inst)?;
                let mut present =
                    Flags::METADATA.iter().filter(|(flag, _)| inst.flags.contains(*flag));
                present.try_for_each(|(_, (kind, node))| write!(f, ", {kind} {node}"))
            }
            Op::Call { callee, args, signature } => {
                self.write_call(f, inst, *callee, args, signature)
            }
            Op::Intrinsic { intrinsic, args } => {
                self.write_call_head(f, inst)?;
                intrinsic::write_call(f, self, inst, *intrinsic, args)
            }
            _ => self.write_computation(f, inst),
        }
    }

    fn destination(&self, inst: &Inst) -> impl Display {
        from_fn(move |f| inst.result.map_or(Ok(()), |it| write!(f, "{} = ", self.value(it))))
    }

    fn result_of(&self, inst: &Inst) -> impl Display {
        self.syntax.result_type(inst.result.map(|result| self.body.ty(result)))
    }

    /// The flags that stand after the mnemonic, each with a space before it.
    fn flags(&self, inst: &Inst, hidden: Flags) -> impl Display {
        let shown = inst.flags - hidden;
        from_fn(move |f| {
            Flags::KEYWORDS
                .iter()
                .filter(|(flag, _)| shown.contains(*flag))
                .filter(|(flag, _)| first_version(*flag, &inst.op) <= self.syntax.llvm)
                .try_for_each(|(_, keyword)| write!(f, " {keyword}"))
        })
    }

    fn write_computation(&self, f: &mut Formatter, inst: &Inst) -> fmt::Result {
        let (mnemonic, flags) = (inst.op.mnemonic(), self.flags(inst, Flags::empty()));
        write!(f, "{}{mnemonic}{flags} ", self.destination(inst))?;
        let two =
            |lhs, rhs| from_fn(move |f| write!(f, "{}, {}", self.typed(lhs), self.value(rhs)));
        let operands = || list(inst.op.operands(), |operand| self.typed(operand));
        match &inst.op {
            Op::Binary { lhs, rhs, .. } => two(*lhs, *rhs).fmt(f),
            Op::ICmp { predicate, lhs, rhs } => write!(f, "{predicate} {}", two(*lhs, *rhs)),
            Op::FCmp { predicate, lhs, rhs } => write!(f, "{predicate} {}", two(*lhs, *rhs)),
            Op::Cast { .. } => write!(f, "{} to {}", operands(), self.result_of(inst)),
            Op::ExtractValue { field, .. } | Op::InsertValue { field, .. } => {
                write!(f, "{}, {field}", operands())
            }
            Op::ShuffleVector { mask, .. } => {
                let lanes = list(mask.iter(), |lane| {
                    from_fn(move |f| match lane {
                        Some(lane) => write!(f, "i32 {lane}"),
                        None => f.write_str("i32 poison"),
                    })
                });
                write!(f, "{}, <{} x i32> <{lanes}>", operands(), mask.len())
            }
            Op::Fence(ordering) => ordering.fmt(f),
            Op::FNeg(_)
            | Op::Select { .. }
            | Op::Freeze(_)
            | Op::ExtractElement { .. }
            | Op::InsertElement { .. } => operands().fmt(f),
            Op::Alloca { .. }
            | Op::GetElementPtr { .. }
            | Op::Load { .. }
            | Op::Store { .. }
            | Op::AtomicRmw { .. }
            | Op::CmpXchg { .. }
            | Op::Call { .. }
            | Op::Intrinsic { .. } => unreachable!("`{mnemonic}` has a writer of its own"),
        }
    }

    /// The typed pointer, or vector of them, with the shape and address space of `like`.
    fn pointer_type(&self, like: Type, pointee: impl Display) -> String {
        let space = if let Scalar::Ptr(space) = like.element() { space } else { 0 };
        match like {
            Type::Vector(_, lanes) => format!("<{lanes} x {}>", pointer_to(pointee, space)),
            _ => pointer_to(pointee, space).to_string(),
        }
    }

    fn next_cast(&self) -> u32 {
        self.casts.replace(self.casts.get() + 1)
    }

    /// Writes the cast that a typed pointer needs, if any. Returns its new type and spelling.
    fn cast(
        &self,
        f: &mut Formatter,
        pointer: Value,
        pointee: impl Display,
    ) -> Result<Option<(String, String)>, fmt::Error> {
        if !self.syntax.typed_pointers() {
            return Ok(None);
        }
        let ty = self.pointer_type(self.body.ty(pointer), pointee);
        let spelling = if self.body.as_constant(pointer).is_some() {
            format!("bitcast ({} to {ty})", self.typed(pointer))
        } else {
            let number = self.next_cast();
            write!(f, "%{number} = bitcast {} to {ty}\n  ", self.typed(pointer))?;
            format!("%{number}")
        };
        Ok(Some((ty, spelling)))
    }

    /// A pointer operand with its type, after its [`cast`](Self::cast).
    fn pointer(&self, pointer: Value, cast: Option<(String, String)>) -> impl Display {
        from_fn(move |f| match &cast {
            Some((ty, spelling)) => write!(f, "{ty} {spelling}"),
            None => self.typed(pointer).fmt(f),
        })
    }

    fn write_address(&self, f: &mut Formatter, inst: &Inst) -> fmt::Result {
        let write = |operation: fmt::Arguments, pointee, f: &mut Formatter| match inst.result {
            Some(result) if self.syntax.typed_pointers() => {
                let ty = self.pointer_type(self.body.ty(result), self.syntax.ty(pointee));
                let (number, destination) = (self.next_cast(), self.destination(inst));
                writeln!(f, "%{number} = {operation}")?;
                write!(f, "  {destination}bitcast {ty} %{number} to {}", self.type_of(result))
            }
            _ => write!(f, "{}{operation}", self.destination(inst)),
        };
        match &inst.op {
            Op::Alloca { ty, count, align: bytes } => {
                let count = self.after_commas(count.as_slice());
                let shown = self.syntax.ty(*ty);
                write(format_args!("alloca {shown}{count}{}", align(*bytes)), *ty, f)
            }
            Op::GetElementPtr { ty, base, indices } => {
                let shown = self.syntax.ty(*ty);
                let base = self.pointer(*base, self.cast(f, *base, &shown)?);
                let pointee = self.body.indexed_type(*ty, indices).unwrap_or(Type::I8);
                // `inbounds` implies `nusw`.
                let implied = inst.flags.contains(Flags::INBOUNDS).then_some(Flags::NUSW);
                let flags = self.flags(inst, implied.unwrap_or_default());
                let indices = self.after_commas(indices);
                write(format_args!("getelementptr{flags} {shown}, {base}{indices}"), pointee, f)
            }
            op => unreachable!("`{}` makes no address", op.mnemonic()),
        }
    }

    fn after_commas(&self, values: &[Value]) -> impl Display {
        from_fn(move |f| values.iter().try_for_each(|value| write!(f, ", {}", self.typed(*value))))
    }

    fn write_access(&self, f: &mut Formatter, inst: &Inst) -> fmt::Result {
        let (ptr, accessed, atomic) = match inst.op {
            Op::Load { ptr, ordering, .. } => (ptr, inst.result.unwrap_or(ptr), ordering),
            Op::Store { ptr, value, ordering, .. } => (ptr, value, ordering),
            Op::AtomicRmw { ptr, value, .. } | Op::CmpXchg { ptr, new: value, .. } => {
                (ptr, value, None)
            }
            _ => unreachable!("`{}` is no access", inst.op.mnemonic()),
        };
        let ptr = self.pointer(ptr, self.cast(f, ptr, self.type_of(accessed))?);
        let (mnemonic, flags) = (inst.op.mnemonic(), self.flags(inst, Flags::empty()));
        let keyword = if atomic.is_some() { " atomic" } else { "" };
        write!(f, "{}{mnemonic}{keyword}{flags} ", self.destination(inst))?;
        let order = from_fn(|f| atomic.map_or(Ok(()), |ordering| write!(f, " {ordering}")));
        let value = self.typed(accessed);
        match &inst.op {
            Op::Load { align: bytes, promises, .. } => {
                write!(f, "{}, {ptr}{order}{}", self.type_of(accessed), align(*bytes))?;
                promises.iter().try_for_each(|it| write_metadata(f, self.body.ty(accessed), it))
            }
            Op::Store { align: bytes, .. } => write!(f, "{value}, {ptr}{order}{}", align(*bytes)),
            Op::AtomicRmw { op, ordering, .. } => write!(f, "{op} {ptr}, {value} {ordering}"),
            Op::CmpXchg { expected, success, failure, .. } => {
                let success = self.success_order(*success, *failure);
                write!(f, "{ptr}, {}, {value} {success} {failure}", self.typed(*expected))
            }
            _ => unreachable!("`{mnemonic}` is no access"),
        }
    }

    fn success_order(&self, success: Ordering, failure: Ordering) -> Ordering {
        match (success, failure) {
            _ if self.syntax.llvm > LAST_ORDERED_CMPXCHG_LLVM => success,
            (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
            _ => success.max(failure),
        }
    }

    fn write_call_head(&self, f: &mut Formatter, inst: &Inst) -> fmt::Result {
        let tail = if inst.flags.contains(Flags::TAIL) { "tail " } else { "" };
        write!(f, "{}{tail}call{} ", self.destination(inst), self.flags(inst, Flags::VOLATILE))
    }

    fn write_call(
        &self,
        f: &mut Formatter,
        inst: &Inst,
        callee: Value,
        args: &[Value],
        signature: &Signature,
    ) -> fmt::Result {
        let direct = self.body.as_function(callee).filter(|&id| {
            let written = self.syntax.written_type(Symbol::Function(id));
            let has_other_pointers =
                self.syntax.typed_pointers() && written.is_some_and(|it| it.contains('*'));
            !has_other_pointers
                && self
                    .syntax
                    .module
                    .is_some_and(|it| it.functions[id].signature.same_types(signature))
        });
        let cast = match direct {
            Some(_) => None,
            None => self.cast(f, callee, self.syntax.function_type(signature))?,
        };
        self.write_call_head(f, inst)?;
        write!(
            f,
            "{}{} ",
            convention(signature.convention),
            self.syntax.result(&signature.result)
        )?;
        match (direct, cast) {
            (Some(id), _) => self.syntax.symbol(Symbol::Function(id)).fmt(f)?,
            (None, Some((_, spelling))) => f.write_str(&spelling)?,
            (None, None) => self.value(callee).fmt(f)?,
        }
        let args = list(signature.params.iter().zip(args), |(param, arg)| {
            from_fn(move |f| write!(f, "{} {}", self.syntax.param(param), self.value(*arg)))
        });
        write!(f, "({args})")
    }
}

fn write_metadata(f: &mut Formatter, ty: Type, promises: &Promises) -> fmt::Result {
    if !promises.ranges.is_empty() {
        let ty = ty.element();
        let bounds = list(&promises.ranges, |(start, end)| format!("{ty} {start}, {ty} {end}"));
        write!(f, ", !range !{{{bounds}}}")?;
    }
    if promises.non_null {
        f.write_str(", !nonnull !{}")?;
    }
    if promises.no_undef {
        f.write_str(", !noundef !{}")?;
    }
    if let Some(bytes) = promises.align {
        write!(f, ", !align !{{i64 {bytes}}}")?;
    }
    match promises.dereferenceable {
        0 => Ok(()),
        bytes => write!(f, ", !dereferenceable !{{i64 {bytes}}}"),
    }
}
