//! The subset of LLVM IR that phidiff generates, reads and prints.
//!
//! A [`Case`] holds a [`Module`] and the calls to try on it. Constants are values like any other,
//! so every operand is one [`Value`].

mod body;
mod byte_order;
mod case;
mod cfg;
mod constant;
mod edit;
mod features;
mod float;
mod instruction;
mod intrinsics;
mod layout;
mod module;
mod opcodes;
mod parse;
mod print;
mod processor;
mod symbols;
mod target;
mod triple;
mod types;
mod verify;

pub use body::*;
pub use byte_order::ByteOrder;
pub use case::*;
pub use cfg::*;
pub use constant::*;
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use edit::*;
pub use features::*;
pub use instruction::*;
pub use intrinsics::*;
pub use layout::*;
pub use module::*;
pub use opcodes::*;
pub use parse::*;
pub use print::*;
pub use target::*;
pub use triple::*;
pub use types::*;
pub use verify::*;
