//! A differential fuzzer for compiler back ends.
//!
//! phidiff generates SSA programs, compiles each in several configurations, runs the machine code
//! and compares what happens with a reference interpreter. This crate is the `phidiff` command and
//! what it is made of:
//!
//! - [`main_with`] is the whole command line around any [`Backend`](backends::Backend), as in
//!   `examples/custom_backend.rs`.
//! - [`tester`] takes cases through compile, execute and compare.
//! - [`triage`] reduces a failing case and tells bugs apart.
//!
//! ```
//! use phidiff::backends::BackendSpec;
//! use phidiff::oracle::Reference;
//! use phidiff::tester::Tester;
//!
//! let text = "; call: @twice(i32 21) == 42
//!     define i32 @twice(i32 %n) {
//!       %sum = add i32 %n, %n
//!       ret i32 %sum
//!     }";
//! let case = phidiff::ir::parse(text)?.case;
//! let tester = Tester::open(&BackendSpec::default())?;
//! let reference = Reference::new(&case, tester.target())?;
//! let outcomes = tester.test(&[(&reference).into()], "-O2")?;
//! assert!(outcomes[0].passed());
//! # anyhow::Ok(())
//! ```

mod campaign;
mod check;
mod cli;
mod console;
mod gate;
mod input;
mod process;
mod reduce;
mod report;
mod setup;
mod store;
pub mod tester;
pub mod triage;

pub use cli::main_with;
pub use {
    phidiff_backends as backends, phidiff_compiler as compiler, phidiff_generator as generator,
    phidiff_ir as ir, phidiff_machine as machine,
};

/// The interpreter, and the types in which a back end hands over the code to be judged by it.
pub mod oracle {
    pub use phidiff_machine::{
        Abi, Aspect, BadObject, Code, CodeSymbol, Difference, ExecKind, Place, Relocation, Section,
        SectionKind, elf,
    };
    pub use phidiff_oracle::*;
}
