//! Reads cases, and the IR that LLVM 3 to 22 and clang write, as far as it lies in the subset.
//!
//! A file is first split into top-level items. Each function and global is then read and verified
//! on its own; one that fails is left out, with all that refer to it.

mod attributes;
mod body;
mod call;
mod constant;
mod cursor;
mod diagnostic;
mod expression;
mod header;
mod header_key;
mod instruction;
mod items;
mod lexer;
mod memory;
mod metadata;
mod nacl;
mod run_lines;
mod source;
mod symbol;
mod types;

use std::collections::VecDeque;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use strum::VariantArray;

use self::{
    body::InstructionSpans,
    cursor::{Parse, Parser},
    header::Line,
    header_key::Key,
    items::{Item, Items},
    source::{Source, SymbolText},
};
pub use self::{
    diagnostic::{Diagnostic, Problem, Span, Spanned},
    header::Header,
    run_lines::RunLine,
};
use crate::{Case, FuncId, Symbol, Target, symbols::Renumbering, verify::verify_symbol};

/// The longest text that is read.
pub const MAX_FILE_BYTES: usize = 32 << 20;
/// How deep types and constants may nest.
pub const MAX_NESTING: usize = 64;

/// What a file holds. Its module has passed [`verify`](crate::verify()).
#[derive(Clone, Debug)]
pub struct Parsed {
    pub case: Case,
    pub header: Header,
    /// The whole text of each function.
    pub spans: SecondaryMap<FuncId, Span>,
    /// The text of each of the case's calls.
    pub call_spans: Vec<Span>,
    /// The functions with a body that were left out, in the file's order.
    pub skipped: Vec<Skipped>,
    /// The globals and declared functions that were left out.
    pub skipped_globals: Vec<Skipped>,
    source: Source,
}

/// A symbol that is invalid or unsupported, or refers to one that is.
#[derive(Clone, Debug, PartialEq)]
pub struct Skipped {
    pub name: String,
    pub span: Span,
    pub diagnostic: Diagnostic,
}

/// # Errors
/// If the text cannot be split into functions and globals, or a header line is wrong.
pub fn parse(text: &str) -> Result<Parsed, Diagnostic> {
    parse_for(text, None)
}

/// Like [`parse`], with a target that wins over the file's own where a constant needs a layout.
pub fn parse_for(text: &str, target: Option<Target>) -> Result<Parsed, Diagnostic> {
    parse_for_llvm(text, target, None)
}

/// Like [`parse_for`], with the data layout of this major version of LLVM.
pub fn parse_for_llvm(
    text: &str,
    target: Option<Target>,
    llvm: Option<u32>,
) -> Result<Parsed, Diagnostic> {
    if text.len() > MAX_FILE_BYTES {
        let message = format!("a file may have at most {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Diagnostic { problem: Problem::Unsupported, message, span: 0..0, line: 1 });
    }
    let mut parser = Parser::new(text);
    parser.module.llvm = llvm;
    let (tokens, comments) = parser.lex(0..text.len())?;
    parser.rest = tokens;
    let items = parser.items()?;
    let (header, lines) = parser.header(&comments, items.triple.clone())?;
    let written_for = header.own_targets().first().copied().flatten();
    parser.layout = target.or(header.target.as_ref().map(|it| it.value)).or(written_for);
    let (failures, source) = Default::default();
    let mut file = File { parser, failures, source };
    file.read_symbols(&items.symbols);
    file.spread_failures(&items.symbols);
    file.finish(items, header, &lines)
}

struct File<'a> {
    parser: Parser<'a>,
    failures: FxHashMap<Symbol, Diagnostic>,
    source: Source,
}

