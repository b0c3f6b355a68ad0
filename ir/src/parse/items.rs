//! A file as a sequence of top-level items, so that each can be read, or fail, on its own.

use std::collections::BTreeSet;

use super::{
    cursor::{Parse, Parser, Tokens},
    diagnostic::quote,
    lexer::{self, Kind},
};
use crate::{Function, Global, Symbol, Type};

/// A function or a global.
pub(super) struct Item {
    pub symbol: Symbol,
    pub tokens: Tokens,
    pub is_definition: bool,
    /// Whether the module has another name for it than the text.
    pub is_renamed: bool,
}

#[derive(Default)]
pub(super) struct Items {
    pub symbols: Vec<Item>,
    /// Declarations of intrinsics, by name.
    pub intrinsics: Vec<(String, Tokens)>,
    /// Named types, attribute groups and metadata.
    pub shared: Vec<Tokens>,
    /// The names of the items that no compiler gets.
    pub erased: BTreeSet<String>,
    pub triple: Option<String>,
}

impl Parser<'_> {
    /// Splits the rest of the tokens, and enters each name in the parser's tables.
    pub fn items(&mut self) -> Parse<Items> {
        let mut items = Items::default();
        while self.kind() != Kind::End {
            if !self.starts_item() {
                return Err(self.expected("a function, a global or another top-level item"));
            }
            let (first, end) = (self.rest.start, self.rest.end);
            self.skip_item()?;
            let next = self.rest.start;
            self.rest = first..next;
            self.enter_item(&mut items)?;
            self.rest = next..end;
        }
        Ok(items)
    }

    fn starts_item(&self) -> bool {
        match self.kind() {
            Kind::Global | Kind::Local | Kind::Metadata | Kind::Aside => self.peek_at(1) == "=",
            Kind::Word => match self.peek() {
                "target" => self.peek_at(1) != "(",
                "define" | "declare" | "attributes" | "source_filename" | "module" | "deplibs" => {
                    true
                }
                word => word.starts_with("uselistorder"),
            },
            _ => false,
        }
    }

    fn skip_item(&mut self) -> Parse {
        let mut open = Vec::new();
        self.bump();
        while self.kind() != Kind::End && !matches!(self.peek(), "define" | "declare") {
            match self.peek() {
                "{" => open.push(self.span()),
                "}" => drop(open.pop()),
                _ if open.is_empty() && self.starts_item() => break,
                _ => {}
            }
            self.bump();
        }
        match open.into_iter().next() {
            Some(span) => Err(self.reporter.invalid(span, "this `{` is never closed")),
            None => Ok(()),
        }
    }

    fn enter_item(&mut self, items: &mut Items) -> Parse {
        let tokens = self.rest.clone();
        match (self.kind(), self.peek()) {
            (Kind::Global, _) | (_, "define" | "declare") => return self.enter_symbol(items),
            (Kind::Local, _) | (Kind::Metadata, _) | (_, "attributes") => {
                self.eat("attributes");
                let name = self.bump();
                self.expect("=")?;
                self.eat("type");
                self.definitions.insert(name, self.rest.clone());
                // Named metadata speaks to one system's linker, or chooses an ABI, position-independent
                // code or control-flow protection. Debug information cannot do without its list.
                let label = name.strip_prefix('!').filter(|it| it.parse::<u32>().is_err());
                match label {
                    None | Some("llvm.dbg.cu") => items.shared.push(tokens),
                    Some("llvm.ident") => {}
                    Some(_) => drop(items.erased.insert(name.to_owned())),
                }
            }
            (_, "target") if self.peek_at(1) == "triple" => {
                let triple = lexer::name(self.peek_at(3));
                // This is how LLVM prints a module that is for no target in particular.
                let is_blank = triple.split('-').all(|word| matches!(word, "" | "unknown"));
                items.triple = (!is_blank).then(|| triple.into_owned());
            }
            (_, "module") => drop(items.erased.insert("module asm".to_owned())),
            _ => {}
        }
        Ok(())
    }

    /// The module gets a symbol of that name, whose contents are read later.
    fn enter_symbol(&mut self, items: &mut Items) -> Parse {
        let (tokens, keyword) = (self.rest.clone(), self.peek());
        while self.kind() != Kind::Global {
            if self.kind() == Kind::End {
                return Err(self.expected("the function's name"));
            }
            self.bump();
        }
        let key = lexer::name(self.peek());
        let name = key.to_string();
        if name.starts_with("llvm.") && keyword != "define" {
            items.intrinsics.extend((keyword == "declare").then_some((name, tokens)));
            return Ok(());
        }
        let is_renamed = is_reserved(&name);
        let name = if is_renamed { format!("phidiff.renamed{name}") } else { name };
        let linkage = Default::default();
        let symbol = if keyword.starts_with('@') {
            let (ty, initializer, read_only, align) = (Type::I8, None, false, None);
            let global =
                Global { name, linkage, ty, initializer, read_only, align, address_space: 0 };
            Symbol::Global(self.module.globals.push(global))
        } else {
            let (signature, body, hints, promises) = Default::default();
            let function = Function { name, linkage, signature, body, hints, promises };
            Symbol::Function(self.module.functions.push(function))
        };
        if key.is_empty() || self.symbols.insert(key, symbol).is_some() {
            let message = format!("{} is not a new name", quote(self.peek()));
            return Err(self.reporter.invalid(self.span(), message));
        }
        items.symbols.push(Item {
            symbol,
            tokens,
            is_definition: keyword != "declare",
            is_renamed,
        });
        Ok(())
    }
}

/// Whether an assembler may use the name for a section or a label of its own. The file itself may
/// well compile, but here `private` symbols keep their names, and each symbol gets a section.
fn is_reserved(name: &str) -> bool {
    let is_string_literal = name == ".str" || name.starts_with(".str.");
    name.starts_with('.') && !is_string_literal || name == "_GLOBAL_OFFSET_TABLE_"
}
