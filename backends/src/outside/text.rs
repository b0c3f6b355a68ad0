//! The IR text that a compiler is given for some programs, and how to find each in the result.

use std::sync::LazyLock;

use phidiff_ir::{Module, Printer};
use phidiff_oracle::Code;
use regex::Regex;
use rustc_hash::FxHashSet;

use crate::Program;

static SYMBOL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"@(?:"([^"\n]*)"|([-\w.$]+))"#).expect("valid"));

pub struct Text<'a> {
    pub contents: String,
    /// Each program, with what stands before its names in the text.
    parts: Vec<(&'a Module, String)>,
}

impl<'a> Text<'a> {
    /// The programs as phidiff prints them. One alone keeps its names, as its case file does.
    pub fn printed(programs: &[Program<'a>], llvm: u32) -> Self {
        let mut printer = Printer::new(llvm);
        let parts = programs.iter().enumerate().map(|(index, program)| {
            let prefix = if programs.len() == 1 { String::new() } else { format!("c{index}.") };
            printer.module(program.module, &prefix);
            (program.module, prefix)
        });
        let parts = parts.collect();
        Self { contents: printer.finish(), parts }
    }

    /// The user's file that the programs come from, and then whatever they define beyond it.
    pub fn from_source(source: &str, programs: &[Program<'a>], llvm: u32) -> Self {
        let names = SYMBOL.captures_iter(source).filter_map(|found| found.get(1).or(found.get(2)));
        let mut present: FxHashSet<&str> = names.map(|name| name.as_str()).collect();
        let mut printer = Printer::new(llvm);
        for Program { module, .. } in programs {
            printer.part(module, |symbol| !present.contains(module.name(symbol)));
            present.extend(module.symbols().map(|symbol| module.name(symbol)));
        }
        let source = source.trim_start_matches('\u{feff}');
        let parts = programs.iter().map(|program| (program.module, String::new())).collect();
        Self { contents: format!("{source}\n{}", printer.finish()), parts }
    }

    /// Whether the program at `index` defines the function that the text calls `name`.
    pub fn defines(&self, index: usize, name: &str) -> bool {
        let (module, prefix) = &self.parts[index];
        let function = name.strip_prefix(prefix).and_then(|name| module.function_named(name));
        function.is_some_and(|function| module.functions[function].body.is_some())
    }

    /// The part of the text's code that belongs to the program at `index`.
    pub fn extract(&self, index: usize, whole: &Code) -> Code {
        let (module, prefix) = &self.parts[index];
        let names: FxHashSet<_> = module.symbols().map(|symbol| module.name(symbol)).collect();
        whole.extract_where(prefix, |name| names.contains(name))
    }
}
