//! The IR text that a compiler is given for some programs, and how to find each in the result.

use phidiff_ir::{Module, Parsed, Printer, Symbol};
use phidiff_machine::Code;
use rustc_hash::FxHashSet;

/// A user's file.
pub struct SourceFile<'a> {
    pub text: &'a str,
    pub parsed: Parsed,
}

pub struct InputText<'a> {
    pub contents: String,
    /// Each program, with what stands before the names that phidiff has printed for it.
    parts: Vec<(&'a Module, String)>,
    file: Option<&'a SourceFile<'a>>,
}

impl<'a> InputText<'a> {
    /// The programs in the words of the file that they come from, or else as phidiff prints them.
    /// One alone keeps its names, as its case file does.
    pub fn new(modules: &[&'a Module], file: Option<&'a SourceFile<'a>>, llvm: u32) -> Self {
        let prefix = |index| match (modules.len(), file) {
            (1, None) => String::new(),
            (_, None) => format!("c{index}."),
            (_, Some(_)) => format!("phidiff.{index}."),
        };
        let parts: Vec<_> =
            modules.iter().zip(0..).map(|(it, index)| (*it, prefix(index))).collect();
        let prefixed = parts.iter().map(|(module, prefix)| (*module, prefix.as_str()));
        let contents = match file {
            Some(file) => file.parsed.own_text(file.text, &prefixed.collect::<Vec<_>>(), llvm),
            None => {
                let mut printer = Printer::new(llvm);
                prefixed.for_each(|(module, prefix)| printer.module(module, prefix));
                printer.finish()
            }
        };
        Self { contents, parts, file }
    }

    /// What the text calls a symbol of the program at `index`.
    fn name(&self, index: usize, symbol: Symbol) -> String {
        let (module, prefix) = &self.parts[index];
        let is_own = self.file.is_some_and(|file| file.parsed.is_own(module, symbol));
        let name = format!("{}{}", if is_own { "" } else { prefix }, module.name(symbol));
        // LLVM drops this mark, which asks it not to mangle the rest.
        name.trim_start_matches('\u{1}').to_owned()
    }

    /// What the text calls the functions that the program at `index` defines.
    pub fn functions(&self, index: usize) -> impl Iterator<Item = String> {
        self.parts[index].0.bodies().map(move |(id, _)| self.name(index, Symbol::Function(id)))
    }

    /// The part of the text's code that belongs to the program at `index`.
    pub fn extract(&self, index: usize, whole: &Code) -> Code {
        let (module, prefix) = &self.parts[index];
        let names: FxHashSet<_> = module.symbols().map(|symbol| self.name(index, symbol)).collect();
        let mut code = whole.extract(prefix, |name| names.contains(name));
        code.forget_imports(|name| {
            let has = |module: &Module| module.symbols().any(|it| module.name(it) == name);
            let mut prefixes = self.parts.iter().map(|(_, it)| it).filter(|it| !it.is_empty());
            let is_in_file = || self.file.is_some_and(|file| has(&file.parsed.case.module));
            !names.contains(name)
                && (prefixes.any(|it| name.starts_with(it)) || is_in_file() && !has(module))
        });
        code
    }
}

/// How much a run has to compile, which decides its time limit.
#[derive(Clone, Copy, Default)]
pub struct InputSize {
    pub programs: usize,
    pub instructions: usize,
    /// The instructions of the largest program.
    pub largest: usize,
}

impl InputSize {
    pub fn of(modules: &[&Module]) -> Self {
        let sizes = modules.iter().map(|module| module.instruction_count());
        let largest = sizes.clone().max().unwrap_or(0);
        Self { programs: modules.len(), instructions: sizes.sum(), largest }
    }
}