impl File<'_> {
    /// Globals and signatures come first, because bodies are read and verified against them.
    fn read_symbols(&mut self, items: &[Item]) {
        let mut bodies = Vec::new();
        for item in items {
            let parser = &mut self.parser;
            // An object file has no symbol by such a name.
            let is_nameless = |c: char| c.is_ascii_digit() || c == '\x01';
            parser.obsolete = parser.module.name(item.symbol).starts_with(is_nameless);
            parser.obsolete |= item.is_renamed;
            parser.rest = item.tokens.clone();
            parser.erased.clear();
            parser.promises = (parser.peek() == "define").then(Default::default);
            let written = match item.symbol {
                Symbol::Global(id) => parser.global(id),
                Symbol::Function(id) => parser.function_head(id).and_then(|(ty, params)| {
                    if !item.is_definition {
                        return parser.expect_end().map(|()| ty);
                    }
                    bodies.push((id, params, parser.rest.clone()));
                    Ok(ty)
                }),
            };
            match written {
                Ok(ty) => {
                    let name = parser.module.name(item.symbol).to_owned();
                    let erased = std::mem::take(&mut parser.erased);
                    let (span, obsolete) = (parser.span_of(&item.tokens), parser.obsolete);
                    self.source.symbols.insert(
                        name,
                        SymbolText { symbol: item.symbol, span, ty, obsolete, erased },
                    );
                }
                Err(diagnostic) => drop(self.failures.insert(item.symbol, diagnostic)),
            }
        }
        let mut spans = FxHashMap::default();
        for (id, params, tokens) in bodies {
            (self.parser.rest, self.parser.obsolete) = (tokens, false);
            self.parser.erased.clear();
            self.parser.promises = None;
            match self.parser.body(id, params) {
                Ok(found) => drop(spans.insert(Symbol::Function(id), found)),
                Err(diagnostic) => drop(self.failures.insert(Symbol::Function(id), diagnostic)),
            }
            if let Some(text) = self.source.symbols.get_mut(&self.parser.module.functions[id].name)
            {
                text.obsolete |= self.parser.obsolete;
                text.erased.append(&mut self.parser.erased);
            }
        }
        for item in items {
            if let Err(diagnostic) = self.verify(item, spans.get(&item.symbol)) {
                self.failures.entry(item.symbol).or_insert(diagnostic);
            }
        }
    }

    fn verify(&self, item: &Item, spans: Option<&InstructionSpans>) -> Parse {
        verify_symbol(&self.parser.module, item.symbol).map_err(|error| {
            let place = error.position.zip(spans).map(|(at, it)| it[at.block][at.index].clone());
            let span = place.unwrap_or_else(|| self.parser.tokens[item.tokens.start].span());
            self.parser.reporter.invalid(span, error.message)
        })
    }

    /// Fails whatever refers to a failed symbol, naming the first cause.
    fn spread_failures(&mut self, items: &[Item]) {
        let module = &self.parser.module;
        let mut users: FxHashMap<Symbol, Vec<Symbol>> = FxHashMap::default();
        let mut pending = VecDeque::new();
        for &Item { symbol, .. } in items {
            if self.failures.contains_key(&symbol) {
                pending.push_back((symbol, symbol));
            } else if !self.failures.is_empty() {
                module.for_each_reference(symbol, |it| users.entry(it).or_default().push(symbol));
            }
        }
        while let Some((failed, cause)) = pending.pop_front() {
            for user in users.remove(&failed).unwrap_or_default() {
                if !self.failures.contains_key(&user) {
                    let mut diagnostic = self.failures[&cause].clone();
                    let name = diagnostic::quote(&format!("@{}", module.name(cause)));
                    diagnostic.message = format!("it needs {name}, where {}", diagnostic.message);
                    self.failures.insert(user, diagnostic);
                    pending.push_back((user, cause));
                }
            }
        }
    }

    /// The case's calls, noise and rival, and the spans of the calls.
    fn read_inputs(&mut self, lines: &[Line]) -> Parse<(Case, Vec<Span>)> {
        let (mut case, mut call_spans) = (Case::default(), Vec::new());
        let (parser, skipped) = (&mut self.parser, &self.failures);
        for Spanned { value: key, span } in lines.iter().cloned() {
            match key {
                Key::Noise => case.noise = parser.header_value(span, Parser::noise_line)?,
                Key::Rival => {
                    case.rival = Some(parser.header_value(span, |it| it.rival_line(skipped))?)
                }
                Key::Call => {
                    case.calls
                        .extend(parser.header_value(span.clone(), |it| it.call_line(skipped))?);
                    call_spans.resize(case.calls.len(), span);
                }
                Key::Backend | Key::Target | Key::Flags => {}
            }
        }
        Ok((case, call_spans))
    }

    fn finish(mut self, items: Items, header: Header, lines: &[Line]) -> Parse<Parsed> {
        let (mut case, call_spans) = self.read_inputs(lines)?;
        self.describe_source(&items, &header);
        let (mut spans, mut skipped, mut skipped_globals) = (SecondaryMap::new(), vec![], vec![]);
        let module = std::mem::take(&mut self.parser.module);
        case.module.llvm = module.llvm;
        let mut renumbering = Renumbering::default();
        for item in &items.symbols {
            if let Some(diagnostic) = self.failures.get(&item.symbol).cloned() {
                let has_body = item.is_definition && matches!(item.symbol, Symbol::Function(_));
                let list = if has_body { &mut skipped } else { &mut skipped_globals };
                let name = module.name(item.symbol).to_owned();
                self.source.symbols.remove(&name);
                list.push(Skipped { name, span: self.parser.span_of(&item.tokens), diagnostic });
            }
        }
        for (id, global) in module.globals {
            if !self.failures.contains_key(&Symbol::Global(id)) {
                renumbering.globals.insert(id, case.module.globals.push(global));
            }
        }
        for (id, function) in module.functions {
            if let Some(text) = self.source.symbols.get(&function.name) {
                let kept = case.module.functions.push(function);
                spans[kept] = text.span.clone();
                renumbering.functions.insert(id, kept);
            }
        }
        renumbering.apply(&mut case);
        for text in self.source.symbols.values_mut() {
            text.symbol = renumbering.get(text.symbol).unwrap_or(text.symbol);
        }
        Ok(Parsed {
            case,
            header,
            spans,
            call_spans,
            skipped,
            skipped_globals,
            source: self.source,
        })
    }

    fn describe_source(&mut self, items: &Items, header: &Header) {
        let (parser, source) = (&mut self.parser, &mut self.source);
        source.erased = items.erased.clone();
        source.edits = std::mem::take(&mut parser.edits);
        source.shared = items.shared.iter().map(|tokens| parser.span_of(tokens)).collect();
        let intrinsics = items.intrinsics.iter();
        source.intrinsics =
            intrinsics.map(|(name, it)| (name.clone(), parser.span_of(it))).collect();
        let own = header.own_targets();
        let is_unfit = |target: &Target| {
            (parser.used_layout && parser.layout != Some(*target))
                || (parser.is_target_specific && !own.is_empty() && !own.contains(&Some(*target)))
        };
        source.unfit = Target::VARIANTS.iter().copied().filter(is_unfit).collect();
    }
}
