//! The blocks of a function, its local names, its phis and its terminators.

use std::borrow::Cow;

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;

use super::types::fits_in_a_vector;
use super::{
    Span,
    cursor::{Parse, Parser},
    diagnostic::quote,
    lexer::{self, Kind},
    symbol::ParamNames,
};
use crate::{
    Block, BlockId, Body, Constant, Flags, FuncId, Inst, Op, Phi, Terminator, Type, Value,
    ValueData,
};

/// The span of each instruction of each block, counted as [`Position`](crate::Position) counts.
pub(super) type InstructionSpans = PrimaryMap<BlockId, Vec<Span>>;

/// What the text of one instruction comes to.
pub(super) enum Meaning {
    /// An instruction, and the type of its result.
    Inst(Op, Flags, Option<Type>),
    Constant(Constant),
    Nothing,
}

/// A name that may be used before it is defined.
struct Local<T> {
    id: T,
    /// The first use, for as long as there is no definition.
    dangling: Option<Span>,
}

pub(super) struct BodyParser<'p, 'a> {
    pub parser: &'p mut Parser<'a>,
    pub body: Body,
    block: Block,
    values: FxHashMap<Cow<'a, str>, Local<Value>>,
    /// Blocks are numbered by first mention while the body is read, and in text order afterwards.
    labels: FxHashMap<Cow<'a, str>, Local<BlockId>>,
    text_order: Vec<BlockId>,
    /// The name of the next value or block that has none.
    next_number: u64,
}

impl<'a> Parser<'a> {
    pub fn body(&mut self, id: FuncId, params: ParamNames<'a>) -> Parse<InstructionSpans> {
        let (body, block, values, labels, text_order) = Default::default();
        let mut inside =
            BodyParser { parser: self, body, block, values, labels, text_order, next_number: 0 };
        for (index, (name, span)) in params.into_iter().enumerate() {
            let ty = inside.parser.module.functions[id].signature.params[index].ty;
            let param = inside.define(name, ty, span)?;
            inside.body.params.push(param);
        }
        inside.parser.expect("{")?;
        let mut spans = InstructionSpans::new();
        while spans.is_empty() || !inside.parser.eat("}") {
            spans.push(inside.block()?);
        }
        inside.parser.expect_end()?;
        self.module.functions[id].body = Some(inside.finish()?);
        Ok(spans)
    }
}

