//! Programs as LLVM's text. `Display` writes for the newest LLVM, and [`Printer`] for any.

mod case;
mod function;
mod instruction;
mod intrinsic;
mod names;
mod syntax;

use std::{
    collections::BTreeSet,
    fmt::{self, Display, Formatter, Write},
};

use rustc_hash::FxHashSet;

pub use self::names::LocalNames;
use self::{
    function::FunctionSyntax,
    syntax::{Syntax, WrittenTypes},
};
use crate::{Body, Constant, Global, Inst, Linkage, Module, Phi, Symbol, Terminator, Type};

/// The oldest major version of LLVM that [`Printer`] writes for.
pub const OLDEST_LLVM: u32 = 12;
/// The newest major version of LLVM whose text is known.
pub const NEWEST_LLVM: u32 = 22;

/// Writes any number of modules as one file for one major version of LLVM.
///
/// Up to LLVM 14 every pointer is an `i8*` that is cast where it is used. Flags and promises that a
/// version does not know are left out, which keeps every defined run as it is.
pub struct Printer {
    llvm: u32,
    text: String,
    intrinsics: BTreeSet<String>,
}

impl Printer {
    pub fn new(llvm: u32) -> Self {
        Self { llvm, text: String::new(), intrinsics: BTreeSet::new() }
    }

    /// Appends a module, with `prefix` before the name of each of its symbols.
    pub fn module(&mut self, module: &Module, prefix: &str) {
        let syntax = Syntax { llvm: self.llvm, prefix, ..Syntax::new(module) };
        self.symbols(syntax, module, |_| true);
    }

    /// Appends a module to a text that has some of its symbols, with the `written` types.
    pub(crate) fn addition(&mut self, module: &Module, prefix: &str, written: &WrittenTypes) {
        let syntax =
            Syntax { llvm: self.llvm, prefix, written: Some(written), module: Some(module) };
        self.symbols(syntax, module, |symbol| !written.contains_key(&symbol));
    }

    fn symbols(&mut self, syntax: Syntax, module: &Module, wanted: impl Fn(Symbol) -> bool) {
        let mut follows_definition = false;
        let declarations_first = module
            .symbols()
            .filter(|&symbol| module.body(symbol).is_none())
            .chain(module.bodies().map(|(id, _)| Symbol::Function(id)));
        for symbol in declarations_first.filter(|&symbol| wanted(symbol)) {
            let body = module.body(symbol);
            if !self.text.is_empty() && (body.is_some() || follows_definition) {
                self.text.push('\n');
            }
            follows_definition = body.is_some();
            let item = fmt::from_fn(|f| match symbol {
                Symbol::Global(id) => write_global(f, syntax, symbol, &module.globals[id]),
                Symbol::Function(id) => function::write(f, syntax, id, &module.functions[id]),
            });
            writeln!(self.text, "{item}").expect("a string takes any text");
            self.intrinsics.extend(body.into_iter().flat_map(|body| {
                body.insts().filter_map(move |inst| intrinsic::declaration(syntax, body, inst))
            }));
        }
    }

    /// The text, which ends by declaring the intrinsics that it uses.
    pub fn finish(mut self) -> String {
        if !self.intrinsics.is_empty() {
            self.text.push('\n');
        }
        self.text.extend(self.intrinsics);
        self.text
    }

    /// The same, to follow a text that has `declared` some intrinsics.
    pub(crate) fn finish_after(mut self, declared: &FxHashSet<&str>) -> String {
        self.intrinsics.retain(|line| !line.split(['@', '(']).any(|part| declared.contains(part)));
        self.finish()
    }
}

fn write_global(f: &mut Formatter, syntax: Syntax, symbol: Symbol, global: &Global) -> fmt::Result {
    write!(f, "{} = ", syntax.symbol(symbol))?;
    match (&global.initializer, global.linkage) {
        (None, _) => f.write_str("external ")?,
        (Some(_), Linkage::Internal) => f.write_str("internal ")?,
        (Some(_), Linkage::External) => {}
    }
    if global.address_space != 0 {
        write!(f, "addrspace({}) ", global.address_space)?;
    }
    let keyword = if global.read_only { "constant" } else { "global" };
    write!(f, "{keyword} {}", syntax.ty(global.ty))?;
    if let Some(initializer) = &global.initializer {
        f.write_char(' ')?;
        syntax.write_initializer(f, global.ty, initializer)?;
    }
    write!(f, "{}", syntax::align(global.align))
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut printer = Printer::new(NEWEST_LLVM);
        printer.module(self, "");
        f.write_str(&printer.finish())
    }
}

/// With its type, as in `i32 7`. Symbols go by their ids; [`Module::show_constant`] names them.
impl Display for Constant {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        Syntax::WITHOUT_MODULE.typed_constant(self).fmt(f)
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        Syntax::WITHOUT_MODULE.ty(*self).fmt(f)
    }
}

impl Module {
    /// A constant with its type, as in `ptr @g`.
    pub fn show_constant<'a>(&'a self, constant: &'a Constant) -> impl Display + 'a {
        Syntax::new(self).typed_constant(constant)
    }

    /// What prints single instructions of one of this module's bodies. It takes time in proportion
    /// to the body to make, so keep it for as long as there is more to print.
    pub fn lines<'a>(&'a self, body: &'a Body) -> Lines<'a> {
        Lines(FunctionSyntax::new(Syntax::new(self), body))
    }
}

/// Prints the instructions of one body, each on one line without indentation.
pub struct Lines<'a>(FunctionSyntax<'a>);

impl Lines<'_> {
    pub fn names(&self) -> &LocalNames {
        &self.0.names
    }

    pub fn inst(&self, inst: &Inst) -> impl Display {
        fmt::from_fn(move |f| self.0.write_inst(f, inst))
    }

    pub fn phi(&self, phi: &Phi) -> impl Display {
        fmt::from_fn(move |f| self.0.write_phi(f, phi, |_| 1))
    }

    pub fn terminator(&self, terminator: &Terminator) -> impl Display {
        fmt::from_fn(move |f| self.0.write_terminator(f, terminator, " "))
    }
}
