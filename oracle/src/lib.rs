//! What a program must do: the reference interpreter, made-up inputs, and what a run must show.
//!
//! Nothing here runs machine code, so the generator and the reducer's analyses need no emulator.

mod harness;
mod inputs;
mod interpreter;
mod reference;

pub use harness::*;
pub use inputs::*;
pub use interpreter::*;
pub use reference::*;
