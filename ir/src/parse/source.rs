//! The user's own text, for compilers that read text.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Parsed, Span, cursor::Edits};
use crate::{Module, Printer, Symbol, Target};

/// Where a file's parts are, and how they must be edited before a compiler reads them.
#[derive(Clone, Debug, Default)]
pub(super) struct Source {
    pub edits: Edits,
    pub symbols: FxHashMap<String, SymbolText>,
    pub intrinsics: Vec<(String, Span)>,
    /// Named types, attribute groups and metadata.
    pub shared: Vec<Span>,
    /// The names of what is erased outside all symbols.
    pub erased: BTreeSet<String>,
    /// The targets that the text cannot be compiled for, because it has details of another.
    pub unfit: Vec<Target>,
}

#[derive(Clone, Debug)]
pub(super) struct SymbolText {
    pub symbol: Symbol,
    pub span: Span,
    /// The type as written, which a typed pointer to the symbol must repeat.
    pub ty: String,
    pub obsolete: bool,
    pub erased: BTreeSet<String>,
}

impl Parsed {
    /// Drops from the module what the file says of processors, if it is for another target.
    pub fn retarget(&mut self, target: Target) {
        if self.source.unfit.contains(&target) {
            self.case.module.forget_processors();
        }
    }

    /// Whether [`own_text`](Self::own_text) can serve a module that was cut out of this file.
    pub fn has_own_text(&self, module: &Module, target: Target) -> bool {
        let mut own = module.symbols().filter_map(|symbol| self.text_of(module, symbol));
        !self.source.unfit.contains(&target) && !own.any(|text| text.obsolete)
    }

    /// The names of what the file says of a module that was cut out of it, and no compiler is told.
    pub fn erased(&self, module: &Module, target: Target) -> Vec<String> {
        let own = module.symbols().filter_map(|symbol| self.text_of(module, symbol));
        let mut erased: BTreeSet<_> = own.flat_map(|text| &text.erased).cloned().collect();
        erased.extend(self.source.erased.iter().cloned());
        if self.source.unfit.contains(&target) {
            erased.insert("what only the file's own target has".to_owned());
        }
        erased.into_iter().collect()
    }

    /// Whether the file defines or declares this symbol of a module that was cut out of it.
    pub fn is_own(&self, module: &Module, symbol: Symbol) -> bool {
        self.text_of(module, symbol).is_some()
    }

    /// A name alone is not enough, since a made-up symbol may have that of one that was cut away.
    fn text_of(&self, module: &Module, symbol: Symbol) -> Option<&SymbolText> {
        let (text, whole) = (self.source.symbols.get(module.name(symbol))?, &self.case.module);
        let is_same = match (text.symbol, symbol) {
            (Symbol::Global(own), Symbol::Global(other)) => {
                let (own, other) = (&whole.globals[own], &module.globals[other]);
                (&own.ty, own.read_only, own.align) == (&other.ty, other.read_only, other.align)
            }
            (Symbol::Function(own), Symbol::Function(other)) => {
                let blocks = |module: &Module, id| module.body(id).map(|body| body.blocks.len());
                whole.functions[own].signature == module.functions[other].signature
                    && blocks(whole, text.symbol) == blocks(module, symbol)
            }
            _ => false,
        };
        is_same.then_some(text)
    }

    /// The parts of `text`, from which this was parsed, that some modules need, with the promises
    /// that phidiff does not model erased. What each module has beyond them follows, printed for
    /// the given version of LLVM with that module's prefix.
    pub fn own_text(&self, text: &str, modules: &[(&Module, &str)], llvm: u32) -> String {
        let mut printer = Printer::new(llvm);
        let mut spans: BTreeSet<_> =
            self.source.shared.iter().map(|it| (it.start, it.end)).collect();
        for (module, prefix) in modules {
            let own = || module.symbols().filter_map(|it| Some((it, self.text_of(module, it)?)));
            spans.extend(own().map(|(_, text)| (text.span.start, text.span.end)));
            let written = own().map(|(symbol, text)| (symbol, text.ty.as_str())).collect();
            printer.addition(module, prefix, &written);
        }
        let intrinsics = self.source.intrinsics.iter();
        let intrinsics = intrinsics.filter(|(name, _)| !name.starts_with("llvm.nacl."));
        spans.extend(intrinsics.clone().map(|(_, span)| (span.start, span.end)));
        let declared: FxHashSet<_> = intrinsics.map(|(name, _)| name.as_str()).collect();

        let mut composed = String::new();
        for (mut start, end) in spans {
            for (&from, &(to, replacement)) in self.source.edits.range(start..end) {
                // An edit may lie inside an earlier one.
                if from >= start {
                    composed.extend([&text[start..from], replacement]);
                    start = to;
                }
            }
            composed.extend([&text[start..end], "\n"]);
        }
        composed + &printer.finish_after(&declared)
    }
}
