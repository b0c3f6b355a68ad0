//! Instructions that address or access memory.

use smallvec::SmallVec;

use super::{
    attributes::boxed,
    body::{BodyParser, Meaning},
    cursor::Parse,
    lexer::Kind,
};
use crate::{Flags, Op, Ordering, PAIR_VALUE, Promises, Scalar, Type, Value};

impl BodyParser<'_, '_> {
    pub fn memory_instruction(&mut self) -> Parse<Meaning> {
        let mnemonic = self.parser.bump();
        let atomic = matches!(mnemonic, "load" | "store") && self.parser.eat("atomic");
        let mut flags = self.parser.flags()?;
        let (op, ty) = match mnemonic {
            "alloca" => self.alloca()?,
            "getelementptr" => self.element_pointer()?,
            "load" => self.load(atomic, &mut flags)?,
            "atomicrmw" => self.read_modify_write()?,
            "cmpxchg" => return self.compare_exchange(flags),
            "store" => {
                let store = self.store(atomic)?;
                flags |= self.parser.access_attachments(nontemporal(atomic), None)?;
                return Ok(Meaning::Inst(store, flags, None));
            }
            _ => return Ok(Meaning::Inst(Op::Fence(self.ordering()?), flags, None)),
        };
        Ok(Meaning::Inst(op, flags, Some(ty)))
    }

    /// Whether a comma and an operand come next, and not a comma and an attribute.
    fn has_operand(&self) -> bool {
        let next = self.parser.peek_at(1);
        self.parser.peek() == ","
            && !matches!(next, "align" | "addrspace")
            && !next.starts_with('!')
    }

    fn alloca(&mut self) -> Parse<(Op, Type)> {
        if matches!(self.parser.peek(), "inalloca" | "swifterror") {
            return Err(self.parser.unsupported_next("attribute"));
        }
        let ty = self.parser.memory_type()?;
        let count = self.has_operand().then(|| self.next_value()).transpose()?;
        let align = self.parser.optional_alignment()?;
        if self.parser.eat_after_comma("addrspace") {
            let message = "an `alloca` in another address space is not supported";
            return Err(self.parser.reporter.unsupported(self.parser.span(), message));
        }
        Ok((Op::Alloca { ty, count, align }, Type::PTR))
    }

    fn element_pointer(&mut self) -> Parse<(Op, Type)> {
        let (ty, pointer) = self.parser.element_and_pointer_types()?;
        let (base, mut indices) = (self.value(pointer)?, SmallVec::<[Value; 4]>::new());
        while self.has_operand() {
            indices.push(self.next_value()?);
        }
        let shape = indices.iter().map(|index| self.body.ty(*index)).find(|ty| ty.is_vector());
        let result = shape.unwrap_or(pointer).with_element(pointer.element());
        Ok((Op::GetElementPtr { ty, base, indices }, result))
    }

    fn load(&mut self, atomic: bool, flags: &mut Flags) -> Parse<(Op, Type)> {
        let start = self.parser.start();
        let (ty, pointer) = self.parser.element_and_pointer_types()?;
        if ty.is_aggregate() {
            return Err(self.parser.unsupported(start, "aggregate load"));
        }
        let ptr = self.value(pointer)?;
        let ordering = self.access_ordering(atomic, start, ty)?;
        let (align, mut promises) = (self.parser.optional_alignment()?, Promises::default());
        let modelled = Flags::INVARIANT | nontemporal(atomic);
        *flags |= self.parser.access_attachments(modelled, Some(&mut promises))?;
        Ok((Op::Load { ptr, align, ordering, promises: boxed(promises) }, ty))
    }

    fn store(&mut self, atomic: bool) -> Parse<Op> {
        let start = self.parser.start();
        let value = self.typed_value()?;
        if self.body.ty(value).is_aggregate() {
            return Err(self.parser.unsupported(start, "aggregate store"));
        }
        let ptr = self.next_value()?;
        let ordering = self.access_ordering(atomic, start, self.body.ty(value))?;
        Ok(Op::Store { value, ptr, align: self.parser.optional_alignment()?, ordering })
    }

    fn access_ordering(&mut self, atomic: bool, start: usize, ty: Type) -> Parse<Option<Ordering>> {
        if atomic && ty.is_vector() {
            return Err(self.parser.unsupported(start, "atomic vector access"));
        }
        atomic.then(|| self.ordering()).transpose()
    }

    fn ordering(&mut self) -> Parse<Ordering> {
        if matches!(self.parser.peek(), "syncscope" | "singlethread") {
            return Err(self.parser.unsupported_next("scope"));
        }
        self.parser.read("a memory order")
    }

    fn read_modify_write(&mut self) -> Parse<(Op, Type)> {
        if self.parser.kind() == Kind::Word && self.parser.peek().starts_with('f') {
            return Err(self.parser.unsupported_next("atomic operation"));
        }
        let op = self.parser.read("an atomic operation")?;
        let (ptr, value, ordering) = (self.typed_value()?, self.next_value()?, self.ordering()?);
        let ty = self.body.ty(value);
        self.natural_alignment(ty.element())
            .map(|()| (Op::AtomicRmw { op, ptr, value, ordering }, ty))
    }

    fn compare_exchange(&mut self, flags: Flags) -> Parse<Meaning> {
        let (ptr, expected, new) = (self.typed_value()?, self.next_value()?, self.next_value()?);
        let (ty, success) = (self.body.ty(new), self.ordering()?);
        if let Ok(failure) = self.parser.read("a memory order") {
            self.natural_alignment(ty.element())?;
            let op = Op::CmpXchg { ptr, expected, new, success, failure };
            return Ok(Meaning::Inst(op, flags, Some(ty.paired())));
        }
        // Up to LLVM 3.4 there was one order, and the old value was the whole result.
        let failure = match success {
            Ordering::Release => Ordering::Monotonic,
            Ordering::AcqRel => Ordering::Acquire,
            _ => success,
        };
        Ok(self.old_value(Op::CmpXchg { ptr, expected, new, success, failure }, flags, ty))
    }

    /// A `cmpxchg` that gives the old value alone.
    pub fn old_value(&mut self, exchange: Op, flags: Flags, ty: Type) -> Meaning {
        self.parser.obsolete = true;
        let pair = self.imply(exchange, flags, ty.paired());
        Meaning::Inst(
            Op::ExtractValue { aggregate: pair, field: PAIR_VALUE },
            Flags::empty(),
            Some(ty),
        )
    }

    /// The model aligns these accesses to their size, so a claim of more is erased.
    fn natural_alignment(&mut self, ty: Scalar) -> Parse {
        let start = self.parser.start();
        match self.parser.optional_alignment()? {
            Some(bytes) if bytes < ty.fixed_bits().unwrap_or(32) / 8 => {
                return Err(self.parser.unsupported(start + 1, "misaligned atomic access"));
            }
            Some(_) => {
                let span = self.parser.since(start);
                self.parser.omit(span);
            }
            None => {}
        }
        Ok(())
    }
}

/// A non-temporal access is ordered more weakly than an atomic instruction says.
fn nontemporal(atomic: bool) -> Flags {
    if atomic { Flags::empty() } else { Flags::NONTEMPORAL }
}
