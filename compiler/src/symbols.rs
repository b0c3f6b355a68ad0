//! The numbering of a module's symbols, and of the helpers that its code calls.

use cranelift_entity::{EntityRef, entity_impl};
use phidiff_ir::{Linkage, Module, Symbol};

use crate::{Definition, ObjectSymbol};

/// An index into the symbols of the object being made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SymbolId(u32);
entity_impl!(SymbolId, "symbol");

/// The constant pool, then the functions, the globals and the helpers.
pub struct Symbols {
    pub list: Vec<ObjectSymbol>,
    first_global: usize,
    helpers: Vec<(&'static str, SymbolId)>,
}

impl Symbols {
    pub const POOL: SymbolId = SymbolId(0);

    pub fn new(module: &Module) -> Self {
        let functions = module.functions.values().map(|f| (f.name.as_str(), f.linkage));
        let globals = module.globals.values().map(|global| (global.name.as_str(), global.linkage));
        let all = [(".Lpool", Linkage::Internal)].into_iter().chain(functions).chain(globals);
        let list = all.map(|(name, linkage)| undefined(name, linkage)).collect();
        Self { list, first_global: 1 + module.functions.len(), helpers: Vec::new() }
    }

    pub fn id(&self, symbol: Symbol) -> SymbolId {
        SymbolId::new(match symbol {
            Symbol::Function(function) => 1 + function.index(),
            Symbol::Global(global) => self.first_global + global.index(),
        })
    }

    /// A function of the run-time library, which the module may have declared already.
    pub fn helper(&mut self, name: &'static str) -> SymbolId {
        if let Some((_, id)) = self.helpers.iter().find(|(known, _)| *known == name) {
            return *id;
        }
        let is_declaration =
            |symbol: &ObjectSymbol| symbol.name == name && symbol.linkage == Linkage::External;
        let id = SymbolId::new(self.list.iter().position(is_declaration).unwrap_or_else(|| {
            self.list.push(undefined(name, Linkage::External));
            self.list.len() - 1
        }));
        self.helpers.push((name, id));
        id
    }

    pub fn name(&self, id: SymbolId) -> &str {
        &self.list[id.index()].name
    }

    pub fn define(&mut self, id: SymbolId, definition: Definition) {
        self.list[id.index()].definition = Some(definition);
    }
}

fn undefined(name: &str, linkage: Linkage) -> ObjectSymbol {
    ObjectSymbol { name: name.to_owned(), linkage, definition: None }
}
