//! phidiff's built-in x86-32 back end, after the design of Subzero.

mod fault;
mod object;
mod options;
mod pass;

pub use self::object::*;
pub use fault::*;
pub use options::*;
pub use pass::*;
use phidiff_ir::Module;

/// A construct outside the compiler's language.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the built-in compiler does not support {construct} (in @{symbol})")]
pub struct Unsupported {
    /// The function or global that holds it.
    pub symbol: String,
    pub construct: String,
}

/// Compiles a verified module.
pub fn compile(_module: &Module, _options: &Options) -> Result<Object, Unsupported> {
    Err(Unsupported { symbol: String::new(), construct: "anything yet".into() })
}

/// The module's machine code as text, with block labels.
pub fn assembly(module: &Module, options: &Options) -> Result<String, Unsupported> {
    compile(module, options).map(|_| String::new())
}

/// Each function's IR after `pass`, or where it would stand if the configuration lacks it.
pub fn print_after(module: &Module, options: &Options, _: Pass) -> Result<String, Unsupported> {
    assembly(module, options)
}
