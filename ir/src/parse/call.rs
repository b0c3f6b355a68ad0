//! Calls, of functions and of intrinsics.

use smallvec::SmallVec;

use super::{
    attributes::listed,
    body::{BodyParser, Meaning},
    cursor::Parse,
    lexer::{self, Kind},
    types::{Shape, Written},
};
use crate::{Feature, Flags, Intrinsic, Op, Param, Signature, Symbol, Type, TypeShape, Value};

/// Intrinsics that have no effect on a run, apart from `llvm.dbg.*`.
const IDLE: &str = "donothing experimental.noalias.scope.decl sideeffect";

pub(super) type Arguments = SmallVec<[Value; 4]>;

impl BodyParser<'_, '_> {
    pub fn call(&mut self) -> Parse<Meaning> {
        // A compiler stops at a `musttail` that its target cannot honour.
        self.parser.is_target_specific |= self.parser.peek() == "musttail";
        let is_tail = self.parser.eat("tail") || self.parser.eat("musttail");
        self.parser.eat("notail");
        self.parser.expect("call")?;
        let tail = if is_tail { Flags::TAIL } else { Flags::empty() };
        let flags_start = self.parser.start();
        let flags = self.parser.flags()?;
        let flags_span = self.parser.since(flags_start);
        let convention = self.parser.convention()?;
        let attributes_start = self.parser.start();
        let attributes = self.parser.value_attributes()?;
        let attributes_span = self.parser.since(attributes_start);
        let space_start = self.parser.start();
        if self.parser.address_space()? != 0 {
            return Err(self.parser.unsupported(space_start, "call into the address space"));
        }
        let written = self.parser.written_type()?;
        let result = self.call_result(written)?;
        let name = lexer::name(self.parser.peek());
        let intrinsic = name.strip_prefix("llvm.").filter(|_| self.parser.kind() == Kind::Global);
        let meaning = if let Some(name) = intrinsic {
            self.parser.erase_span(attributes_span);
            self.intrinsic_call(name, flags | tail, result)?
        } else if self.parser.peek() == "asm" {
            return Err(self.parser.unsupported_next("inline assembly"));
        } else {
            self.parser.erase_span(flags_span);
            let callee = self.value(Type::PTR)?;
            let (params, args) = self.arguments(false)?;
            let signature =
                Signature { convention, params, result: result.map(|ty| attributes.on(ty)) };
            Meaning::Inst(Op::Call { callee, args, signature: Box::new(signature) }, tail, result)
        };
        self.parser.call_attributes().map(|()| meaning)
    }

    /// The text has the result's type, the callee's, or up to LLVM 3.6 a pointer to the callee's.
    fn call_result(&mut self, written: Written) -> Parse<Option<Type>> {
        let callee_type = written.pointee().filter(|it| self.is_callee_type(it));
        self.parser.obsolete |= callee_type.is_some();
        match &callee_type.unwrap_or(&written).shape {
            Shape::Function { variadic: true, .. } => {
                Err(self.parser.unsupported_at(written.span.clone(), "variadic call of type"))
            }
            Shape::Function { result, .. } => self.parser.as_result(result),
            _ => self.parser.as_result(&written),
        }
    }

    /// Tells the old spelling from a call that returns a pointer to a function.
    fn is_callee_type(&self, pointee: &Written) -> bool {
        let Shape::Function { result, params, variadic } = &pointee.shape else { return false };
        let parser = &*self.parser;
        match parser.symbols.get(&lexer::name(parser.peek())) {
            Some(Symbol::Function(id)) if parser.kind() == Kind::Global && !variadic => {
                let signature = &parser.module.functions[*id].signature;
                let gives_pointer = signature.result.as_ref().is_some_and(|it| it.ty.is_ptr());
                signature.params.len() == *params && gives_pointer == result.pointee().is_some()
            }
            _ => *variadic || (*params == 0) == (parser.peek_at(2) == ")"),
        }
    }

    /// The model has no place for attributes on the arguments of an intrinsic, so they are erased.
    fn arguments(&mut self, of_intrinsic: bool) -> Parse<(Vec<Param>, Arguments)> {
        let (mut params, mut args) = (Vec::new(), Arguments::new());
        self.parser.expect("(")?;
        while !self.parser.eat(")") {
            if !args.is_empty() {
                self.parser.expect(",")?;
            }
            let ty = self.parser.value_type()?;
            let start = self.parser.start();
            params.push(self.parser.value_attributes()?.on(ty));
            if of_intrinsic {
                self.parser.erase_span(self.parser.since(start));
            }
            args.push(self.value(ty)?);
        }
        Ok((params, args))
    }

    fn intrinsic_call(&mut self, name: &str, flags: Flags, result: Option<Type>) -> Parse<Meaning> {
        let (start, unknown) = (self.parser.start(), self.parser.span());
        self.parser.bump();
        let name = without_type_suffixes(name);
        if name.starts_with("dbg.") || listed(IDLE, name) {
            return self.parser.skip_group("(", ")").map(|()| Meaning::Nothing);
        }
        if let Some(operation) = name.strip_prefix("nacl.atomic.") {
            let (_, args) = self.arguments(true)?;
            return self.nacl_atomic(operation, &args, result, start);
        }
        let Ok(intrinsic) = name.trim_start_matches("experimental.").parse::<Intrinsic>() else {
            return Err(self.parser.unsupported_at(unknown, "intrinsic"));
        };
        let (_, mut args) = self.arguments(true)?;
        let flags = flags | self.take_immediates(intrinsic, &mut args, start)?;
        Ok(Meaning::Inst(Op::Intrinsic { intrinsic, args }, flags, result))
    }

    /// Removes the operands that the model has as flags, or has no need of.
    fn take_immediates(
        &mut self,
        intrinsic: Intrinsic,
        args: &mut Arguments,
        start: usize,
    ) -> Parse<Flags> {
        match (intrinsic.shape(), args.len()) {
            (TypeShape::Lifetime, 2) => drop(args.remove(0)),
            // Up to LLVM 6 the alignment was an operand.
            (TypeShape::MemoryCopy | TypeShape::MemoryFill, 5) => {
                self.parser.obsolete = true;
                args.remove(3);
            }
            // Up to LLVM 3.0 these had no flag.
            (_, 1) if intrinsic.feature() == Feature::CountZeros => return Ok(Flags::empty()),
            _ => {}
        }
        let Some(flag) = intrinsic.row().immediate_flag else { return Ok(Flags::empty()) };
        match args.pop().and_then(|last| self.body.as_constant(last)?.bits()) {
            Some(0) => Ok(Flags::empty()),
            Some(1) => Ok(flag),
            _ => Err(self.parser.invalid(start, "the last operand must be `true` or `false`")),
        }
    }
}

/// `ctpop` for `ctpop.v4i32`.
fn without_type_suffixes(name: &str) -> &str {
    let starts_type = |(at, _): &(usize, &str)| {
        matches!(name.as_bytes()[at + 1..], [b'i' | b'f' | b'p' | b'v', b'0'..=b'9', ..])
    };
    name.match_indices('.').find(starts_type).map_or(name, |(at, _)| &name[..at])
}