impl<'a> BodyParser<'_, 'a> {
    fn block(&mut self) -> Parse<Vec<Span>> {
        let span = self.parser.span();
        let label = (self.parser.kind() == Kind::Label).then(|| lexer::name(self.parser.bump()));
        let name = self.number(label);
        self.block.name = Some(name.as_ref().into());
        let mention = Self::mention(&mut self.labels, name.clone(), span.clone());
        if mention.dangling.take().is_none() {
            return Err(self.redefined(&name, span));
        }
        self.text_order.push(mention.id);
        let mut spans = Vec::new();
        loop {
            let start = self.parser.start();
            let ended = self.statement()?;
            let count = self.block.phis.len() + self.block.insts.len() + usize::from(ended);
            spans.resize(count, self.parser.since(start));
            if ended {
                self.body.blocks.push(std::mem::take(&mut self.block));
                return Ok(spans);
            }
        }
    }

    /// Reads one instruction, and tells whether it ends the block.
    fn statement(&mut self) -> Parse<bool> {
        let start = self.parser.start();
        if self.parser.kind() == Kind::DebugRecord {
            self.parser.bump();
            return self.parser.skip_group("(", ")").map(|()| false);
        }
        if let Some(terminator) = self.terminator()? {
            self.block.terminator = terminator;
            return self.parser.attachments().map(|()| true);
        }
        let (span, mut name) = (self.parser.span(), None);
        if self.parser.kind() == Kind::Local {
            name = Some(lexer::name(self.parser.bump()));
            self.parser.expect("=")?;
        }
        if self.parser.eat("phi") {
            self.phi(name, span)?;
        } else {
            match self.instruction()? {
                Meaning::Inst(_, _, Some(Type::Vector(element, lanes)))
                    if !fits_in_a_vector(element, lanes.into()) =>
                {
                    return Err(self.parser.unsupported(start, "wide vector result of"));
                }
                Meaning::Inst(op, flags, Some(ty)) => {
                    let result = Some(self.define(name, ty, span)?);
                    self.block.insts.push(Inst { result, op, flags });
                }
                Meaning::Constant(constant) => {
                    let value = self.define(name, constant.ty, span)?;
                    self.body.values[value] = ValueData::Constant(constant);
                }
                _ if name.is_some() => {
                    return Err(self.parser.invalid(start, "this gives no value to name"));
                }
                Meaning::Inst(op, flags, None) => {
                    self.block.insts.push(Inst { result: None, op, flags });
                }
                Meaning::Nothing => {}
            }
        }
        self.parser.attachments().map(|()| false)
    }

    /// Adds an instruction that the text only implies.
    pub fn imply(&mut self, op: Op, flags: Flags, ty: Type) -> Value {
        let result = self.body.variable(ty);
        self.block.insts.push(Inst { result: Some(result), op, flags });
        result
    }

    fn phi(&mut self, name: Option<Cow<'a, str>>, span: Span) -> Parse {
        self.parser.erased_flags()?;
        let ty = self.parser.value_type()?;
        let mut incoming = Vec::new();
        let mut seen = FxHashMap::default();
        let mut more = self.parser.eat("[");
        while more {
            let start = self.parser.start();
            let value = self.value(ty)?;
            self.parser.expect(",")?;
            let block = self.block_name()?;
            let earlier = *seen.entry(block).or_insert_with(|| {
                incoming.push((block, value));
                value
            });
            if self.body.values[earlier] != self.body.values[value] {
                return Err(self.parser.invalid(start, "the phi has another value for this block"));
            }
            self.parser.expect("]")?;
            more = self.parser.eat_after_comma("[");
        }
        if !self.block.insts.is_empty() {
            return Err(self.parser.invalid(span.start, "a phi must be at the top of its block"));
        }
        let result = self.define(name, ty, span)?;
        self.block.phis.push(Phi { result, incoming });
        Ok(())
    }

    fn terminator(&mut self) -> Parse<Option<Terminator>> {
        Ok(Some(if self.parser.eat("ret") {
            let written = self.parser.written_type()?;
            let ty = self.parser.as_result(&written)?;
            Terminator::Return(ty.map(|ty| self.value(ty)).transpose()?)
        } else if self.parser.eat("br") {
            if self.parser.peek() == "label" {
                return Ok(Some(Terminator::Jump(self.label()?)));
            }
            let condition = self.typed_value()?;
            Terminator::Branch {
                condition,
                if_true: self.next_label()?,
                if_false: self.next_label()?,
            }
        } else if self.parser.eat("switch") {
            let (value, default) = (self.typed_value()?, self.next_label()?);
            self.parser.expect("[")?;
            let mut cases = Vec::new();
            while !self.parser.eat("]") {
                let (start, ty) = (self.parser.start(), self.parser.value_type()?);
                self.parser.check_type(start, self.body.ty(value), ty)?;
                cases.push((self.parser.plain_number(ty)?, self.next_label()?));
            }
            Terminator::Switch { value, default, cases }
        } else if self.parser.eat("unreachable") {
            Terminator::Unreachable
        } else {
            return Ok(None);
        }))
    }

    fn next_label(&mut self) -> Parse<BlockId> {
        self.parser.expect(",")?;
        self.label()
    }

    fn label(&mut self) -> Parse<BlockId> {
        self.parser.expect("label")?;
        self.block_name()
    }

    fn block_name(&mut self) -> Parse<BlockId> {
        let span = self.parser.span();
        let name = lexer::name(self.parser.take(Kind::Local, "a block's name")?);
        Ok(Self::mention(&mut self.labels, name, span).id)
    }

    fn mention<'m>(
        labels: &'m mut FxHashMap<Cow<'a, str>, Local<BlockId>>,
        name: Cow<'a, str>,
        span: Span,
    ) -> &'m mut Local<BlockId> {
        let id = BlockId::new(labels.len());
        labels.entry(name).or_insert(Local { id, dangling: Some(span) })
    }

    pub fn typed_value(&mut self) -> Parse<Value> {
        let ty = self.parser.value_type()?;
        self.value(ty)
    }

    /// A comma and a typed value.
    pub fn next_value(&mut self) -> Parse<Value> {
        self.parser.expect(",")?;
        self.typed_value()
    }

    pub fn value(&mut self, ty: Type) -> Parse<Value> {
        if self.parser.kind() != Kind::Local {
            return Ok(self.body.constant(self.parser.constant(ty)?));
        }
        let span = self.parser.span();
        let name = lexer::name(self.parser.bump());
        self.local(name, ty, span).map(|local| local.id)
    }

    fn local(&mut self, name: Cow<'a, str>, ty: Type, span: Span) -> Parse<&mut Local<Value>> {
        let local = self.values.entry(name).or_insert_with_key(|name| Local {
            id: self.body.values.push(ValueData::Variable { ty, name: Some(name.as_ref().into()) }),
            dangling: Some(span.clone()),
        });
        let other = self.body.ty(local.id);
        if other != ty {
            let message = format!("this value is `{ty}` here, but `{other}` above");
            return Err(self.parser.reporter.invalid(span, message));
        }
        Ok(local)
    }

    fn define(&mut self, name: Option<Cow<'a, str>>, ty: Type, span: Span) -> Parse<Value> {
        let name = self.number(name);
        let local = self.local(name.clone(), ty, span.clone())?;
        match local.dangling.take() {
            Some(_) => Ok(local.id),
            None => Err(self.redefined(&name, span)),
        }
    }

    /// The given name, or else the next number.
    fn number(&mut self, name: Option<Cow<'a, str>>) -> Cow<'a, str> {
        let name = name.unwrap_or_else(|| self.next_number.to_string().into());
        if let Ok(number) = name.parse::<u32>() {
            self.next_number = u64::from(number) + 1;
        }
        name
    }

    fn redefined(&self, name: &str, span: Span) -> super::Diagnostic {
        self.parser.reporter.invalid(span, format!("{} is defined twice", quote(name)))
    }

    fn finish(mut self) -> Parse<Body> {
        let values = self.values.values().filter_map(|local| local.dangling.clone());
        let labels = self.labels.values().filter_map(|local| local.dangling.clone());
        if let Some(span) = values.chain(labels).min_by_key(|span| span.start) {
            let message = format!("{} is not defined", quote(&self.parser.text[span.clone()]));
            return Err(self.parser.reporter.invalid(span, message));
        }
        let mut places = self.text_order.clone();
        for (place, id) in self.text_order.iter().enumerate() {
            places[id.index()] = BlockId::new(place);
        }
        self.body.blocks.values_mut().for_each(|block| block.relabel(|id| places[id.index()]));
        Ok(self.body)
    }
}
