//! The compiler's work as text.

use cranelift_entity::EntityRef;
use phidiff_ir::{BlockId, Function, Module};

use crate::emit::{Caption, listing};
use crate::pipeline::{Observer, compile_module};
use crate::symbols::Symbols;
use crate::{Options, Pass, Unsupported, hir, mir};

/// The module's machine code as text, with block labels.
pub fn assembly(module: &Module, options: &Options) -> Result<String, Unsupported> {
    let mut captions = Captions(Vec::new());
    let object = compile_module(module, options, &mut captions)?;
    Ok(listing(&object, captions.0))
}

/// Each function's IR after `pass`, or where it would stand if the configuration lacks it.
pub fn print_after(module: &Module, options: &Options, pass: Pass) -> Result<String, Unsupported> {
    if pass == Pass::Emit {
        return assembly(module, options);
    }
    let mut dump = Dump { after: pass.whole(), text: String::new() };
    compile_module(module, options, &mut dump)?;
    Ok(dump.text)
}

struct Captions(Vec<Caption>);

impl Observer for Captions {
    fn emitted(
        &mut self,
        source: &Function,
        high: &hir::Function,
        function: &mir::Function,
        offsets: &[u32],
    ) {
        let name = |block: BlockId| {
            let origin = high.blocks[block].origin;
            let given = source.body.as_ref().and_then(|body| body.blocks[origin].name.as_deref());
            given.map_or_else(|| format!("b{}", origin.index()), str::to_owned)
        };
        for &block in &function.layout {
            let name = match function.blocks[block].edge {
                Some((from, to)) => format!("split_{}_{}", name(from), name(to)),
                None => name(block),
            };
            self.0.push(Caption {
                offset: offsets[block.index()],
                name: format!(".L{}${name}", source.name),
            });
        }
    }
}

struct Dump {
    after: Pass,
    text: String,
}

impl Observer for Dump {
    fn begin(&mut self, function: &Function) {
        let gap = if self.text.is_empty() { "" } else { "\n" };
        self.text += &format!("{gap}; @{} after {}\n", function.name, self.after);
    }

    fn high_level(&mut self, after: Pass, function: &hir::Function, symbols: &Symbols) {
        if after == self.after {
            self.text += &function.show(symbols);
        }
    }

    fn machine(&mut self, after: Pass, function: &mir::Function, symbols: &Symbols) {
        if after == self.after {
            self.text += &function.show(symbols);
        }
    }
}
