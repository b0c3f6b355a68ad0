//! Globals, and the heads of functions.

use std::borrow::Cow;

use super::{
    Span,
    attributes::listed,
    cursor::{Parse, Parser},
    lexer::{self, Kind},
};
use crate::{FuncId, GlobalId, Linkage, Signature};

const HARMLESS: &str = "default dso_local dso_preemptable externally_initialized hidden protected";

/// These would let a compiler put the symbol where the loader cannot find it or move it.
const ERASED: &str = "common dllexport linkonce linkonce_odr weak weak_odr";

/// Promises that nothing depends on the symbol's address, so that it may be merged with another.
const UNNAMED_ADDRESS: &str = "local_unnamed_addr unnamed_addr";

const UNSUPPORTED: &str =
    "alias appending available_externally dllimport extern_weak ifunc thread_local";

/// The names of a function's parameters, where it gives any.
pub(super) type ParamNames<'a> = Vec<(Option<Cow<'a, str>>, Span)>;

#[derive(Default)]
struct Prefix {
    linkage: Linkage,
    external: bool,
    address_space: u8,
}

impl<'a> Parser<'a> {
    /// The linkage and its like, before a global's type or a function's result.
    fn prefix(&mut self) -> Parse<Prefix> {
        let mut prefix = Prefix::default();
        loop {
            let (start, word) = (self.start(), self.peek());
            match word {
                "external" => prefix.external = true,
                "internal" | "private" => {
                    prefix.linkage = Linkage::Internal;
                    self.edits.insert(start, (self.span().end, "internal"));
                }
                "addrspace" => {
                    prefix.address_space = self.address_space()?;
                    continue;
                }
                _ if listed(ERASED, word) => self.erase_span(self.span()),
                _ if listed(UNNAMED_ADDRESS, word) => self.omit(self.span()),
                _ if listed(UNSUPPORTED, word) => return Err(self.unsupported_next("keyword")),
                _ if listed(HARMLESS, word) => {}
                _ => return Ok(prefix),
            }
            self.bump();
        }
    }

    /// Takes a `section` or `comdat`, if one comes next, and erases it from `start` on.
    fn placement(&mut self, start: usize) -> Parse<bool> {
        if self.eat("comdat") {
            self.skip_group("(", ")")?;
        } else if self.eat("section") || self.eat("partition") || self.eat("code_model") {
            self.take(Kind::String, "a string")?;
        } else {
            return Ok(false);
        }
        self.erase(start);
        Ok(true)
    }

    /// Reads a global into the module. Returns its type as written.
    pub fn global(&mut self, id: GlobalId) -> Parse<String> {
        self.bump();
        self.expect("=")?;
        let Prefix { linkage, external, address_space } = self.prefix()?;
        let read_only = self.eat("constant");
        if !read_only && !self.eat("global") {
            return Err(self.expected("`global` or `constant`"));
        }
        let written = self.written_type()?;
        let ty = self.as_memory(&written)?;
        let initializer = if external { None } else { Some(self.initializer(ty)?) };
        let mut align = None;
        while self.peek() == "," {
            let start = self.start();
            self.bump();
            if self.eat("align") {
                align = self.alignment()?;
            } else if self.kind() == Kind::Metadata {
                self.attachment(start)?;
            } else if !self.placement(start)? {
                return Err(self.unsupported_next("attribute"));
            }
        }
        while self.function_attribute(&mut Vec::new())? {}
        self.expect_end()?;
        let global = &mut self.module.globals[id];
        (global.linkage, global.address_space, global.read_only) =
            (linkage, address_space, read_only);
        (global.ty, global.initializer, global.align) = (ty, initializer, align);
        Ok(self.text[written.span].to_owned())
    }

    /// Reads all but the body of a function into the module. Returns its type as written.
    pub fn function_head(&mut self, id: FuncId) -> Parse<(String, ParamNames<'a>)> {
        self.bump();
        while self.kind() == Kind::Metadata {
            self.attachment(self.start())?;
        }
        let linkage = self.prefix()?.linkage;
        let convention = self.convention()?;
        let attributes = self.value_attributes()?;
        let written = self.written_type()?;
        let result = self.as_result(&written)?.map(|ty| attributes.on(ty));
        self.take(Kind::Global, "the function's name")?;
        self.expect("(")?;
        let (mut names, mut types) = (Vec::new(), Vec::new());
        let params = self.list(")", |parser| {
            if parser.peek() == "..." {
                return Err(parser.unsupported_next("variadic parameter"));
            }
            let start = parser.start();
            let ty = parser.value_type()?;
            types.push(&parser.text[parser.since(start)]);
            let attributes = parser.value_attributes()?;
            if let (true, Some(promises)) = (attributes.returned, &mut parser.promises) {
                promises.returned = Some(names.len());
            }
            let param = attributes.on(ty);
            let name = (parser.kind() == Kind::Local).then(|| lexer::name(parser.bump()));
            names.push((name, parser.since(start)));
            Ok(param)
        })?;
        let hints = self.function_tail()?;
        let function = &mut self.module.functions[id];
        (function.linkage, function.hints) = (linkage, hints);
        function.promises = self.promises.unwrap_or_default();
        function.signature = Signature { convention, params, result };
        Ok((format!("{} ({})", &self.text[written.span], types.join(", ")), names))
    }

    /// What stands between the parameters and the body. Returns the hints.
    fn function_tail(&mut self) -> Parse<Vec<String>> {
        let mut hints = Vec::new();
        while self.kind() != Kind::End && self.peek() != "{" {
            let start = self.start();
            if self.eat("align") {
                self.alignment()?;
            } else if self.kind() == Kind::Metadata {
                self.attachment(start)?;
            } else if listed(UNNAMED_ADDRESS, self.peek()) {
                self.omit(self.span());
                self.bump();
            } else if !(self.placement(start)? || self.function_attribute(&mut hints)?) {
                return Err(match self.kind() {
                    Kind::Word => self.unsupported_next("attribute"),
                    _ => self.expected("an attribute or `{`"),
                });
            }
        }
        hints.sort();
        hints.dedup();
        Ok(hints)
    }
}
